"""The verdict on a candidate pair: its exact cosine, the guards, and any second opinion."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from vecsearch.duplicates.guards import REASONS, objections
from vecsearch.duplicates.normalising import without_retweet
from vecsearch.duplicates.settings import Settings
from vecsearch.embedding.encoder import Encoder
from vecsearch.runtime.arrays import Array, Ints, paired_scores, slices

MATCH, UNLIKE = -1, -2  # any other verdict is an index into REASONS
_PAIRS_AT_ONCE = 1024


def judge(
    pieces: Sequence[Sequence[str]],
    left: Ints,
    right: Ints,
    encoder: Encoder,
    settings: Settings,
    floor: float,
) -> tuple[Array, Array]:
    """Scores and verdicts for pairs of the texts in `pieces`. Pairs under `floor` are UNLIKE."""
    texts = list(map(without_retweet, chain.from_iterable(pieces)))
    vectors = encoder.encode(texts)
    scores = np.empty(len(left))
    for block in slices(len(left), _PAIRS_AT_ONCE):
        scores[block] = paired_scores(vectors[left[block]], vectors[right[block]])
    del vectors
    verdicts = np.where(scores >= floor, MATCH, UNLIKE).astype(np.int8)
    if settings.guards:
        near = np.flatnonzero(verdicts == MATCH)
        pairs = zip(left[near].tolist(), right[near].tolist(), strict=True)
        reasons = objections(texts, list(pairs), paraphrases=bool(settings.rerank))
        verdicts[near] = [MATCH if reason is None else REASONS.index(reason) for reason in reasons]
    if settings.rerank:
        from vecsearch.duplicates.second_opinion import threshold_of
        from vecsearch.embedding.transformer import Reranker

        near = np.flatnonzero(verdicts == MATCH)
        sides = ([texts[i] for i in side[near].tolist()] for side in (left, right))
        reranker, least = Reranker.load(settings.rerank), settings.rerank_threshold
        least = threshold_of(reranker) if least is None else least
        verdicts[near[reranker.score_pairs(*sides) < least]] = UNLIKE
    return scores, verdicts
