"""How high a transformer must score a pair. Each model has a scale of its own."""

from functools import lru_cache
from importlib.resources import files

import numpy as np

from vecsearch.embedding.transformer import DEFAULT_RERANKER, Reranker

DEFAULT_THRESHOLD = 0.9065  # for the default reranker, fitted on labelled pairs
# The ranks, among the probes' scores, of those that the default reranker puts around it.
_RANKS = slice(36, 52)


@lru_cache(maxsize=4)
def threshold_of(reranker: Reranker) -> float:
    """The score that passes as many of the probes as the default reranker's threshold does.

    The probes are model-written pairs, from rewordings to near misses. They need no labels.
    """
    if reranker.name == DEFAULT_RERANKER:
        return DEFAULT_THRESHOLD
    lines = files(__package__).joinpath("probes.tsv").read_text("utf-8").splitlines()
    left, right = zip(*(line.split("\t") for line in lines), strict=True)
    return round(float(np.sort(reranker.score_pairs(left, right))[_RANKS].mean()), 6)
