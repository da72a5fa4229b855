"""Brings pairs of a corpus's rows before the judge: on the workers, and each pair only once."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from vecsearch.duplicates.corpus import Corpus
from vecsearch.duplicates.judge import Judge, Verdicts
from vecsearch.duplicates.options import DedupeOptions
from vecsearch.duplicates.shards import texts_at
from vecsearch.encoding.encoder import Encoder
from vecsearch.neighbors.join import Pairs
from vecsearch.runtime.arrays import Floats, Ints, locate
from vecsearch.runtime.feedback import progress
from vecsearch.runtime.workers import Handle

_TASK_PAIRS, _FEWEST_TASK_PAIRS = 20_000, 2_500
_WORTH_PROCESSES = 40_000  # pairs


class JudgedPairs:
    def __init__(self, corpus: Corpus, encoder: Handle, floor: float, is_light: bool) -> None:
        """`floor` is the lowest threshold that will be asked for."""
        self._is_light = is_light
        self._corpus = corpus
        self._encoder = encoder
        self._floor = floor
        self._keys = np.empty(0, np.int64)  # the pairs so far, as single numbers, sorted
        self._known = Verdicts.unlike(np.empty(0))

    def verdicts(self, pairs: Pairs) -> Verdicts:
        keys = pairs.queries * self._corpus.rows + pairs.bases
        new = np.flatnonzero(~locate(self._keys, keys)[1])
        if len(new) > _TASK_PAIRS:
            new = new[_by_neighbourhood(pairs.queries[new], pairs.bases[new])]
        if len(new):
            fresh = self._judge(pairs.queries[new], pairs.bases[new])
            self._keys = np.concatenate([self._keys, keys[new]])
            order = np.argsort(self._keys, kind="stable")
            self._keys = self._keys[order]
            columns = zip(self._known, *fresh, strict=True)
            self._known = Verdicts(*(np.concatenate(column)[order] for column in columns))
        places = self._keys.searchsorted(keys)
        return Verdicts(*(column[places] for column in self._known))

    def _judge(self, left: Ints, right: Ints) -> list[Verdicts]:
        corpus, jobs = self._corpus, []
        for block in _shrinking_blocks(len(left)):
            rows, places = np.unique(np.stack([left[block], right[block]]), return_inverse=True)
            given = corpus.on_rows(texts_at, rows), corpus.vectors_at(rows)
            shared = self._encoder, corpus.options, self._floor
            jobs.append(corpus.workers.defer(_judged, *given, *places.reshape(2, -1), *shared))
        with progress("Checking pairs"):
            if not self._is_light:
                return corpus.workers.gather(jobs)
            return corpus.workers.gather_apart(jobs, len(left) > _WORTH_PROCESSES)


def _shrinking_blocks(total: int) -> Iterator[slice]:
    """So that the workers end at about the same time."""
    start = 0
    while start < total:
        size = min(max((total - start) // 4, _FEWEST_TASK_PAIRS), _TASK_PAIRS)
        yield slice(start, start + size)
        start += size


def _judged(
    pieces: list[list[str]],
    vectors: list[Floats],
    left: Ints,
    right: Ints,
    encoder: Encoder,
    options: DedupeOptions,
    floor: float,
) -> Verdicts:
    texts, known = list(chain.from_iterable(pieces)), np.concatenate(vectors) if vectors else None
    return Judge(encoder, options).verdicts(texts, left, right, floor, known)


def _by_neighbourhood(queries: Ints, bases: Ints) -> Ints:
    """An order that keeps pairs with texts in common together, so that each is read once."""
    root = np.arange(max(queries.max(), bases.max()) + 1)
    np.minimum.at(root, np.maximum(queries, bases), np.minimum(queries, bases))
    for _ in range(5):
        root = root[root]
    return np.argsort(root[queries], kind="stable")
