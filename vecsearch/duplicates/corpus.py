"""All rows of a deduplication, spread over workers. Only hashes and row numbers come here."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from vecsearch.duplicates import shards as tasks
from vecsearch.duplicates.judging import judge
from vecsearch.duplicates.settings import Settings
from vecsearch.embedding.encoder import Encoder
from vecsearch.formats.source import Source
from vecsearch.neighbors import partition
from vecsearch.neighbors.join import NO_CELL, Pairs, near_pairs
from vecsearch.runtime.arrays import Array, Ints, Mask, offsets, sample_of, slices
from vecsearch.runtime.feedback import progress
from vecsearch.runtime.workers import Handle, Workers

EXACT_ROWS = 25_000  # a group up to this size is joined exactly
TASK_ROWS = 400_000
_PACK_ROWS = 500
_TASK_PAIRS = 150_000


class Corpus:
    """Rows are numbered across the sources, the references' first.

    Normalised copies collapse into the one of them that is most worth keeping. These
    distinct rows go by rank: references, then the rest in the order in which they are kept.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        references: Sequence[Source],
        settings: Settings,
        workers: Workers,
    ) -> None:
        self.workers = workers
        self.encoder = Encoder.load(settings.model)
        self._settings = workers.share(replace(settings, model=None))
        parts = [(s, True) for s in references] + [(s, False) for s in sources]
        self.shards = workers.hold(
            [workers.defer(tasks.load, workers.share(s), self._settings, ref) for s, ref in parts]
        )
        prints = workers.gather([workers.defer(tasks.fingerprints, shard) for shard in self.shards])
        self.starts = offsets(np.array([len(p.exact) for p in prints], np.int64))
        self.references = int(self.starts[len(references)])
        keys, self.exact, self._groups, priority = map(np.concatenate, zip(*prints, strict=True))
        del prints

        order = np.arange(len(keys))
        own = order[self.references :]
        if settings.keep == "last":
            own[:] = own[::-1].copy()
        elif len(priority):
            own[:] = own[np.argsort(-priority[self.references :], kind="stable")]
        self.row_of_rank, self.rank_of_row = _collapse(keys[:, 0] ^ self._groups, keys[:, 1], order)

    @cached_property
    def _encoder(self) -> Handle:
        shared = self.workers.share(self.encoder)
        if not self.encoder.needs_fitting:
            return shared
        return self.workers.hold([self.workers.defer(tasks.fitted, shared, self.shards)])[0]

    def on_rows(self, function: Callable[..., Any], rows: Ints) -> list[Handle]:
        """A task for each shard that has any of the ascending rows."""
        parts = np.split(rows, rows.searchsorted(self.starts[1:-1]))
        return [
            self.workers.defer(function, shard, part - start)
            for shard, part, start in zip(self.shards, parts, self.starts, strict=False)
            if len(part)
        ]

    @cached_property
    def _placed(self) -> "_Placed":
        workers = self.workers
        rows = np.sort(self.row_of_rank)
        bounds = rows.searchsorted(self.starts)
        parts = [slice(*pair) for pair in pairwise(bounds)]
        codes = workers.hold(
            [
                workers.defer(tasks.encode, shard, rows[part] - start, self._encoder)
                for shard, part, start in zip(self.shards, parts, self.starts, strict=False)
            ]
        )
        packs = _packs(self._groups[rows])
        crowd = np.flatnonzero(packs == NO_CELL)
        cells, trained = partition.cell_count(len(crowd)) if len(crowd) else 0, None
        if cells:
            sample = np.sort(crowd[sample_of(len(crowd), cells * partition.SAMPLE_PER_CELL)])
            pieces = zip(
                codes, np.split(sample, sample.searchsorted(bounds[1:-1])), bounds, strict=False
            )
            samples = [
                workers.defer(tasks.codes_at, held, part - start) for held, part, start in pieces
            ]
            [trained] = workers.hold([workers.defer(tasks.train, samples, cells)])
        packs[packs != NO_CELL] += cells
        ranks = [self.rank_of_row[rows[part]] for part in parts]
        with progress("Partitioning"):
            placed = workers.hold(
                [
                    workers.defer(
                        tasks.place, held, own, self._groups[rows[part]], packs[part], trained
                    )
                    for held, own, part in zip(codes, ranks, parts, strict=True)
                ]
            )
        return _Placed(placed, ranks, cells, max(cells, int(packs.max()) + 1))

    def join(self, queries: Mask, bases: Mask, threshold: float, most: int) -> tuple[Pairs, Mask]:
        """Each query's best earlier bases, and which bases are near any query. All by rank."""
        workers, placed = self.workers, self._placed
        roles = [workers.share((queries[ranks], bases[ranks])) for ranks in placed.ranks]
        memberships = int(np.count_nonzero(queries | bases)) * partition.CELLS_PER_ROW
        batches = 1 if memberships < TASK_ROWS // 4 else max(4, memberships // TASK_ROWS)
        # Cells and packs are cut separately, since they differ in size.
        spans = [
            (low + span.start, low + span.stop)
            for low, high in ((0, placed.sketched_cells), (placed.sketched_cells, placed.cells))
            for span in slices(high - low, max(1, -(-(high - low) // batches)))
        ]
        joins = []
        for span in spans:
            pieces = [
                workers.defer(tasks.in_cells, *held, *span)
                for held in zip(placed.rows, roles, strict=True)
            ]
            joins.append(workers.defer(near_pairs, pieces, placed.sketched_cells, threshold, most))
        with progress("Comparing"):
            results = workers.gather(joins)
        touched = np.zeros(len(bases), bool)
        for _, ranks in results:
            touched[ranks] = True
        return Pairs.best([pairs for pairs, _ in results], most), touched

    def judge(self, queries: Ints, bases: Ints, floor: float) -> tuple[Array, Array]:
        """The score and verdict of each pair of ranks."""
        order = (
            _by_neighbourhood(queries, bases)
            if len(queries) > _TASK_PAIRS
            else np.arange(len(queries))
        )
        jobs = []
        for block in slices(len(order), _TASK_PAIRS):
            ends = self.row_of_rank[np.stack([queries[order[block]], bases[order[block]]])]
            rows, places = np.unique(ends, return_inverse=True)
            texts = self.on_rows(tasks.texts_at, rows)
            jobs.append(
                self.workers.defer(judge, texts, *places, self._encoder, self._settings, floor)
            )
        scores, verdicts = np.empty(len(order)), np.empty(len(order), np.int8)
        with progress("Checking pairs"):
            for block, result in zip(
                slices(len(order), _TASK_PAIRS), self.workers.gather(jobs), strict=True
            ):
                scores[order[block]], verdicts[order[block]] = result
        return scores, verdicts


class _Placed(NamedTuple):
    rows: list[Handle]  # for each shard
    ranks: list[Ints]
    sketched_cells: int
    cells: int


def _collapse(keys: Array, checks: Array, order: Ints) -> tuple[Ints, Ints]:
    """The first row in `order` of each set of copies; and for every row, its set's rank."""
    by_key = np.argsort(keys[order], kind="stable")
    rows = order[by_key]
    is_first = np.ones(len(rows), bool)
    is_first[1:] = (keys[rows[1:]] != keys[rows[:-1]]) | (checks[rows[1:]] != checks[rows[:-1]])
    is_first |= checks[rows] == tasks.BLANK_KEY[1]
    leads = np.zeros(len(rows), bool)
    leads[by_key[is_first]] = True
    rank_of_row = np.empty(len(rows), np.int64)
    rank_of_row[rows] = (leads.cumsum() - 1)[by_key[is_first]][is_first.cumsum() - 1]
    return order[leads], rank_of_row


def _packs(groups: Array) -> Ints:
    """Small groups are packed together to be joined exactly; a large one's rows get NO_CELL."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    small = sizes <= EXACT_ROWS
    return np.where(small, offsets(sizes * small)[:-1] // _PACK_ROWS, NO_CELL)[group]


def _by_neighbourhood(queries: Ints, bases: Ints) -> Ints:
    """An order that keeps pairs with texts in common together, so that each is read once."""
    root = np.arange(queries.max() + 1)
    np.minimum.at(root, queries, bases)
    for _ in range(5):
        root = root[root]
    return np.argsort(root[queries], kind="stable")
