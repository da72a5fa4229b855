"""Pairs of rows whose messages have close vectors, or start alike where one is cut off.

A small group of rows is joined exactly. A large one is cut into k-means cells, and only rows
that share a cell are compared; see `neighbors.join`.
"""

from operator import getitem

import numpy as np

from vecsearch.duplicates.copies import Copies
from vecsearch.duplicates.corpus import Corpus
from vecsearch.duplicates.cut_pairs import CutPairs
from vecsearch.duplicates.judge import message_of
from vecsearch.duplicates.options import DedupeOptions
from vecsearch.duplicates.shards import Shard, texts_at
from vecsearch.encoding.encoder import Encoder
from vecsearch.neighbors.codes import Codes
from vecsearch.neighbors.join import NO_CELL, Pairs, PlacedRows, near_pairs
from vecsearch.neighbors.partition import CELLS_PER_ROW, SAMPLE_PER_CELL, Partition, cell_count
from vecsearch.runtime import threads
from vecsearch.runtime.arrays import (
    Array,
    Floats,
    Ints,
    Mask,
    hash_strings,
    offsets,
    sample_of,
    slices,
)
from vecsearch.runtime.feedback import progress
from vecsearch.runtime.workers import Handle
from vecsearch.text.messages import head_of

EXACT_ROWS = 25_000  # a group up to this size is joined exactly
TASK_ROWS = 400_000
_PACK_ROWS = 500
_ENCODED_AT_ONCE = 1 << 14


