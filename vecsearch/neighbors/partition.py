"""Cells and sketches that narrow down which vectors can be near each other.

Both come from products of small whole numbers, which float32 holds exactly. So they are the
same on any machine, and whichever rows are worked on together.
"""

import math
from dataclasses import dataclass

import numpy as np

from vecsearch.neighbors import kmeans
from vecsearch.neighbors.codes import CACHED_ROWS, Codes
from vecsearch.neighbors.kernels import SKETCH_BITS
from vecsearch.runtime import threads
from vecsearch.runtime.arrays import Array, Floats, sample_of, slices, unit

CELLS_PER_ROW = 4
SAMPLE_PER_CELL = 32
_BALANCING_PER_CELL = 12


def cell_count(rows: int) -> int:
    """Assigning costs rows × cells, and joining rows² / cells."""
    return max(CELLS_PER_ROW, int(0.75 * math.sqrt(rows)))


@dataclass(frozen=True)
class Partition:
    directions: Floats  # the planes of the sketch, then the cells' centres
    handicaps: Floats  # taken off the scores of centres that would draw too many rows

    @classmethod
    def train(cls, sample: Codes, cells: int) -> "Partition":
        vectors = unit(sample.decode())
        random = np.random.default_rng(0)
        with threads.serial_blas():
            first = vectors[random.choice(len(vectors), cells, replace=len(vectors) < cells)]
            centres, _ = kmeans.refine(vectors, first, rounds=6)
            handicaps = _balance(
                vectors[sample_of(len(vectors), _BALANCING_PER_CELL * cells)], centres
            )
        dim = vectors.shape[1]
        # Planes at right angles to each other estimate an angle better than random ones.
        bases = [
            np.linalg.qr(random.normal(size=(dim, min(dim, SKETCH_BITS))))[0].T
            for _ in range(-(-SKETCH_BITS // dim))
        ]
        planes = np.concatenate(bases)[:SKETCH_BITS]
        # A code's length is at most 127 √dim, so no sum can pass 2**24.
        precision = 2**24 / (128 * math.sqrt(dim))
        directions = np.rint(np.concatenate([planes, centres]) * precision)
        return cls(directions.astype(np.float32), handicaps * np.float32(precision))

    def place(self, codes: Codes) -> tuple[Array, Array]:
        """Each row's nearest cells, and its sketch as four 64-bit words."""
        cells = np.empty((len(codes), CELLS_PER_ROW), np.int32)
        sketches = np.empty((len(codes), SKETCH_BITS // 8), np.uint8)
        planes, centres = self.directions[:SKETCH_BITS].T, self.directions[SKETCH_BITS:].T

        def place_rows(rows: slice) -> None:
            values = codes.values[rows].astype(np.float32)
            sketches[rows] = np.packbits(values @ planes > 0, axis=1)
            scores = values @ centres
            scores *= codes.scales[rows, None]
            scores -= self.handicaps
            cells[rows] = _best_cells(scores)

        with threads.serial_blas():
            threads.each(place_rows, slices(len(codes), 2 * CACHED_ROWS))
        return cells, sketches.view(np.uint64)


def _best_cells(scores: Floats) -> Array:
    """Each row's highest columns. It spoils the scores."""
    cells = np.empty((len(scores), CELLS_PER_ROW), np.int32)
    for choice in range(CELLS_PER_ROW):
        cells[:, choice] = best = scores.argmax(axis=1)
        scores[np.arange(len(best)), best] = -np.inf
    return cells


def _balance(vectors: Floats, centres: Floats) -> Floats:
    """Vague texts make hubs of a few cells, and a cell's work is the square of its size."""
    scores, handicaps = vectors @ centres.T, np.zeros(len(centres), np.float32)
    step = 0.25 * float(scores[:100].std())
    for _ in range(8):
        blocks = slices(len(scores), CACHED_ROWS)
        cells = np.concatenate([_best_cells(scores[rows] - handicaps) for rows in blocks])
        sizes = np.bincount(cells.ravel(), minlength=len(centres))
        handicaps += step * np.log(np.maximum(sizes / (1.5 * sizes.mean()), 1))
    return handicaps
