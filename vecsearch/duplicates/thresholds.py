"""How close two texts must be, on each model's own scale."""

from functools import lru_cache
from importlib.resources import files

import numpy as np

from vecsearch.encoding.encoder import Encoder
from vecsearch.encoding.sentence_encoder import SentenceEncoder
from vecsearch.encoding.word_encoder import WordEncoder
from vecsearch.models.model import Model
from vecsearch.models.reranker import Reranker
from vecsearch.models.transformer import DEFAULT_TRANSFORMER
from vecsearch.runtime.arrays import unit

_BAGS, _BAG_WORDS, _COMMON_WORDS = 300, 8, 50_000
RERANK_THRESHOLD = 0.9065  # for the default reranker, fitted on labelled pairs
# The ranks, among the probes' scores, of those that the default reranker puts around it.
_RANKS = slice(36, 52)
THRESHOLD = 0.82  # where the cosine decides: for the default model, and the least for any other
_SENTENCE_THRESHOLD = 0.9  # transformers give that much to texts that only share a topic
# Where the judge decides, the cosine only has to propose.
NEAR_THRESHOLD, PARAPHRASE_THRESHOLD = 0.75, 0.7


def on_scale_of(encoder: Encoder, threshold: float) -> float:
    """What a threshold for the default model comes to for another."""
    return round(1 - (1 - _scale(encoder)) * (1 - threshold) / (1 - THRESHOLD), 4)


def cosine_alone(encoder: Encoder) -> float:
    """The threshold where nothing else has a say."""
    return max(_scale(encoder), 0 if isinstance(encoder, WordEncoder) else _SENTENCE_THRESHOLD)


def _scale(encoder: Encoder) -> float:
    """Three quarters of the way from what unrelated texts score at most, to 1."""
    unrelated = 0.0
    if isinstance(encoder, WordEncoder):
        unrelated = _unrelated_score(encoder.model)
    elif isinstance(encoder, SentenceEncoder):
        probes = unit(encoder.probes[:, : encoder.dim])
        unrelated = float(np.triu(probes @ probes.T, 1).max(initial=0))
    return round(float(np.clip(1 - (1 - unrelated) / 4, THRESHOLD, 0.9999)), 4)


@lru_cache(maxsize=4)
def _unrelated_score(model: Model) -> float:
    """Unrelated texts are made by drawing words at random.

    Word tables list frequent words first, and are drawn from by Zipf's law; self-trained ones
    often score such texts over 0.9.
    """
    random = np.random.default_rng(0)
    rows = min(len(model.vectors) - int(model.settings.get("buckets", 0)), _COMMON_WORDS)
    chances = 1 / (np.arange(rows) + 3) if model.kind in ("words", "ngrams") else np.ones(rows)
    drawn = random.choice(rows, (_BAGS, _BAG_WORDS), p=chances / chances.sum())
    bags = unit(model.vectors[drawn].sum(axis=1, dtype=np.float32))
    return float(np.quantile((bags @ bags.T)[np.triu_indices(_BAGS, 1)], 0.95))


@lru_cache(maxsize=4)
def reranker_threshold(reranker: Reranker) -> float:
    """The score that passes as many of the probes as the default reranker's threshold does.

    The probes are model-written pairs, from rewordings to near misses. They need no labels.
    """
    if reranker.name == DEFAULT_TRANSFORMER:
        return RERANK_THRESHOLD
    lines = files(__package__).joinpath("probes.tsv").read_text("utf-8").splitlines()
    left, right = zip(*(line.split("\t") for line in lines), strict=True)
    return round(float(np.sort(reranker.score_pairs(left, right))[_RANKS].mean()), 6)
