"""Vectors as weighted sums of table rows."""

from dataclasses import dataclass

import numpy as np

from vecsearch.encoding import kernels
from vecsearch.runtime.arrays import Array, Floats, Ints, merged_runs, offsets, ranges

_TERMS_AT_ONCE = 2048


@dataclass(frozen=True)
class Entries:
    """Entry i is the sum of `weights[j] * table[rows[j]]` for j in starts[i]:starts[i + 1]."""

    starts: Ints
    rows: Array  # int32
    weights: Floats

    def scaled(self, factors: Array) -> "Entries":
        """Each entry times its factor."""
        each = factors.astype(np.float32).repeat(self.starts[1:] - self.starts[:-1])
        return Entries(self.starts, self.rows, self.weights * each)

    def __add__(self, other: "Entries") -> "Entries":
        order = merged_runs(self.starts, other.starts)
        rows, weights = np.append(self.rows, other.rows), np.append(self.weights, other.weights)
        return Entries(self.starts + other.starts, rows[order], weights[order])


def pool(
    table: Array,
    entries: Entries,
    ids: Array,
    bounds: Ints,
    out: Floats | None = None,
    *,
    normalize: bool = False,
    compiled: bool,
) -> Floats:
    """Sum the entries ids[bounds[i]:bounds[i + 1]] into out[i], and return each sum's length.

    Both paths add float32 terms in the same order, so they agree bit for bit.
    """
    lengths = np.empty(len(bounds) - 1, np.float32)
    if compiled:
        target = np.empty((0, 0), np.float32) if out is None else out
        arrays = (entries.starts, entries.rows, entries.weights, ids, bounds)
        numbers = table.view(np.int16) if table.dtype == np.float16 else table
        kernels.POOL[table.dtype](numbers, *arrays, normalize, target, lengths)
        return lengths

    first = entries.starts[ids]
    counts = entries.starts[ids + 1] - first
    terms = ranges(first, counts)
    sums = np.empty((len(lengths), table.shape[1]), np.float32) if out is None else out
    _sum_runs(table, entries.rows[terms], entries.weights[terms], offsets(counts)[bounds], sums)
    lengths[:] = np.sqrt(np.einsum("ij,ij->i", sums, sums, dtype=np.float64))
    if normalize:
        sums *= (np.float32(1) / np.where(lengths > 0, lengths, np.float32(1)))[:, None]
    return lengths


def _sum_runs(table: Array, rows: Array, weights: Floats, bounds: Ints, out: Floats) -> None:
    out.fill(0)
    ends, text, add = bounds[1:].tolist(), 0, np.add.reduce
    for base in range(0, len(rows), _TERMS_AT_ONCE):
        window = slice(base, base + _TERMS_AT_ONCE)
        terms = table.take(rows[window], 0).astype(np.float32, copy=False)
        terms *= weights[window, None]
        terms[0] += out[text]  # a text can go on from the last window
        start = 0
        while start < len(terms):
            stop = ends[text] - base
            add(terms[start:stop], 0, None, out[text])
            start = stop
            text += stop <= len(terms)