class VectorCandidates:
    """Encodes the leaders of all copies once, and can then be asked for pairs many times."""

    def __init__(self, corpus: Corpus, copies: Copies, encoder: Handle) -> None:
        workers = self._workers = corpus.workers
        self._order = copies.order
        ranks = np.argsort(copies.order)  # the join knows a row only by how early it is
        rows = copies.order[ranks]
        parts = corpus.by_shard(rows)
        self._rows = [rows[part] for part, _ in parts]
        jobs = zip(corpus.shards, parts, corpus.vectors or [None] * len(parts), strict=True)
        encoded = workers.hold(
            [
                workers.defer(_encode, shard, own, vectors, encoder, corpus.options)
                for shard, (_, own), vectors in jobs
            ]
        )
        codes = [workers.defer(getitem, held, 0) for held in encoded]
        heads = np.empty(len(rows), np.uint64)
        heads[ranks] = np.concatenate(
            workers.gather([workers.defer(getitem, held, 1) for held in encoded])
        )
        heads[heads != 0] ^= copies.groups[copies.order][heads != 0]
        self._cut = CutPairs(heads, copies.is_cut[copies.order])

        groups = copies.groups[rows]
        packs = _packs(groups)
        crowd = np.flatnonzero(packs == NO_CELL)
        self._cells = cell_count(len(crowd)) if len(crowd) else 0
        partition = self._partition(codes, [part for part, _ in parts], crowd)
        packs[packs != NO_CELL] += self._cells  # packs are numbered on from the cells
        self._cells_and_packs = max(self._cells, int(packs.max()) + 1)
        with progress("Partitioning"):
            self._placed = workers.hold(
                [
                    workers.defer(_place, held, ranks[part], groups[part], packs[part], partition)
                    for held, (part, _) in zip(codes, parts, strict=True)
                ]
            )

    def pairs(self, queries: Mask, bases: Mask, threshold: float, most: int) -> tuple[Pairs, Mask]:
        workers = self._workers
        roles = [workers.share((queries[rows], bases[rows])) for rows in self._rows]
        joins = []
        for span in self._spans(int(np.count_nonzero((queries | bases)[self._order]))):
            held = zip(self._placed, roles, strict=True)
            pieces = [workers.defer(_in_cells, placed, own, *span) for placed, own in held]
            joins.append(workers.defer(near_pairs, pieces, self._cells, threshold, most))
        with progress("Comparing"):
            results = workers.gather(joins)
        near = np.zeros(len(bases), bool)
        for _, ranks in results:
            near[self._order[ranks]] = True
        start_alike = self._order[self._cut.ranks]
        cut = self._cut.among(queries[start_alike], bases[start_alike])
        near[start_alike] |= bases[start_alike]
        best = Pairs.best([cut, *(pairs for pairs, _ in results)], most)
        return Pairs(self._order[best.queries], self._order[best.bases], best.scores), near

    def _partition(self, codes: list[Handle], parts: list[slice], crowd: Ints) -> Handle:
        if not self._cells:
            return None
        workers = self._workers
        sample = np.sort(crowd[sample_of(len(crowd), self._cells * SAMPLE_PER_CELL)])
        samples = [
            workers.defer(
                _codes_at, held, sample[(sample >= p.start) & (sample < p.stop)] - p.start
            )
            for held, p in zip(codes, parts, strict=True)
        ]
        return workers.hold([workers.defer(_train, samples, self._cells)])[0]

    def _spans(self, rows: int) -> list[tuple[int, int]]:
        """The cells of each task. Cells and packs are cut separately: they differ in size."""
        memberships = rows * CELLS_PER_ROW
        tasks = 1 if memberships < TASK_ROWS // 4 else max(4, memberships // TASK_ROWS)
        return [
            (low + span.start, low + span.stop)
            for low, high in ((0, self._cells), (self._cells, self._cells_and_packs))
            for span in slices(high - low, max(1, -(-(high - low) // tasks)))
        ]


def _packs(groups: Array) -> Ints:
    """Small groups are packed together to be joined exactly; a large one's rows get NO_CELL."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    small = sizes <= EXACT_ROWS
    return np.where(small, offsets(sizes * small)[:-1] // _PACK_ROWS, NO_CELL)[group]


def _encode(
    shard: Shard, rows: Ints, known: Floats | None, encoder: Encoder, options: DedupeOptions
) -> tuple[Codes, Array]:
    """The messages' vectors, and a hash of each one's start, or 0."""
    codes, heads = Codes.empty(len(rows), encoder.dim), np.empty(len(rows), np.uint64)

    def encode(job: tuple[slice, list[str]]) -> int:
        block, messages = job
        store = lambda some, vectors: codes[block][some].fill(vectors)  # noqa: E731
        if known is None:
            encoder.encode_each(messages, store, share=len(messages) / len(rows))
        else:
            codes[block].fill(known[rows[block]])
        return len(messages)

    def unwrapped(block: slice) -> tuple[slice, list[str]]:
        messages = [message_of(text, options).message for text in texts_at(shard, rows[block])]
        heads[block] = hash_strings(list(map(head_of, messages)))
        return block, messages

    with progress("Encoding", len(rows)) as advance, threads.collector_paused():
        for done in threads.stream(encode, map(unwrapped, slices(len(rows), _ENCODED_AT_ONCE))):
            advance(done)
    heads[heads == hash_strings([""])] = 0
    return codes, heads


def _codes_at(codes: Codes, rows: Ints) -> Codes:
    return codes[rows]


def _train(samples: list[Codes], cells: int) -> Partition:
    return Partition.train(Codes.join(samples), cells)


def _place(
    codes: Codes, ranks: Ints, groups: Array, packs: Ints, partition: Partition | None
) -> PlacedRows:
    """Rows with their cells: a pack that is joined exactly, or else the partition's."""
    if partition:
        cells, sketches = partition.place(codes)
    else:
        cells, sketches = (
            np.empty((len(codes), CELLS_PER_ROW), np.int32),
            np.zeros((len(codes), 4), np.uint64),
        )
    packed = packs != NO_CELL
    cells[packed | (codes.scales == 0)] = NO_CELL
    cells[packed, 0] = np.where(codes.scales[packed] > 0, packs[packed], NO_CELL)
    nobody = np.zeros(0, bool)
    return PlacedRows(ranks, codes, groups, cells, sketches, nobody, nobody)


def _in_cells(rows: PlacedRows, roles: tuple[Mask, Mask], first: int, last: int) -> PlacedRows:
    """The queries and bases that lie in the cells from `first` up to `last`."""
    is_query, is_base = roles
    active = np.flatnonzero(is_query | is_base)
    cells = rows.cells if len(active) == len(is_query) else rows.cells[active]
    inside = (cells >= first) & (cells < last)
    chosen = np.flatnonzero(inside.view(np.uint32))  # a row's four flags at once
    cells, chosen = np.where(inside[chosen], cells[chosen], NO_CELL), active[chosen]
    return PlacedRows(
        rows.ranks[chosen], rows.codes[chosen], rows.groups[chosen], cells,
        rows.sketches[chosen], is_query[chosen], is_base[chosen],
    )  # fmt: skip
