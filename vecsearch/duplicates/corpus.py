"""The rows of one deduplication, wherever the workers hold them.

All steps use one numbering: the caller's rows from 0, in order, and then the references, which
are rows that can be matched but not dropped.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from vecsearch.duplicates import shards
from vecsearch.duplicates.options import DedupeOptions
from vecsearch.encoding.encoder import Encoder
from vecsearch.readers.source import Source
from vecsearch.runtime.arrays import Array, Ints, offsets
from vecsearch.runtime.workers import Handle, Workers


class Corpus:
    def __init__(
        self,
        sources: Sequence[Source],
        references: Sequence[Source],
        options: DedupeOptions,
        workers: Workers,
    ) -> None:
        self.workers = workers
        self.options = workers.share(replace(options, model=None))
        parts = [(s, False) for s in sources] + [(s, True) for s in references]
        self.shards = workers.hold(
            [workers.defer(shards.load, workers.share(s), self.options, ref) for s, ref in parts]
        )
        sizes = workers.gather([workers.defer(shards.size, shard) for shard in self.shards])
        self._starts = offsets(np.array([rows for rows, _ in sizes], np.int64))
        self.has_columns = any(has_columns for _, has_columns in sizes)
        self.rows = int(self._starts[-1])
        self.own_rows = int(self._starts[len(sources)])

    def fitted(self, encoder: Encoder) -> Handle:
        """The encoder for the workers, with any weights that it lacks fitted on these rows."""
        shared = self.workers.share(encoder)
        if not encoder.needs_fitting:
            return shared
        return self.workers.hold([self.workers.defer(shards.fitted, shared, self.shards)])[0]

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

    def texts_at(self, rows: Ints) -> list[str]:
        return list(chain.from_iterable(self.workers.gather(self.on_rows(shards.texts_at, rows))))
