"""BM25 over FTS5's postings.

FTS5's own bm25() scores every row that has any of the words, which for "the" is a third of
the corpus. Here postings are read once, and common words are only looked up for the rows that
could still reach the top (MaxScore). The result is the same as scoring everything.
"""

from itertools import accumulate

import numpy as np

from vecsearch.runtime.arrays import Array, Ints
from vecsearch.search.reader import Matching
from vecsearch.search.terms import Term

_FIRST_POSTINGS = 8_000
_LEADERS = 4  # times k: the documents that are scored in full to set the bar
_FEW = 300
_ROUNDING = 1e-4


class KeywordQuery:
    def __init__(self, terms: list[Term]) -> None:
        self._terms = sorted((t for t in terms if len(t.positions)), key=lambda t: -t.rarity)

    def scores(self, positions: Ints) -> Array:
        return _scores(self._terms, positions).round(6)

    def top(self, k: int, matches: Matching) -> Ints:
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


def _scores(terms: list[Term], positions: Ints) -> Array:
    if not terms:
        return np.zeros(len(positions))
    counts = np.array([term.counts_at(positions) for term in terms], np.float32)
    shares = counts / (counts + terms[0].lengths.damping(positions))
    return (shares * np.array([[term.most] for term in terms])).sum(axis=0)


def _allowed(positions: Ints, matches: Matching) -> Ints:
    return positions if matches.is_all else positions[matches.by_position[positions]]
