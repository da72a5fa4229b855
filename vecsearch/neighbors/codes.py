"""Unit vectors at one byte a dimension."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vecsearch.neighbors import kernels
from vecsearch.runtime import jit
from vecsearch.runtime.arrays import Array, Floats, read_only, slices

CACHED_ROWS = 512  # this many float32 rows stay in a core's own cache


@dataclass(frozen=True)
class Codes:
    """Row i is about `values[i] * scales[i]`: within half a scale in every dimension."""

    values: Array  # int8
    scales: Floats  # 0 for a zero vector

    @classmethod
    def empty(cls, rows: int, dim: int) -> "Codes":
        return cls(np.empty((rows, dim), np.int8), np.empty(rows, np.float32))

    @classmethod
    def join(cls, pieces: Sequence["Codes"]) -> "Codes":
        values = np.concatenate([piece.values for piece in pieces])
        return cls(values, np.concatenate([piece.scales for piece in pieces]))

    def __len__(self) -> int:
        return len(self.scales)

    def __getitem__(self, rows: slice | Array) -> "Codes":
        if isinstance(rows, slice):
            return Codes(self.values[rows], self.scales[rows])
        return Codes(self.values.take(rows, 0), self.scales.take(rows))

    def fill(self, vectors: Floats) -> None:
        """Quantise the vectors into these rows, using them as scratch space."""
        # Without their sign bit, floats order as integers do, which is three times faster.
        largest = (vectors.view(np.int32) & 0x7FFFFFFF).max(axis=1).view(np.float32)
        self.scales[:] = largest / np.float32(127)
        vectors /= np.where(self.scales > 0, self.scales, np.float32(1))[:, None]
        np.rint(vectors, out=self.values, casting="unsafe")

    def decode(self) -> Floats:
        vectors = self.values.astype(np.float32)
        vectors *= self.scales[:, None]
        return vectors

    def scores(self, queries: Floats, rows: Array | None = None) -> Floats:
        """Inner products with all rows or the given ones, shaped (queries, rows)."""
        if len(queries) == 1 and jit.is_compiling():
            return self.scores_of(queries, (np.arange(len(self)) if rows is None else rows)[None])
        scales = self.scales if rows is None else self.scales[rows]
        scores = np.empty((len(scales), len(queries)), np.float32)
        for block in slices(len(scales), CACHED_ROWS):
            values = self.values[block] if rows is None else self.values.take(rows[block], 0)
            np.matmul(values.astype(np.float32), queries.T, out=scores[block])
        return np.multiply(scores.T, scales, order="C")

    def scores_of(self, queries: Floats, rows: Array) -> Floats:
        """Inner products of each query with its own line of `rows`."""
        scores = np.empty(rows.shape, np.float32)
        if jit.is_compiling():
            kernels.row_products(*map(read_only, (self.values, queries, rows)), scores)
        elif rows.shape[1] > 4 * CACHED_ROWS:
            lines = zip(queries, rows, strict=True)
            return np.concatenate([self.scores(query[None], line) for query, line in lines])
        else:
            for block in slices(len(queries), 4):
                values = self.values.take(rows[block], 0).astype(np.float32)
                np.matmul(values, queries[block, :, None], out=scores[block, :, None])
        return scores * self.scales.take(rows)
