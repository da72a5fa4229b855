"""Step 3: the verdict on a pair of texts. Everything that deduplicates asks this one judge.

Two messages must have close vectors. They are then aligned word by word; a veto ends the matter,
and otherwise a fitted model weighs what is left over.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from vecsearch.duplicates import features, judge_trees, thresholds
from vecsearch.duplicates.alignment import Alignment
from vecsearch.duplicates.long_texts import LONG, Vocabularies
from vecsearch.duplicates.options import DedupeOptions
from vecsearch.duplicates.reasons import difference
from vecsearch.duplicates.tokens import Tokens
from vecsearch.duplicates.vetoes import GUARDS, WORDING, Leeway, veto
from vecsearch.encoding.encoder import Encoder
from vecsearch.models.reranker import Reranker
from vecsearch.runtime import threads
from vecsearch.runtime.arrays import Array, Doubles, Floats, Ints, paired_scores, slices
from vecsearch.text.english import common_words
from vecsearch.text.messages import Unwrapped, head_of, unwrap
from vecsearch.text.normalising import without

MATCH, UNLIKE = -1, -2  # any other label is an index into GUARDS
_PAIRS_AT_ONCE = 1024


class Verdicts(NamedTuple):
    scores: Doubles  # the cosines of the messages
    labels: Array
    confidences: Doubles  # that the two are duplicates
    reasons: Array  # of strings: how the later text differs from the earlier

    @classmethod
    def unlike(cls, scores: Doubles) -> "Verdicts":
        count = len(scores)
        labels, reasons = np.full(count, UNLIKE, np.int8), np.full(count, "", object)
        return cls(scores, labels, np.zeros(count), reasons)


def message_of(text: str, options: DedupeOptions) -> Unwrapped:
    return unwrap(without(text, options.ignored) if options.ignore else text)


def _paired(vectors: Floats, later: Ints, earlier: Ints) -> Doubles:
    scores = np.empty(len(later))
    for block in slices(len(later), _PAIRS_AT_ONCE):
        scores[block] = paired_scores(vectors[later[block]], vectors[earlier[block]])
    return scores


def cosines(encoder: Encoder, texts: Sequence[Unwrapped], later: Ints, earlier: Ints) -> Doubles:
    """For pairs of indices. A text that was cut off is compared with as much of the other."""
    scores = _paired(encoder.encode([text.message for text in texts]), later, earlier)
    is_cut = np.array([text.is_cut for text in texts], bool)
    cut, starts = [], []
    for pair in np.flatnonzero(is_cut[later] | is_cut[earlier]).tolist():
        one, other = texts[later[pair]].message, texts[earlier[pair]].message
        if head_of(one) == head_of(other) != "":
            cut.append(pair)
            starts.append((one[: len(other)], other[: len(one)]))
    if cut:
        scores[cut] = np.maximum(scores[cut], encoder.score_pairs(*zip(*starts, strict=True)))
    return scores


class Judge:
    def __init__(self, encoder: Encoder, options: DedupeOptions) -> None:
        self.encoder = encoder
        self.options = options
        self._vocabularies = Vocabularies()

    @property
    def threshold(self) -> float:
        """The least cosine of a match."""
        options = self.options
        if options.threshold is not None:
            return float(options.threshold)
        if options.level == "exact":
            return 1.0
        wanted = (
            thresholds.NEAR_THRESHOLD
            if options.level == "near"
            else thresholds.PARAPHRASE_THRESHOLD
        )
        if not (options.guards or options.rerank):
            return thresholds.cosine_alone(self.encoder)
        return thresholds.on_scale_of(self.encoder, wanted)

    def verdicts(
        self,
        texts: Sequence[str],
        later: Ints,
        earlier: Ints,
        floor: float,
        vectors: Floats | None = None,
    ) -> Verdicts:
        """For pairs of indices into the texts. Those with a cosine under `floor` are UNLIKE.

        The texts' `vectors`, if they are known, stand for those of their messages.
        """
        if not self.options.guards or max(map(len, texts), default=0) < LONG:
            return self._verdicts(texts, later, earlier, floor, vectors)
        sides = (map(texts.__getitem__, side.tolist()) for side in (later, earlier))
        heard = ~np.fromiter(map(self._vocabularies.are_plainly_apart, *sides), bool, len(later))
        needed = {*later[heard].tolist(), *earlier[heard].tolist()}
        texts = [text if row in needed else "" for row, text in enumerate(texts)]
        found = Verdicts.unlike(np.zeros(len(later)))
        own = self._verdicts(texts, later[heard], earlier[heard], floor, vectors)
        for column, values in zip(found, own, strict=True):
            column[heard] = values
        return found

    def _verdicts(
        self, texts: Sequence[str], later: Ints, earlier: Ints, floor: float, vectors: Floats | None
    ) -> Verdicts:
        with threads.collector_paused():
            messages = [message_of(text, self.options) for text in texts]
            found = Verdicts.unlike(
                cosines(self.encoder, messages, later, earlier)
                if vectors is None
                else _paired(vectors, later, earlier)
            )
            if self.options.level == "exact":
                return found
            near = np.flatnonzero(found.scores >= floor)
            if self.options.guards:
                open_pairs = self._without_vetoed(messages, later, earlier, near, found)
                while block := dict(islice(open_pairs, _PAIRS_AT_ONCE)):
                    self._weigh(list(block), list(block.values()), found)
                return found
        found.confidences[near], found.reasons[near] = found.scores[near], "close vectors"
        if self.options.rerank:
            sides = ([messages[i].message for i in side[near]] for side in (earlier, later))
            near = near[self._opinions(*sides) >= self._least_opinion]
        found.labels[near] = MATCH
        return found

    def _without_vetoed(
        self, texts: Sequence[Unwrapped], later: Ints, earlier: Ints, near: Ints, found: Verdicts
    ) -> Iterator[tuple[int, Alignment]]:
        """Enters each veto, and gives the other pairs."""
        options, common = self.options, common_words()
        rewording, any_case = options.level == "paraphrase", "case" in options.ignored
        leeway = Leeway(judge_trees.shipped().harmless, rewording, any_case)
        tokens = lru_cache(maxsize=1 << 13)(lambda i: Tokens(texts[i]))
        for pair, a, b in zip(
            near.tolist(), earlier[near].tolist(), later[near].tolist(), strict=True
        ):
            aligned = Alignment(tokens(a), tokens(b), common)
            if objection := veto(aligned, leeway):
                found.labels[pair] = GUARDS.index(objection.guard)
                found.reasons[pair] = objection.reason
            else:
                yield pair, aligned

    def _weigh(self, places: list[int], pairs: list[Alignment], found: Verdicts) -> None:
        options, model = self.options, judge_trees.shipped()
        rows = features.measures_of(pairs)
        if options.level == "paraphrase":
            rows = features.with_rewording(rows, pairs)
        if options.rerank:
            opinions = self._opinions([p.a.message for p in pairs], [p.b.message for p in pairs])
            usual = thresholds.reranker_threshold(Reranker.load(options.rerank))
            rows = features.with_opinions(rows, opinions, usual)
        level = "rerank" if options.rerank else options.level
        confidences = model.confidences(pairs, rows, level)
        is_match = confidences >= model.least_for(pairs, level)
        if options.rerank and options.rerank_threshold is not None:
            is_match = opinions >= options.rerank_threshold
        found.labels[places] = np.where(is_match, MATCH, GUARDS.index(WORDING))
        found.confidences[places], found.reasons[places] = confidences, list(map(difference, pairs))

    def _opinions(self, left: list[str], right: list[str]) -> Doubles:
        return Reranker.load(self.options.rerank).score_pairs(left, right)

    @property
    def _least_opinion(self) -> float:
        given = self.options.rerank_threshold
        return (
            thresholds.reranker_threshold(Reranker.load(self.options.rerank))
            if given is None
            else given
        )
