"""A keyword, with the documents that have it and what BM25 gives each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vecsearch.runtime.arrays import Array, Floats, Ints, locate

_SATURATION = 1.2  # k1
_LENGTH_EFFECT = 0.75  # b
_COMMON = 40  # a term is, if more than one document in this many has it


@dataclass(frozen=True)
class Lengths:
    by_position: Floats
    average: float

    def damping(self, positions: Ints) -> Floats:
        slope = _SATURATION * _LENGTH_EFFECT / self.average
        return self.by_position.take(positions) * slope + _SATURATION * (1 - _LENGTH_EFFECT)


@dataclass(frozen=True)
class Term:
    positions: Ints
    counts: Floats
    rarity: float
    lengths: Lengths

    @property
    def most(self) -> float:
        return self.rarity * (_SATURATION + 1)

    @cached_property
    def all_scores(self) -> Floats:
        return self.most * self.counts / (self.counts + self.lengths.damping(self.positions))

    @cached_property
    def _counts_by_position(self) -> Array:
        dense = np.zeros(len(self.lengths.by_position), np.min_scalar_type(int(self.counts.max())))
        dense[self.positions] = self.counts
        return dense

    def counts_at(self, positions: Ints) -> Array:
        if len(self.positions) * _COMMON > len(self.lengths.by_position):
            return self._counts_by_position.take(positions)  # quicker than a search this long
        places, found = locate(self.positions, positions)
        return self.counts.take(places) * found
