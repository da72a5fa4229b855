"""The rows of one deduplication, wherever the workers hold them.

All steps use one numbering: the caller's rows from 0, in order, and then the references, which
are rows that can be matched but not dropped.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from operator import getitem
from typing import Any

import numpy as np

from vecsearch.duplicates import shards
from vecsearch.duplicates.options import DedupeOptions
from vecsearch.encoding.adapting import SAMPLE_TEXTS
from vecsearch.encoding.encoder import Encoder
from vecsearch.encoding.sentence_encoder import SentenceEncoder
from vecsearch.own_vectors import check_one_each, unit_rows
from vecsearch.readers.source import Source
from vecsearch.runtime.arrays import Array, Ints, offsets, sample_of
from vecsearch.runtime.workers import Handle, Workers


class Corpus:
    def __init__(
        self,
        sources: Sequence[Source],
        references: Sequence[Source],
        options: DedupeOptions,
        workers: Workers,
        vectors: Array | None = None,
    ) -> None:
        """`vectors` are those of the caller's rows."""
        self.workers = workers
        self.options = workers.share(replace(options, model=None))
        parts = [(s, False) for s in sources] + [(s, True) for s in references]
        self.shards = workers.hold(
            [workers.defer(shards.load, workers.share(s), self.options, ref) for s, ref in parts]
        )
        sizes = workers.gather([workers.defer(shards.size, shard) for shard in self.shards])
        self._starts = offsets(np.array([rows for rows, _, _ in sizes], np.int64))
        self.characters = sum(characters for _, characters, _ in sizes)
        self.has_columns = any(has_columns for _, _, has_columns in sizes)
        self.rows = int(self._starts[-1])
        self.own_rows = int(self._starts[len(sources)])
        # For each shard, unless words are averaged: no other encoder is quick enough to run twice.
        self.vectors: list[Handle] = []
        if vectors is not None:
            check_one_each(vectors, self.own_rows)
            self.vectors = list(map(workers.share, self.split(unit_rows(vectors))[: len(sources)]))

    def prepared(self, encoder: Encoder) -> Handle:
        """The encoder for the workers: fitted to these rows, or with their vectors made."""
        workers = self.workers
        shared = workers.share(encoder)
        if isinstance(encoder, SentenceEncoder):
            lacking = self.shards[len(self.vectors) :]
            self.vectors += workers.hold(
                [workers.defer(shards.row_vectors, s, shared, self.options) for s in lacking]
            )
        elif encoder.needs_fitting:
            return workers.hold([workers.defer(shards.fitted, shared, self.shards)])[0]
        elif encoder.can_adapt:
            sample = self.on_rows(shards.texts_at, np.sort(sample_of(self.rows, SAMPLE_TEXTS)))
            return workers.hold([workers.defer(shards.suited, shared, sample)])[0]
        return shared

    def positions(self, rows: Ints) -> Ints:
        """What callers see: a row's place among their rows, or among the references."""
        return np.where(rows < self.own_rows, rows, rows - self.own_rows)

    def split(self, values: Array) -> list[Array]:
        """Values for the first rows or for all, cut into each shard's."""
        return np.split(values, self._starts[1:-1])

    def by_shard(self, rows: Ints) -> list[tuple[slice, Ints]]:
        """For each shard, which of the ascending rows it has, and where in it they are."""
        bounds = rows.searchsorted(self._starts).tolist()
        parts = map(slice, bounds, bounds[1:])
        return [(part, rows[part] - at) for part, at in zip(parts, self._starts, strict=False)]

    def on_rows(self, function: Callable[..., Any], rows: Ints, *arguments: Any) -> list[Handle]:
        """A task for each shard that has any of the ascending rows."""
        parts = zip(self.shards, self.by_shard(rows), strict=True)
        return [
            self.workers.defer(function, shard, own, *arguments)
            for shard, (_, own) in parts
            if len(own)
        ]

    def vectors_at(self, rows: Ints) -> list[Handle]:
        """Those of ascending rows, in pieces; none if words are averaged."""
        parts = zip(self.vectors, self.by_shard(rows), strict=False)
        return [self.workers.defer(getitem, held, own) for held, (_, own) in parts if len(own)]

    def texts_at(self, rows: Ints) -> list[str]:
        return list(chain.from_iterable(self.workers.gather(self.on_rows(shards.texts_at, rows))))
