"""Array types and the few array idioms that several layers share."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

Array = NDArray[Any]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

# Scores are rounded to float32's real precision, so that equal texts tie and score exactly 1.
SCORE_DECIMALS = 6


def offsets(counts: Array) -> Ints:
    """Where each run starts, given the runs' lengths, and then where the last one ends."""
    bounds = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=bounds[1:])
    return bounds


def ranges(starts: Array, counts: Array) -> Ints:
    """`concatenate([arange(start, start + count), ...])`, without the loop."""
    bounds = offsets(counts)
    return (starts - bounds[:-1]).repeat(counts) + np.arange(bounds[-1])


def run_edges(ordered: Array) -> Mask:
    """True where a run of equal values starts, and in one more place, where the last one ends."""
    is_edge = np.ones(len(ordered) + 1, bool)
    is_edge[1:-1] = ordered[1:] != ordered[:-1]
    return is_edge


def merged_runs(bounds: Ints, other_bounds: Ints) -> Ints:
    """Indices into two arrays laid end to end, by which their runs take turns."""
    order = np.empty(bounds[-1] + other_bounds[-1], np.int64)
    own, other = np.arange(bounds[-1]), np.arange(other_bounds[-1])
    order[own + other_bounds[:-1].repeat(np.diff(bounds))] = own
    order[other + bounds[1:].repeat(np.diff(other_bounds))] = other + bounds[-1]
    return order


def hash_strings(strings: Iterable[str]) -> Array:
    """64 bits for each. Stored models and keywords rest on these."""
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, strings)), np.uint64)


def slices(total: int, size: int) -> Iterator[slice]:
    for start in range(0, total, size):
        yield slice(start, min(start + size, total))


def locate(haystack: Array, needles: Array) -> tuple[Ints, Mask]:
    """Each needle's place in a sorted haystack, and whether it is there."""
    if not len(haystack):
        return np.zeros(len(needles), np.int64), np.zeros(len(needles), bool)
    places = np.minimum(haystack.searchsorted(needles), len(haystack) - 1)
    return places, haystack[places] == needles


def cleared(mask: Mask, labels: Array, unwanted: Array) -> Mask:
    """A mask over sorted labels, without the unwanted ones. It is copied only if it changes."""
    places, found = locate(labels, unwanted)
    if not mask[places[found]].any():
        return mask
    mask = mask.copy()
    mask[places[found]] = False
    return mask


def rank_in_group(groups: Array) -> Ints:
    """0, 1, 2... within each run of equal values of a sorted array."""
    return np.arange(len(groups)) - groups.searchsorted(groups)


def nonzero_rows(vectors: Array) -> Mask:
    """False for the zero vector of a text with no known word."""
    return np.asarray(vectors.any(axis=1))


def sample_of(total: int, size: int) -> Ints:
    """The same indices every time, in random order, so that any start of them is a sample too."""
    return np.random.default_rng(0).choice(total, min(total, size), replace=False)


def unit(vectors: Array) -> Floats:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return (vectors / np.maximum(lengths, 1e-30)).astype(np.float32)


def as_scores(cosines: Array) -> Array:
    return np.asarray(cosines, np.float64).round(SCORE_DECIMALS).clip(-1, 1) + 0.0


def paired_scores(left: Floats, right: Floats) -> Array:
    """The cosine of each pair of unit rows, whatever else is in the batch."""
    return as_scores(np.einsum("ij,ij->i", left, right, dtype=np.float64))


def widened(array: Array) -> Array:
    """Narrow floats as the float64 that they are written as: 0.1, and not 0.10000000149."""
    is_narrow = array.dtype in (np.float16, np.float32)
    return array.astype(str).astype(np.float64) if is_narrow else array


def read_only(array: Array) -> Array:
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


class Growing:
    """An array that is only appended to, so that views handed out stay valid."""

    def __init__(self, dtype: type, size: int = 0) -> None:
        self._array: Array = np.zeros(1024, dtype)
        self.size = size

    def extend(self, values: Array) -> None:
        end = self.size + len(values)
        if end > len(self._array):
            larger = np.empty(4 * end, self._array.dtype)
            larger[: self.size] = self.values
            self._array = larger
        self._array[self.size : end] = values
        self.size = end

    @property
    def values(self) -> Array:
        return self._array[: self.size]
