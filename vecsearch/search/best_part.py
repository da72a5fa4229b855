"""Ranking passages by the part of each that is closest to the query.

An average of some hundred words buries the one sentence that answers. So the best passages are
looked at again: by paragraph, and by how well a few words in a row cover the query's.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from vecsearch.citations import context_of
from vecsearch.encoding.word_encoder import WordEncoder
from vecsearch.results import Hit
from vecsearch.runtime.arrays import Array, Floats, offsets, unit

# Of the cosine, BM25 as a share of the best, the best paragraph's cosine, and the best coverage.
_WEIGHTS = np.array([0.1, 0.15, 0.35, 0.4])
_WINDOW_STEPS = (1, 2, 4, 8)  # sixteen words
_MOST_QUERY_WORDS = 64  # a longer query is about the whole passage
_READ_CHARACTERS = 10_000


def scores_by_best_part(encoder: WordEncoder, query: str, hits: Sequence[Hit]) -> Array | None:
    """None if the query doesn't suit this."""
    asked = encoder.word_vectors(list(dict.fromkeys(encoder.words(query))))
    if len(asked) > _MOST_QUERY_WORDS or not asked.any():
        return None
    parts = [
        list(
            map(
                encoder.words,
                [context_of(hit.metadata), *hit.text[:_READ_CHARACTERS].split("\n\n")],
            )
        )
        for hit in hits
    ]
    words = list(chain.from_iterable(chain.from_iterable(parts)))
    rows = {word: row for row, word in enumerate(dict.fromkeys(words))}
    ids = np.fromiter(map(rows.__getitem__, words), np.int64, len(words))
    vectors = encoder.word_vectors(list(rows))
    # A query's word counts by its length, as it does in the average.
    likeness = np.maximum(asked @ unit(vectors).T, 0) / np.linalg.norm(asked, axis=1).sum()
    [direction] = unit(asked.sum(axis=0, keepdims=True))
    best_keywords = max(hit.keyword_score or 0 for hit in hits) or 1
    measures, start = [], 0
    for hit, own in zip(hits, parts, strict=True):
        bounds = offsets(np.array(list(map(len, own))))
        own_ids, start = ids[start : start + bounds[-1]], start + bounds[-1]
        measures.append([
            hit.score,
            (hit.keyword_score or 0) / best_keywords,
            _best_paragraph(direction, vectors[own_ids], bounds),
            _best_coverage(likeness[:, own_ids], len(own[0])),
        ])  # fmt: skip
    return (np.array(measures) @ _WEIGHTS).round(6)


def _best_paragraph(direction: Floats, words: Floats, bounds: Array) -> float:
    """The first part is the context, which goes with each of the others."""
    places = np.arange(len(words))
    is_in = (places < bounds[1]) | ((bounds[1:-1, None] <= places) & (places < bounds[2:, None]))
    return float((unit(is_in.astype(np.float32) @ words) @ direction).max())


def _best_coverage(likeness: Floats, context_words: int) -> float:
    """Each of the query's words takes its likest in the window or the context."""
    in_context = likeness[:, :context_words].max(axis=1, keepdims=True, initial=0)
    for step in _WINDOW_STEPS:
        likeness[:, :-step] = np.maximum(likeness[:, :-step], likeness[:, step:])
    return float(np.maximum(likeness, in_context).sum(axis=0).max(initial=0))
