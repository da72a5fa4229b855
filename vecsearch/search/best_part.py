"""Ranking passages by the part of each that is closest to the query.

An average of some hundred words buries the one sentence that answers. So the best passages are
looked at again: by paragraph, and by how well a few words in a row cover the query's.
"""

import re
from collections.abc import Sequence
from itertools import chain

import numpy as np

from vecsearch.citations import context_of
from vecsearch.encoding.word_encoder import WordEncoder
from vecsearch.results import Hit
from vecsearch.runtime.arrays import Array, Floats, offsets, unit

# Of the cosine; BM25 as a share of the best; the best paragraph's cosine; the coverage by a few
# words, and by all; and the share of the query's identifiers that occur as they are written.
_WEIGHTS = np.array([0.1, 0.08, 0.28, 0.23, 0.25, 0.06])
_IDENTIFIER = re.compile(r"--\w[\w-]*|\b[^\W_]++(?:[_.-][^\W_]++)+")
_INSIDE_CAMEL_CASE = re.compile(r"[A-Z](?:(?<=[a-z].)|(?<=[A-Z].)(?=[a-z]{2}))")
_WINDOW_STEPS = (1, 2, 4, 8)  # sixteen words
_MOST_QUERY_WORDS = 64  # a longer query is about the whole passage
_READ_CHARACTERS = 10_000


def scores_by_best_part(encoder: WordEncoder, query: str, hits: Sequence[Hit]) -> Array | None:
    """None if the query doesn't suit this."""
    asked = encoder.word_vectors(list(dict.fromkeys(encoder.words(_spaced(query)))))
    if len(asked) > _MOST_QUERY_WORDS or not asked.any():
        return None
    texts = [f"{context_of(hit.metadata).strip()}\n\n{hit.text[:_READ_CHARACTERS]}" for hit in hits]
    parts = [list(map(encoder.words, _spaced(text).split("\n\n"))) for text in texts]
    identifiers = _IDENTIFIER.findall(query.lower())
    words = list(chain.from_iterable(chain.from_iterable(parts)))
    rows = {word: row for row, word in enumerate(dict.fromkeys(words))}
    ids = np.fromiter(map(rows.__getitem__, words), np.int64, len(words))
    vectors = encoder.sums(list(zip(rows)))
    # A query's word counts by its length, as it does in the average.
    likeness = np.maximum(asked @ unit(vectors).T, 0) / np.linalg.norm(asked, axis=1).sum()
    [direction] = unit(asked.sum(axis=0, keepdims=True))
    best_keywords = max(hit.keyword_score or 0 for hit in hits) or 1
    measures, start = [], 0
    for hit, text, own in zip(hits, map(str.lower, texts), parts, strict=True):
        bounds = offsets(np.array(list(map(len, own))))
        own_ids, start = ids[start : start + bounds[-1]], start + bounds[-1]
        measures.append([
            hit.score,
            (hit.keyword_score or 0) / best_keywords,
            _best_paragraph(direction, vectors[own_ids], bounds),
            *_coverage(likeness[:, own_ids], len(own[0])),
            sum(name in text for name in identifiers) / (len(identifiers) or 1),
        ])  # fmt: skip
    return (np.array(measures) @ _WEIGHTS).round(6)


def _spaced(text: str) -> str:
    return _INSIDE_CAMEL_CASE.sub(r" \g<0>", text)


def _best_paragraph(direction: Floats, words: Floats, bounds: Array) -> float:
    """The first part is the context, which goes with each of the others."""
    places = np.arange(len(words))
    is_in = (places < bounds[1]) | ((bounds[1:-1, None] <= places) & (places < bounds[2:, None]))
    return float((unit(is_in.astype(np.float32) @ words) @ direction).max())


def _coverage(likeness: Floats, context_words: int) -> tuple[float, float]:
    """Each of the query's words takes its likest: in the best window or the context; anywhere."""
    in_context = likeness[:, :context_words].max(axis=1, keepdims=True, initial=0)
    for step in _WINDOW_STEPS:
        likeness[:, :-step] = np.maximum(likeness[:, :-step], likeness[:, step:])
    windows = np.maximum(likeness, in_context).sum(axis=0)
    return float(windows.max(initial=0)), float(likeness.max(axis=1, initial=0).sum())
