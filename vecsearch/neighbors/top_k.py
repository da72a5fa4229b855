"""The few rows that can be among each query's best k, across several sets of vectors."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from vecsearch.neighbors.vectors import Candidates, CompressedVectors, SearchableVectors, Selection
from vecsearch.runtime import threads
from vecsearch.runtime.arrays import Array, Floats, Ints, slices

_DEEPER = 4
# For each round, by how many standard deviations the kth best must beat what chance alone would
# give among that many candidates. A query that fails them all has every row scored.
_MARGINS = (1.0, 1.15, 1.25)
_CANDIDATES_AT_ONCE = 1 << 21
_WORTH_A_THREAD = 150_000  # rows


class Scope(NamedTuple):
    """Vectors, the number that each row goes by, and the rows to search."""

    vectors: SearchableVectors
    labels: Ints
    allowed: Selection


def shortlist(
    scopes: Sequence[Scope], queries: Floats, k: int, exact: bool, floor: float = -2.0
) -> tuple[Ints, Ints]:
    """Pairs of (query, label) to score exactly.

    They include each query's top k at or above `floor`, with ties going to lower labels:
    always if `exact` or the vectors are flat, and otherwise nearly always.
    """
    scopes = [scope for scope in scopes if scope.allowed.count]
    if not scopes or not len(queries):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    search = _Search(scopes, min(k, sum(scope.allowed.count for scope in scopes)), exact, floor)
    total = sum(len(scope.vectors) for scope in scopes)
    depths = [scope.vectors.first_depth(search.k, total) for scope in scopes]
    if any(isinstance(scope.vectors, CompressedVectors) for scope in scopes):
        search = search._replace(surprises=_surprises(search.k, sum(depths)))
    found = search.each_part(lambda part: search.probe(part, queries, depths[part]))
    return search.settle(queries, found, depths)


@lru_cache(maxsize=64)
def _surprises(k: int, candidates: int) -> tuple[float, ...]:
    from statistics import NormalDist

    share = min(k / candidates, 0.04)
    return tuple(
        margin - NormalDist().inv_cdf(share / _DEEPER**round)
        for round, margin in enumerate(_MARGINS)
    )


class _Search(NamedTuple):
    scopes: Sequence[Scope]
    k: int
    exact: bool
    floor: float
    surprises: tuple[float, ...] = ()  # for this round and the next ones

    def each_part(self, probe: Callable[[int], Candidates]) -> list[Candidates]:
        parts = range(len(self.scopes))
        large = sum(scope.allowed.effort > _WORTH_A_THREAD for scope in self.scopes) > 1
        return threads.each(probe, parts) if large else list(map(probe, parts))

    def probe(self, part: int, queries: Floats, depth: int) -> Candidates:
        vectors, labels, allowed = self.scopes[part]
        surprise = self.surprises[0] if self.surprises else np.inf
        rows, *bounds = vectors.probe(queries, depth, allowed, self.exact, surprise)
        return Candidates(labels.take(rows), *bounds)

    def settle(
        self, queries: Floats, found: list[Candidates], depths: list[int]
    ) -> tuple[Ints, Ints]:
        """Answer the queries that no unlisted row can change, and look deeper for the rest."""
        labels = np.concatenate([candidates.rows for candidates in found], axis=1)
        lower = np.concatenate([candidates.lower for candidates in found], axis=1)
        upper = np.concatenate([candidates.upper for candidates in found], axis=1)
        lower.partition(-self.k, axis=1)
        bar = np.maximum(lower[:, -self.k], self.floor)
        unsure = np.array([candidates.ceiling for candidates in found]) >= bar
        unsettled = np.flatnonzero(unsure.any(axis=0))
        listed = upper >= bar[:, None]
        listed[unsettled] = False
        which, labels = listed.nonzero()[0], labels[listed]
        if len(which) > 4 * self.k * len(queries):
            which, labels = _without_late_ties(which, labels, upper[listed], self.k)
        if not len(unsettled):
            return which, labels

        results, later = [(which, labels)], self._replace(surprises=self.surprises[1:])
        depths = [d * _DEEPER if row.any() else d for d, row in zip(depths, unsure, strict=True)]
        for group in slices(len(unsettled), max(1, _CANDIDATES_AT_ONCE // sum(depths))):
            chosen = unsettled[group]
            deeper = self.each_part(partial(later._deepen, queries, found, chosen, unsure, depths))
            inner, labels = later.settle(queries[chosen], deeper, depths)
            results.append((chosen[inner], labels))
        which, labels = map(np.concatenate, zip(*results, strict=True))
        return which, labels

    def _deepen(
        self,
        queries: Floats,
        found: list[Candidates],
        chosen: Ints,
        unsure: Array,
        depths: list[int],
        part: int,
    ) -> Candidates:
        old, again = Candidates(*(array[chosen] for array in found[part])), unsure[part][chosen]
        if not again.any():
            return old
        new = self.probe(part, queries[chosen[again]], depths[part])
        if again.all():
            return new
        gap = ((0, 0), (0, new.rows.shape[1] - old.rows.shape[1]))
        lower, upper = (np.pad(bound, gap, constant_values=-np.inf) for bound in old[1:3])
        merged = Candidates(np.pad(old.rows, gap), lower, upper, old.ceiling)
        for array, values in zip(merged, new, strict=True):
            array[again] = values
        return merged


def _without_late_ties(which: Ints, labels: Ints, scores: Floats, k: int) -> tuple[Ints, Ints]:
    """Copies of a text score alike, and only the first k of them can be hits."""
    order = np.lexsort((labels, scores, which))
    which, labels, scores = which[order], labels[order], scores[order]
    late = np.zeros(len(which), bool)
    late[k:] = (which[k:] == which[:-k]) & (scores[k:] == scores[:-k])
    return which[~late], labels[~late]
