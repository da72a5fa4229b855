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
from vecsearch.runtime.arrays import Array, Floats, slices, unit

CELLS_PER_ROW = 4
SAMPLE_PER_CELL = 32


def cell_count(rows: int) -> int:
    """Assigning costs rows × cells, and joining rows² / cells."""
    return max(CELLS_PER_ROW, int(0.75 * math.sqrt(rows)))


@dataclass(frozen=True)
class Partition:
    directions: Floats  # the planes of the sketch, then the cells' centres

    @classmethod
    def train(cls, sample: Codes, cells: int) -> "Partition":
        vectors = unit(sample.decode())
        random = np.random.default_rng(0)
        with threads.serial_blas():
            first = vectors[random.choice(len(vectors), cells, replace=len(vectors) < cells)]
            centres, _ = kmeans.refine(vectors, first, rounds=6)
        dim = vectors.shape[1]
        # Planes at right angles to each other estimate an angle better than random ones.
        bases = [
            np.linalg.qr(random.normal(size=(dim, min(dim, SKETCH_BITS))))[0].T
            for _ in range(-(-SKETCH_BITS // dim))
        ]
        planes = np.concatenate(bases)[:SKETCH_BITS]
        # A code's length is at most 127 √dim, so no sum can pass 2**24.
        precision = 2**24 / (128 * math.sqrt(dim))
        return cls(np.rint(np.concatenate([planes, centres]) * precision).astype(np.float32))

    def place(self, codes: Codes) -> tuple[Array, Array]:
        """Each row's nearest cells, and its sketch as four 64-bit words."""
        cells = np.empty((len(codes), CELLS_PER_ROW), np.int32)
        sketches = np.empty((len(codes), SKETCH_BITS // 8), np.uint8)
        planes, centres = self.directions[:SKETCH_BITS].T, self.directions[SKETCH_BITS:].T

        def place_rows(rows: slice) -> None:
            values = codes.values[rows].astype(np.float32)
            sketches[rows] = np.packbits(values @ planes > 0, axis=1)
            scores = values @ centres
            for choice in range(CELLS_PER_ROW):
                cells[rows, choice] = best = scores.argmax(axis=1)
                scores[np.arange(len(best)), best] = -np.inf

        with threads.serial_blas():
            threads.each(place_rows, slices(len(codes), 2 * CACHED_ROWS))
        return cells, sketches.view(np.uint64)
