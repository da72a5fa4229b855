"""BM25 over FTS5's postings.

FTS5's own bm25() scores every row that has any of the words, which for "the" is a third of
the corpus. Here postings are read once, and common words are only looked up for the rows that
could still reach the top (MaxScore). The result is the same as scoring everything.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from vecsearch.cache.view import Matches, View
from vecsearch.runtime.arrays import Array, Floats, Ints, locate
from vecsearch.store import keywords
from vecsearch.store.snapshot import Snapshot

_SATURATION = 1.2  # k1
_LENGTH_EFFECT = 0.75  # b
_COMMON = 40  # a term is, if more than one document in this many has it
_FIRST_POSTINGS = 8_000
_LEADERS = 4  # times k: the documents that are scored in full to set the bar
_FEW = 300
_ROUNDING = 1e-4


@dataclass(frozen=True)
class _Lengths:
    by_position: Floats
    average: float

    def damping(self, positions: Ints) -> Floats:
        slope = _SATURATION * _LENGTH_EFFECT / self.average
        return self.by_position.take(positions) * slope + _SATURATION * (1 - _LENGTH_EFFECT)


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
        return self.most * self.counts / (self.counts + self.lengths.damping(self.positions))

    @cached_property
    def _counts_by_position(self) -> Array:
        dense = np.zeros(len(self.lengths.by_position), np.min_scalar_type(int(self.counts.max())))
        dense[self.positions] = self.counts
        return dense

    def counts_at(self, positions: Ints) -> Array:
        if len(self.positions) * _COMMON > len(self.lengths.by_position):
            return self._counts_by_position.take(positions)  # quicker than a search this long
        places, found = locate(self.positions, positions)
        return self.counts.take(places) * found


class KeywordQuery:
    def __init__(self, snapshot: Snapshot, view: View, text: str) -> None:
        postings = _Postings(snapshot, view)
        terms = (postings.term(term) for term, _, _ in keywords.terms_of([text], query=True))
        self._terms = sorted((t for t in terms if len(t.positions)), key=lambda t: -t.rarity)

    def scores(self, positions: Ints) -> Array:
        return _scores(self._terms, positions).round(6)

    def top(self, k: int, matches: Matches) -> Ints:
        """The positions of the best k matching documents, best first."""
        terms = self._terms
        if not terms:
            return np.empty(0, np.int64)
        rest = [*accumulate((term.most for term in reversed(terms)), initial=0.0)][::-1]
        partial = np.zeros(len(terms[0].lengths.by_position), np.float32)
        bar, done, spent = 0.0, 0, 0  # k documents are known to reach the bar
        positions = np.empty(0, np.int64)
        # Add up whole terms, rarest first, until the others together can't reach the bar.
        while done < len(terms) and rest[done] >= bar:
            budget = 2 * (spent + len(terms[done].positions)) + _FIRST_POSTINGS
            seen = [positions]
            while (
                done < len(terms)
                and rest[done] >= bar
                and spent + len(terms[done].positions) <= budget
            ):
                term = terms[done]
                before = partial.take(term.positions)
                partial[term.positions] = before + term.all_scores
                seen.append(_allowed(term.positions[before == 0], matches))
                done, spent = done + 1, spent + len(term.positions)
            positions = np.concatenate(seen)
            if len(positions) >= k:
                totals = partial.take(positions)
                leaders = totals.argpartition(-min(_LEADERS * k, len(totals)))[-_LEADERS * k :]
                whole = totals[leaders] + _scores(terms[done:], positions[leaders])
                bar = max(bar, np.partition(whole, -k)[-k] - _ROUNDING)
        totals = partial.take(positions)
        while True:
            hopeful = (totals >= bar - rest[done]).nonzero()[0]
            positions, totals = positions.take(hopeful), totals.take(hopeful)
            if done == len(terms):
                return positions[np.lexsort((positions, -totals.round(4)))[:k]]
            step = 1 if len(positions) > _FEW else len(terms) - done
            totals += _scores(terms[done : done + step], positions)
            done += step


def _scores(terms: list[_Term], positions: Ints) -> Array:
    if not terms:
        return np.zeros(len(positions))
    counts = np.array([term.counts_at(positions) for term in terms], np.float32)
    shares = counts / (counts + terms[0].lengths.damping(positions))
    return (shares * np.array([[term.most] for term in terms])).sum(axis=0)


def _allowed(positions: Ints, matches: Matches) -> Ints:
    return positions if matches.is_all else positions[matches.by_position[positions]]


class _Postings:
    """Postings read at any revision since the segments changed, corrected for later writes."""

    def __init__(self, snapshot: Snapshot, view: View) -> None:
        self._snapshot = snapshot
        self._view = view

    def term(self, term: bytes) -> _Term:
        return self._view.own.get(("term", term), self._view.revision, lambda: self._read(term))

    def _read(self, term: bytes) -> _Term:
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

    def _loose(self) -> dict[bytes, dict[int, int]]:
        def read() -> dict[bytes, dict[int, int]]:
            positions = list(self._view.loose)
            counts: dict[bytes, dict[int, int]] = defaultdict(dict)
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
