"""BM25 over FTS5's postings.

FTS5's own bm25() scores every row that has any of the words, which for "the" is a third of
the corpus. Here postings are read once, and common words are only looked up for the rows that
could still reach the top (MaxScore). The result is the same as scoring everything.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vecsearch.cache.view import Matches, View
from vecsearch.runtime.arrays import Array, Floats, Ints, locate
from vecsearch.store import keywords
from vecsearch.store.snapshot import Snapshot

_SATURATION = 1.2  # k1
_LENGTH_EFFECT = 0.75  # b
_SEED_ROWS = 500
_ROUNDING = 1e-4


@dataclass(frozen=True)
class _Lengths:
    by_position: Floats
    average: float


@dataclass(frozen=True)
class _Term:
    positions: Ints
    counts: Floats
    rarity: float
    lengths: _Lengths

    @property
    def most(self) -> float:
        return self.rarity * (_SATURATION + 1)

    @cached_property
    def all_scores(self) -> Floats:
        return self._scores(self.positions, self.counts)

    def add_scores(self, positions: Ints, totals: Array) -> None:
        places, found = locate(self.positions, positions)
        totals[found] += self._scores(positions[found], self.counts[places[found]])

    def _scores(self, positions: Ints, counts: Floats) -> Floats:
        slope = _SATURATION * _LENGTH_EFFECT / self.lengths.average
        damping = self.lengths.by_position[positions] * slope + _SATURATION * (1 - _LENGTH_EFFECT)
        return self.most * counts / (counts + damping)


class KeywordQuery:
    def __init__(self, snapshot: Snapshot, view: View, text: str) -> None:
        postings = _Postings(snapshot, view)
        terms = (postings.term(term) for term, _, _ in keywords.terms_of([text], query=True))
        self._terms = sorted((t for t in terms if len(t.positions)), key=lambda t: -t.rarity)

    def scores(self, positions: Ints) -> Array:
        totals = np.zeros(len(positions))
        for term in self._terms:
            term.add_scores(positions, totals)
        return totals.round(6)

    def top(self, k: int, matches: Matches) -> Ints:
        """The positions of the best k matching documents, in no order."""
        if not self._terms:
            return np.empty(0, np.int64)
        bar = self._first_bar(k, matches) - _ROUNDING
        # A document with none of the `needed` terms can't reach the bar on the rest.
        rest = np.cumsum([0, *(term.most for term in reversed(self._terms))])[::-1]
        needed = max(1, int(np.count_nonzero(rest[:-1] >= bar)))
        dense = np.zeros(len(self._terms[0].lengths.by_position), np.float32)
        for term in self._terms[:needed]:
            np.add.at(dense, term.positions, term.all_scores)
        positions = _allowed(np.flatnonzero(dense > max(0, bar - rest[needed])), matches)
        totals = dense[positions].astype(np.float64)
        for done in range(needed, len(self._terms) + 1):
            if len(positions) > k:
                bar = max(bar, np.partition(totals, -k)[-k] - _ROUNDING)
                hopeful = totals + rest[done] >= bar
                positions, totals = positions[hopeful], totals[hopeful]
            if done < len(self._terms):
                self._terms[done].add_scores(positions, totals)
        return positions[np.argsort(-totals.round(4), kind="stable")[:k]]

    def _first_bar(self, k: int, matches: Matches) -> float:
        """A score that k documents reach, from a few that have the rarest terms."""
        seeds, wanted = np.empty(0, np.int64), max(_SEED_ROWS, 2 * k)
        for term in self._terms:
            seeds = np.union1d(seeds, _allowed(term.positions, matches)[:wanted])
            if len(seeds) >= 2 * k:
                break
        return float(np.partition(self.scores(seeds), -k)[-k]) if len(seeds) >= k else 0.0


def _allowed(positions: Ints, matches: Matches) -> Ints:
    return positions if matches.is_all else positions[matches.by_position[positions]]


class _Postings:
    """Postings read at any revision since the segments changed, corrected for later writes."""

    def __init__(self, snapshot: Snapshot, view: View) -> None:
        self._snapshot = snapshot
        self._view = view

    def term(self, term: str) -> _Term:
        return self._view.own.get(("term", term), self._view.revision, lambda: self._read(term))

    def _read(self, term: str) -> _Term:
        view, snapshot = self._view, self._snapshot
        positions, counts = view.lasting.get(
            ("postings", term), view.revision, lambda: keywords.postings(snapshot, term)
        )
        if len(view.changed):
            places, found = locate(positions, view.changed)
            positions, counts = (np.delete(a, places[found]) for a in (positions, counts))
            if loose := self._loose().get(term):
                places = positions.searchsorted(list(loose))
                positions = np.insert(positions, places, list(loose))
                counts = np.insert(counts, places, list(loose.values()))
        documents, having = snapshot.state.documents, len(positions)
        # Lucene's form, which unlike FTS5's stays positive for a word that half the rows have.
        rarity = math.log1p((documents - having + 0.5) / (having + 0.5))
        lengths = view.own.get("lengths", view.revision, self._lengths)
        return _Term(positions, counts, rarity, lengths)

    def _loose(self) -> dict[str, dict[int, int]]:
        def read() -> dict[str, dict[int, int]]:
            positions = list(self._view.loose)
            counts: dict[str, dict[int, int]] = defaultdict(dict)
            for term, text, count in keywords.terms_of(list(self._view.loose.values())):
                counts[term][positions[text]] = count
            return counts

        return self._view.own.get("loose terms", self._view.revision, read)

    def _lengths(self) -> _Lengths:
        view = self._view
        stored = view.lasting.get(
            "lengths", view.revision, lambda: keywords.lengths(self._snapshot)
        )
        lengths = np.zeros(max(len(stored), 1 + view.changed.max(initial=0)), np.float32)
        lengths[: len(stored)] = stored
        lengths[view.changed] = 0
        for counts in self._loose().values():
            for position, count in counts.items():
                lengths[position] += count
        total = float(lengths.sum(dtype=np.float64))
        return _Lengths(lengths, max(total, 1) / max(self._snapshot.state.documents, 1))
