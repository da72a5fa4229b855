"""Spherical k-means.

A centre is a direction, and its length is how tight its cluster is: the members' mean cosine
with it. Vague texts then gather in a loose cluster instead of blurring the tight ones, as in a
von Mises-Fisher mixture. With all lengths at 1, every vector goes to its highest cosine.
"""

import numpy as np

from vecsearch.runtime import threads
from vecsearch.runtime.arrays import Floats, Ints, slices, unit

_BLOCK_ROWS = 2048


def nearest(vectors: Floats, centres: Floats) -> tuple[Ints, Floats]:
    """Each vector's centre, and how well it fits there."""
    handicaps = np.vecdot(centres, centres) / 2

    def assign(block: slice) -> tuple[Ints, Floats]:
        scores = vectors[block] @ centres.T
        scores -= handicaps
        best = scores.argmax(axis=1)
        return best, scores[np.arange(len(best)), best]

    labels, scores = zip(*threads.each(assign, slices(len(vectors), _BLOCK_ROWS)), strict=True)
    return np.concatenate(labels), np.concatenate(scores)


def sums_by_label(vectors: Floats, labels: Ints, count: int) -> Floats:
    from scipy.sparse import csc_array

    ones = np.ones(len(labels), np.float32)
    return csc_array((ones, labels, np.arange(len(labels) + 1)), (count, len(labels))) @ vectors


def refine(
    vectors: Floats, centres: Floats, rounds: int, by_tightness: bool = False
) -> tuple[Floats, float]:
    """Lloyd's algorithm: the centres, and the mean fit before their last move."""
    fit = -np.inf
    for _ in range(rounds):
        labels, scores = nearest(vectors, centres)
        sums = sums_by_label(vectors, labels, len(centres))
        empty = np.flatnonzero(~sums.any(axis=1))
        if len(empty):  # start them again from the vectors that fit worst
            sums[empty] = vectors[np.resize(np.argsort(scores, kind="stable"), len(empty))]
        sizes = np.maximum(np.bincount(labels, minlength=len(centres)), 1).astype(np.float32)
        centres = sums / sizes[:, None] if by_tightness else unit(sums)
        before, fit = fit, float(scores.mean(dtype=np.float64))
        if fit - before < 2e-6:
            break
    return centres, fit


def spread_out(vectors: Floats, count: int, random: np.random.Generator) -> Floats:
    """Greedy k-means++: first centres, each the best of a few drawn far from the others."""
    chosen = [int(random.integers(len(vectors)))]
    distances = np.maximum(1 - vectors @ vectors[chosen[0]], 0)
    for _ in range(1, count):
        totals = distances.cumsum(dtype=np.float64)
        drawn = totals.searchsorted(random.random(2 + int(np.log(count))) * totals[-1])
        options = np.minimum(distances, np.maximum(1 - vectors[drawn] @ vectors.T, 0))
        best = int(options.sum(axis=1).argmin())
        chosen.append(int(drawn[best]))
        distances = options[best]
    return vectors[chosen]
