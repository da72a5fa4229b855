"""Deciding, in order, which rows stay. A row is dropped only for a direct match that stays.

Each row is compared with its LISTED nearest earlier rows. Where rows crowd, those may turn out
to be dropped themselves; such a row waits for another round, among the rows that are left.
It is kept once its TRIED nearest kept rows have all failed to match. So the outcome doesn't
depend on how work was divided, and deduplicating the result again drops nothing.
"""

from itertools import pairwise

import numpy as np

from vecsearch.duplicates.corpus import Corpus
from vecsearch.duplicates.judging import MATCH, UNLIKE
from vecsearch.duplicates.results import Links
from vecsearch.neighbors.join import Pairs
from vecsearch.runtime.arrays import Array, Mask, locate

LISTED = 16
TRIED = 8
_UNDECIDED, _KEPT, _DROPPED = range(3)


class Resolver:
    def __init__(self, corpus: Corpus, floor: float, among_themselves: bool) -> None:
        """`floor` is the lowest threshold that will be asked for."""
        self._corpus = corpus
        self._floor = floor
        self._ranks = len(corpus.row_of_rank)
        self._is_reference = corpus.row_of_rank < corpus.references
        self._can_be_kept_instead = self._is_reference | among_themselves
        self._judged = np.empty(0, np.int64)  # pairs as single numbers, sorted
        self._scores = np.empty(0)
        self._verdicts = np.empty(0, np.int8)

    def first_round(self, threshold: float) -> tuple[Pairs, Mask]:
        return self._corpus.join(~self._is_reference, self._can_be_kept_instead, threshold, LISTED)

    def resolve(self, threshold: float, first: tuple[Pairs, Mask]) -> tuple[Links, Links]:
        """The matches, and the pairs that the guards held apart, by rank."""
        state = _State(self._ranks, threshold)
        pairs, bases = first
        state.status[pairs.queries] = _UNDECIDED
        while True:
            state.settle(pairs, *self._judge(pairs), may_keep=True)
            waiting = state.status == _UNDECIDED
            if waiting.any():
                # Sweep away what matches a kept row, however many dropped ones are nearer.
                kept = bases & (state.status == _KEPT)
                pairs, _ = self._corpus.join(waiting, kept, threshold, TRIED)
                state.settle(pairs, *self._judge(pairs), may_keep=False)
                waiting = state.status == _UNDECIDED
            if not waiting.any():
                return _links(state.matches), _links(state.held)
            left = (bases | waiting) & (state.status != _DROPPED) & self._can_be_kept_instead
            pairs, bases = self._corpus.join(waiting, left, threshold, LISTED)
            waiting[pairs.queries] = False
            state.status[waiting] = _KEPT  # nothing is near them any more

    def _judge(self, pairs: Pairs) -> tuple[Array, Array]:
        keys = pairs.queries * self._ranks + pairs.bases
        new = ~locate(self._judged, keys)[1]
        if new.any():
            scores, verdicts = self._corpus.judge(pairs.queries[new], pairs.bases[new], self._floor)
            judged = np.concatenate([self._judged, keys[new]])
            order = np.argsort(judged, kind="stable")
            self._judged = judged[order]
            self._scores = np.concatenate([self._scores, scores])[order]
            self._verdicts = np.concatenate([self._verdicts, verdicts])[order]
        places = self._judged.searchsorted(keys)
        return self._scores[places], self._verdicts[places]


class _State:
    def __init__(self, ranks: int, threshold: float) -> None:
        self._status = bytearray([_KEPT]) * ranks
        self.status = np.frombuffer(self._status, np.uint8)
        self.matches: list[Links] = []
        self.held: list[Links] = []
        self._threshold = threshold

    def settle(self, pairs: Pairs, scores: Array, verdicts: Array, may_keep: bool) -> None:
        verdicts = np.where(scores >= self._threshold, verdicts, UNLIKE)
        is_match = verdicts == MATCH
        starts = np.flatnonzero(np.diff(pairs.queries, prepend=-1, append=-1))
        status, bases, matching = self._status, pairs.bases.data, is_match.tobytes()
        chosen = []
        for query, (start, stop) in zip(
            pairs.queries[starts[:-1]].tolist(), pairwise(starts.tolist()), strict=True
        ):
            tried, is_open = 0, False
            for pair in range(start, stop):
                theirs = status[bases[pair]]
                if theirs == _KEPT and matching[pair]:
                    status[query] = _DROPPED
                    chosen.append(pair)
                    break
                if theirs == _UNDECIDED:
                    is_open |= matching[pair] or (stop - start == LISTED and tried < TRIED)
                tried += theirs == _KEPT
            else:
                if may_keep and not is_open and (stop - start < LISTED or tried >= TRIED):
                    status[query] = _KEPT
        links = Links(pairs.queries, pairs.bases, scores, verdicts)
        self.matches.append(links.take(np.array(chosen, np.int64)))
        both_kept = (self.status[pairs.queries] == _KEPT) & (self.status[pairs.bases] == _KEPT)
        self.held.append(links.take(both_kept & (verdicts >= 0)))


def _links(pieces: list[Links]) -> Links:
    return Links(*map(np.concatenate, zip(*pieces, strict=True)))
