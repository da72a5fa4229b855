"""For each row, the best earlier rows that are near it and share a cell with it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from vecsearch.neighbors import kernels
from vecsearch.neighbors.codes import Codes
from vecsearch.runtime.arrays import Array, Floats, Ints, Mask, rank_in_group, slices

NO_CELL = -1
_SLACK = 1.5  # scales, by which one-byte codes may understate a cosine: seven deviations
_SCORES_AT_ONCE = 1 << 21


class PlacedRows(NamedTuple):
    ranks: Ints  # a row is earlier than those of higher rank
    codes: Codes
    groups: Array  # only rows of one group can pair
    cells: Array  # (rows, cells a row)
    sketches: Array  # (rows, 4)
    is_query: Mask
    is_base: Mask

    @classmethod
    def in_order(cls, pieces: Sequence["PlacedRows"]) -> "PlacedRows":
        codes = pieces[0].codes if len(pieces) == 1 else Codes.join([p.codes for p in pieces])
        columns: list[Any] = [
            codes if i == 1 else np.concatenate([p[i] for p in pieces]) for i in range(7)
        ]
        order = np.argsort(columns[0], kind="stable")
        is_sorted = (order[1:] > order[:-1]).all()
        return cls(*(columns if is_sorted else [column[order] for column in columns]))


class Pairs(NamedTuple):
    queries: Ints
    bases: Ints
    scores: Floats  # from one-byte codes

    def take(self, chosen: Array) -> "Pairs":
        return Pairs(self.queries[chosen], self.bases[chosen], self.scores[chosen])

    @classmethod
    def best(cls, pieces: Sequence["Pairs"], most: int) -> "Pairs":
        """Each query's best distinct pairs: by query, then by falling score, then by base."""
        empty = cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))
        pairs = cls(*map(np.concatenate, zip(empty, *pieces, strict=True)))
        # A pair that came twice counts with the score that came first.
        pairs = pairs.take(np.unique(pairs.queries << 32 | pairs.bases, return_index=True)[1])
        falling = ~np.maximum(pairs.scores, np.float32(0)).view(
            np.uint32
        )  # positive floats order as bits
        pairs = pairs.take(np.argsort(pairs.queries << 32 | falling, kind="stable"))
        return pairs.take(rank_in_group(pairs.queries) < most)


def near_pairs(
    pieces: Sequence[PlacedRows], sketched_cells: int, threshold: float, most: int
) -> tuple[Pairs, Ints]:
    """Up to `most` pairs for each query, by rank; and ranks that include every base near a query.

    Cells numbered from `sketched_cells` are joined exactly. In the others, only pairs with
    like sketches are scored. Memory stays in proportion to the rows, however near they all are.
    """
    rows = PlacedRows.in_order(pieces)
    touched = np.zeros(len(rows.ranks), bool)
    found: list[Pairs] = []
    for cell, members in _cells(rows.cells):
        queries, bases = members[rows.is_query[members]], members[rows.is_base[members]]
        if not len(queries) or not len(bases) or bases[0] >= queries[-1]:
            continue
        if cell >= sketched_cells:
            found += _exact_pairs(rows, queries, bases, threshold, most, touched)
            continue
        best = np.full((len(queries), most), -1, np.int64)
        scores = np.full(best.shape, -np.inf, np.float32)
        arrays = (rows.codes.values, rows.codes.scales, rows.groups, rows.sketches, queries, bases)
        kernels.best_earlier(*arrays, float(threshold), _SLACK, best, scores)
        listed = best >= 0
        touched[bases if listed[:, -1].any() else best[listed]] = True  # a full list hides others
        found.append(Pairs(queries[listed.nonzero()[0]], best[listed], scores[listed]))
    pairs = Pairs.best(found, most)
    return Pairs(rows.ranks[pairs.queries], rows.ranks[pairs.bases], pairs.scores), rows.ranks[
        touched
    ]


def _cells(cells: Array) -> Iterator[tuple[int, Ints]]:
    """Each cell with its rows, ascending."""
    rows, columns = (cells != NO_CELL).nonzero()
    order = np.argsort(cells[rows, columns], kind="stable")
    rows, labels = rows[order], cells[rows, columns][order]
    starts = np.flatnonzero(np.diff(labels, prepend=NO_CELL))
    return zip(labels[starts].tolist(), np.split(rows, starts[1:]), strict=False)


def _exact_pairs(
    rows: PlacedRows, queries: Ints, bases: Ints, threshold: float, most: int, touched: Mask
) -> Iterator[Pairs]:
    scales = rows.codes.scales
    theirs = rows.codes.values[bases].astype(np.float32)
    for block in slices(len(queries), max(1, _SCORES_AT_ONCE // len(bases))):
        own = queries[block]
        earlier = bases[: bases.searchsorted(own[-1])]
        if not len(earlier):
            continue
        # Whole numbers, so the products are exact and don't depend on the block.
        scores = rows.codes.values[own].astype(np.float32) @ theirs[: len(earlier)].T
        scores *= scales[earlier]
        overlap = slice(earlier.searchsorted(own[0]), None)
        scores[:, overlap][earlier[overlap] >= own[:, None]] = -np.inf
        lowest = threshold - _SLACK * (scales[own] + scales[earlier].max())
        hopeful = scores.max(axis=1) * scales[own] >= lowest
        own, scores = own[hopeful], scores[hopeful] * scales[own[hopeful], None]
        near = scores >= threshold - _SLACK * (scales[earlier] + scales[own, None])
        near &= rows.groups[earlier] == rows.groups[own, None]
        touched[earlier[near.any(axis=0)]] = True
        if near.sum() > 2 * most * len(own):
            scores[~near] = -np.inf
            bar = np.partition(scores, -most, axis=1)[:, -most, None]
            ties = near & (scores == bar)
            near &= (scores > bar) | (ties & (ties.cumsum(axis=1, dtype=np.int32) <= most))
        row, column = near.nonzero()
        yield Pairs(own[row], earlier[column], scores[row, column])
