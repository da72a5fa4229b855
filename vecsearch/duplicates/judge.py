"""Step 3: the verdict on a pair of texts. Everything that deduplicates asks this one judge."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vecsearch.duplicates import thresholds
from vecsearch.duplicates.guards import REASONS, objections
from vecsearch.duplicates.options import DedupeOptions
from vecsearch.encoding.encoder import Encoder
from vecsearch.models.reranker import Reranker
from vecsearch.runtime.arrays import Array, Floats, Ints, paired_scores, slices
from vecsearch.text.normalising import without_retweet

__all__ = ["MATCH", "REASONS", "UNLIKE", "Judge", "Verdicts"]

MATCH, UNLIKE = -1, -2  # any other label is an index into REASONS
_PAIRS_AT_ONCE = 1024


class Verdicts(NamedTuple):
    scores: Array  # exact cosines
    labels: Array


class Judge:
    def __init__(self, encoder: Encoder, options: DedupeOptions) -> None:
        self._encoder = encoder
        self._options = options

    @property
    def threshold(self) -> float:
        """The least cosine of a match."""
        if self._options.threshold is not None:
            return float(self._options.threshold)
        usual = thresholds.default_threshold(self._encoder.model)
        widened = (1 - thresholds.RERANK_CANDIDATES) / (1 - thresholds.THRESHOLD)
        return round(1 - (1 - usual) * (widened if self._options.rerank else 1), 4)

    def vectors(self, texts: Sequence[str]) -> Floats:
        """Those whose cosines it goes by."""
        return self._encoder.encode(list(map(without_retweet, texts)))

    def verdicts(self, texts: Sequence[str], left: Ints, right: Ints, floor: float) -> Verdicts:
        """For pairs of indices into the texts. Those with a cosine under `floor` are UNLIKE."""
        options, vectors = self._options, self.vectors(texts)
        scores = np.empty(len(left))
        for block in slices(len(left), _PAIRS_AT_ONCE):
            scores[block] = paired_scores(vectors[left[block]], vectors[right[block]])
        del vectors
        texts = list(map(without_retweet, texts))
        labels = np.where(scores >= floor, MATCH, UNLIKE).astype(np.int8)
        if options.guards:
            near = np.flatnonzero(labels == MATCH)
            pairs = zip(left[near].tolist(), right[near].tolist(), strict=True)
            reasons = objections(texts, list(pairs), paraphrases=bool(options.rerank))
            labels[near] = [
                MATCH if reason is None else REASONS.index(reason) for reason in reasons
            ]
        if options.rerank:
            near = np.flatnonzero(labels == MATCH)
            sides = ([texts[i] for i in side[near].tolist()] for side in (left, right))
            reranker, least = Reranker.load(options.rerank), options.rerank_threshold
            least = thresholds.reranker_threshold(reranker) if least is None else least
            labels[near[reranker.score_pairs(*sides) < least]] = UNLIKE
        return Verdicts(scores, labels)
