"""BM25 over the postings of several segments.

Scores are whole millionths, so that a sum doesn't depend on the order of its terms.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from vecsearch.keywords.formula import SATURATION, share_of, slope_of
from vecsearch.keywords.max_score import best_rows
from vecsearch.keywords.postings import COUNT_BITS, MOST_COUNTED, Postings
from vecsearch.runtime import jit, threads
from vecsearch.runtime.arrays import Array, Doubles, Ints, Mask, locate

_UNIT = 1e6
_LONGEST_LIST = 1_000  # beyond this k, few rows can be skipped
_WORTH_THREADS = 100_000  # entries
_LONG_SPAN = 30_000  # entries
_LOOKUPS_PER_SEARCH = 32
_SECONDS_PER_ENTRY = 1.5e-8  # without the kernel


@dataclass(frozen=True)
class Shelf:
    """A segment's postings, the number that each row goes by, and the rows that still stand."""

    postings: Postings
    labels: Ints
    live: Mask

    @cached_property
    def words(self) -> int:
        return int(self.postings.lengths.sum(dtype=np.int64, where=self.live))

    @cached_property
    def slope(self) -> float:
        """The one that its postings' reach goes by."""
        return slope_of(len(self.live), int(self.postings.lengths.sum()))

    def standing(self, spans: Ints) -> Ints:
        """How many standing rows each span has."""
        counts = spans[:, 1] - spans[:, 0]
        for term, (start, stop) in enumerate(spans.tolist() if len(self._dead) else ()):
            if len(self._dead) < (stop - start) // _LOOKUPS_PER_SEARCH:
                counts[term] -= np.count_nonzero(self.postings.counts_at(start, stop, self._dead))
            else:
                rows = self.postings.entries[start:stop] >> COUNT_BITS
                counts[term] = np.count_nonzero(self.live.take(rows))
        return counts

    @cached_property
    def _dead(self) -> Ints:
        return np.flatnonzero(~self.live)


class KeywordQuery:
    def __init__(self, terms: Array, shelves: Sequence[Shelf], documents: int) -> None:
        spans = [shelf.postings.spans(terms) for shelf in shelves]
        having = sum(map(Shelf.standing, shelves, spans), np.zeros(len(terms), np.int64))
        order = having.argsort(kind="stable")  # the rarest first
        # Lucene's idf, which stays positive for a word that half the rows have.
        rarity = np.log1p((documents - having[order] + 0.5) / (having[order] + 0.5))
        self._most = rarity * (SATURATION + 1) * _UNIT
        self._parts = [(shelf, own[order]) for shelf, own in zip(shelves, spans, strict=True)]
        self._entries = int(having.sum())
        self._slope = slope_of(documents, sum(shelf.words for shelf in shelves))

    def top(self, k: int, allowed: Sequence[Mask]) -> tuple[Ints, Doubles]:
        """The labels and scores of the best k allowed rows, best first."""
        seconds = min(self._entries * _SECONDS_PER_ENTRY, jit.A_MOMENT)
        can_skip = k <= _LONGEST_LIST and jit.worth_compiling(seconds, best_rows)
        bar = np.zeros(1, np.int64)

        def best_of(part: int) -> tuple[Ints, Ints]:
            (shelf, spans), mask = self._parts[part], allowed[part]
            if not can_skip:
                rows, scores = self._by_terms(shelf.postings, spans, mask, k)
                return shelf.labels[rows], scores
            rows, scores = np.zeros((2, k), np.int64)
            arrays = *shelf.postings[2:], mask, spans, self._most
            stretch = max(1, shelf.slope / self._slope) / 255
            count = best_rows(*arrays, self._slope, stretch, bar, rows, scores)
            return shelf.labels[rows[:count]], scores[:count]

        each: Any = threads.each if can_skip and self._entries > _WORTH_THREADS else map
        labels, scores = map(np.concatenate, zip(*each(best_of, range(len(allowed))), strict=True))
        best = np.lexsort((labels, -scores))[:k]
        return labels[best], scores[best] / _UNIT

    def scores(self, labels: Ints) -> Doubles:
        totals = np.zeros(len(labels), np.int64)
        for shelf, spans in self._parts:
            rows, found = locate(shelf.labels, labels)
            found &= shelf.live[rows]
            totals[found] = self._sum(shelf.postings, spans, rows[found])
        return totals / _UNIT

    def _sum(self, postings: Postings, spans: Ints, rows: Ints) -> Ints:
        """What the last terms, whose spans these are, give some rows."""
        if not (len(rows) and len(spans)):
            return np.zeros(len(rows), np.int64)
        counts = np.array([postings.counts_at(start, stop, rows) for start, stop in spans.tolist()])
        shares = share_of(counts, postings.lengths[rows], self._slope)
        return (self._most[-len(spans) :, None] * shares).astype(np.int64).sum(axis=0)

    def _by_terms(self, postings: Postings, spans: Ints, mask: Mask, k: int) -> tuple[Ints, Ints]:
        """Without the kernel: add up whole terms, until few rows can still be among the best k."""
        totals = np.zeros(len(mask), np.int64)
        for done, (start, stop) in enumerate([*spans.tolist(), (0, 0)]):
            if stop - start > _LONG_SPAN or done == len(spans):
                totals *= mask
                least = _floor(totals, k) - int(self._most[done:].sum())
                rows = np.flatnonzero(totals >= max(least, 1))
                is_few = least > 0 and len(rows) * _LOOKUPS_PER_SEARCH < 4 * (stop - start)
                if is_few or done == len(spans):
                    break
            entries = postings.entries[start:stop]
            rows = (entries >> COUNT_BITS).astype(np.intp)
            shares = share_of(entries & MOST_COUNTED, postings.lengths.take(rows), self._slope)
            np.add.at(totals, rows, (self._most[done] * shares).astype(np.int64))
        return rows, totals[rows] + self._sum(postings, spans[done:], rows)


def _floor(totals: Ints, k: int) -> int:
    """What k rows reach, by the best of some blocks. Partitioning is slow among so many ties."""
    starts = np.arange(0, len(totals), max(1, len(totals) // (8 * k)))
    return int(np.sort(np.maximum.reduceat(totals, starts))[-k]) if k <= len(starts) else 0
