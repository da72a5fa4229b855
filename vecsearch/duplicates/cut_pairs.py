"""Candidates that vectors can miss: a text that was cut off, and one that starts the same way."""

import numpy as np

from vecsearch.neighbors.join import Pairs
from vecsearch.runtime.arrays import Array, Ints, Mask, ranges

_MOST = 3  # for each query


class CutPairs:
    """It goes by rank: a row's place in the order of keeping."""

    def __init__(self, heads: Array, is_cut: Mask) -> None:
        """`heads` has a hash of each message's start, or 0."""
        ranks = np.flatnonzero(np.isin(heads, heads[is_cut & (heads != 0)], kind="sort"))
        self.ranks = ranks[np.argsort(heads[ranks], kind="stable")]
        self._heads, self._is_cut = heads[self.ranks], is_cut[self.ranks]

    def among(self, queries: Mask, bases: Mask) -> Pairs:
        """The masks go with `self.ranks`."""
        found = [
            self._earliest(queries & self._is_cut, bases),
            self._earliest(queries & ~self._is_cut, bases & self._is_cut),
        ]
        later, earlier = map(np.concatenate, zip(*found, strict=True))
        return Pairs(later, earlier, np.ones(len(later), np.float32))

    def _earliest(self, queries: Mask, bases: Mask) -> tuple[Ints, Ints]:
        own, theirs = np.flatnonzero(queries), np.flatnonzero(bases)
        first = self._heads[theirs].searchsorted(self._heads[own])
        counts = np.clip(theirs.searchsorted(own) - first, 0, _MOST)
        return self.ranks[own.repeat(counts)], self.ranks[theirs[ranges(first, counts)]]
