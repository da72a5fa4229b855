"""Unit vectors at one byte a dimension."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from vecsearch.neighbors import kernels, wide_products
from vecsearch.runtime import jit, lanes
from vecsearch.runtime.arrays import Array, Floats, slices

CACHED_ROWS = 512  # this many float32 rows stay in a core's own cache
_SECONDS_PER_ROW, _SECONDS_PER_PRODUCT = 2e-7, 2e-11  # that the kernels save
_MANY_QUERIES = 8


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

    def fill(self, vectors: Floats, levels: int = 127) -> None:
        """Quantise the vectors into these rows, using them as scratch space."""
        # Without their sign bit, floats order as integers do, which is three times faster.
        largest = (vectors.view(np.int32) & 0x7FFFFFFF).max(axis=1).view(np.float32)
        self.scales[:] = largest / np.float32(levels)
        vectors /= np.where(self.scales > 0, self.scales, np.float32(1))[:, None]
        np.rint(vectors, out=self.values, casting="unsafe")

    def decode(self) -> Floats:
        vectors = self.values.astype(np.float32)
        vectors *= self.scales[:, None]
        return vectors

    def scores(self, queries: Floats, rows: Array) -> Floats:
        """Inner products with some rows, shaped (queries, rows)."""
        if len(queries) == 1:
            return self.scores_of(queries, rows[None])
        return self._scores_in_blocks(queries, rows)

    def _scores_in_blocks(self, queries: Floats, rows: Array) -> Floats:
        scales = self.scales.take(rows)
        scores = np.empty((len(queries), len(scales)), np.float32)
        for block in slices(len(scales), CACHED_ROWS):
            values = self.values.take(rows[block], 0)
            np.matmul(queries, values.astype(np.float32).T, out=scores[:, block])
        scores *= scales
        return scores

    def rough_scorer(
        self, queries: Floats, slack: Array
    ) -> tuple[Callable[[Array], Array], Floats | float]:
        """A function of some rows that gives their `scores`, plus each query's `slack` times their
        scales; and by how much more it can be off, where it is quicker for that.
        """
        dim, saved = queries.shape[1], queries.size * len(self) * _SECONDS_PER_PRODUCT
        is_worth_it = len(queries) >= _MANY_QUERIES and not dim % 4
        if not (is_worth_it and jit.worth_compiling(saved, wide_products.multiply)):
            return lambda rows: self.scores(queries, rows) + slack * self.scales.take(rows), 0.0
        asked = Codes.empty(*queries.shape)
        asked.fill(queries.copy(), lanes.largest_factor())
        own = asked.values.view(np.uint32), asked.values.sum(axis=1, dtype=np.int32), asked.scales

        def scores(rows: Array) -> Floats:
            out = np.empty((len(queries), len(rows)), np.float32)
            wide_products.multiply(
                self.values.view(np.uint32), self.scales, rows, *own, slack.ravel(), out
            )
            return out

        longest_row = 1 + dim**0.5 / 254
        return scores, longest_row * np.linalg.norm(asked.decode() - queries, axis=1, keepdims=True)

    def scores_of(self, queries: Floats, rows: Array) -> Floats:
        """Inner products of each query with its own line of `rows`."""
        scores = np.empty(rows.shape, np.float32)
        if jit.worth_compiling(rows.size * _SECONDS_PER_ROW, kernels.row_products):
            arrays = np.ascontiguousarray(queries), np.ascontiguousarray(rows, np.int64)
            kernels.row_products(self.values, *arrays, scores)
        elif rows.shape[1] > 4 * CACHED_ROWS:
            lines = zip(queries, rows, strict=True)
            return np.concatenate([self._scores_in_blocks(q[None], line) for q, line in lines])
        else:
            for block in slices(len(queries), 4):
                values = self.values.take(rows[block], 0).astype(np.float32)
                np.matmul(values, queries[block, :, None], out=scores[block, :, None])
        return scores * self.scales.take(rows)
