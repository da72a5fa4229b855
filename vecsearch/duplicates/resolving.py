"""Step 4: deciding, in order, which rows stay. A row is dropped only for a direct match that stays.

Each row is compared with its LISTED nearest earlier rows. Where rows crowd, those may turn out
to be dropped themselves; such a row waits for another round, among the rows that are left.
It is kept once its TRIED nearest kept rows have all failed to match. So the outcome doesn't
depend on how work was divided, and deduplicating the result again drops nothing.
"""

import numpy as np

from vecsearch.duplicates.candidates import CandidateFinder
from vecsearch.duplicates.judge import MATCH, UNLIKE, Verdicts
from vecsearch.duplicates.judged_pairs import JudgedPairs
from vecsearch.duplicates.results import Links
from vecsearch.neighbors.join import Pairs
from vecsearch.runtime.arrays import Mask

LISTED = 16
TRIED = 8
_UNDECIDED, _KEPT, _DROPPED = range(3)


def resolve(
    first: tuple[Pairs, Mask],
    finder: CandidateFinder,
    judged: JudgedPairs,
    threshold: float,
    may_stand_in: Mask,
) -> tuple[Links, Links]:
    """The matches, and the pairs of kept rows that the judge held apart.

    `first` is what the finder gave for all rows, with LISTED pairs for each. Only rows that
    `may_stand_in` can be matched.
    """
    pairs, bases = first
    decisions = _Decisions(len(bases), threshold)
    decisions.status[pairs.queries] = _UNDECIDED
    while True:
        decisions.settle(pairs, judged.verdicts(pairs), may_keep=True)
        if decisions.waiting.any():
            # Sweep away what matches a kept row, however many dropped ones are nearer.
            kept = bases & (decisions.status == _KEPT)
            pairs, _ = finder.pairs(decisions.waiting, kept, threshold, TRIED)
            decisions.settle(pairs, judged.verdicts(pairs), may_keep=False)
        waiting = decisions.waiting
        if not waiting.any():
            return _links(decisions.matches), _links(decisions.held)
        left = (bases | waiting) & (decisions.status != _DROPPED) & may_stand_in
        pairs, bases = finder.pairs(waiting, left, threshold, LISTED)
        waiting[pairs.queries] = False
        decisions.status[waiting] = _KEPT  # nothing is near them any more


class _Decisions:
    def __init__(self, rows: int, threshold: float) -> None:
        self._status = bytearray([_KEPT]) * rows  # quicker than an array, one row at a time
        self.status = np.frombuffer(self._status, np.uint8)
        self.matches: list[Links] = []
        self.held: list[Links] = []
        self._threshold = threshold

    @property
    def waiting(self) -> Mask:
        return self.status == _UNDECIDED

    def settle(self, pairs: Pairs, verdicts: Verdicts, may_keep: bool) -> None:
        """Decide each query that its pairs allow, in order, so later ones see the outcome."""
        labels = np.where(verdicts.scores >= self._threshold, verdicts.labels, UNLIKE)
        bases, is_match = pairs.bases.data, (labels == MATCH).tobytes()
        bounds = np.flatnonzero(np.diff(pairs.queries, prepend=-1, append=-1))
        starts, stops, queries = bounds[:-1], bounds[1:], pairs.queries[bounds[:-1]]
        # Most have a short list with no match in it, and stay whatever becomes of the others.
        is_open = (stops - starts >= LISTED) | np.isin(queries, pairs.queries[labels == MATCH])
        if may_keep:
            self.status[queries[~is_open]] = _KEPT
        chosen = []
        for query, start, stop in np.array([queries, starts, stops]).T[is_open].tolist():
            standing = [
                pair for pair in range(start, stop) if self._status[bases[pair]] != _DROPPED
            ]
            nearest = standing[:TRIED]
            kept = [pair for pair in nearest if self._status[bases[pair]] == _KEPT]
            if matches := [pair for pair in kept if is_match[pair]]:
                self._status[query] = _DROPPED
                chosen.append(matches[0])
            elif may_keep:
                is_settled = len(kept) == TRIED  # its nearest all stay, and none matches
                is_listed_whole = stop - start < LISTED
                if is_settled or (is_listed_whole and not any(is_match[pair] for pair in standing)):
                    self._status[query] = _KEPT
        links = Links(pairs.queries, pairs.bases, *verdicts._replace(labels=labels))
        self.matches.append(links.take(np.array(chosen, np.int64)))
        both_kept = (self.status[pairs.queries] == _KEPT) & (self.status[pairs.bases] == _KEPT)
        self.held.append(links.take(both_kept & (labels >= 0)))


def _links(pieces: list[Links]) -> Links:
    return Links(*map(np.concatenate, zip(*pieces, strict=True)))
