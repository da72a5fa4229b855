"""All the vectors of one revision, ready to search."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from vecsearch.encoding.encoder import Encoder
from vecsearch.index.document_vectors import DocumentVectors
from vecsearch.index.memo import Memo
from vecsearch.neighbors.top_k import Scope
from vecsearch.neighbors.vectors import FlatVectors, SearchableVectors, Selection
from vecsearch.runtime.arrays import Ints, Mask
from vecsearch.store.snapshot import Row


@dataclass(frozen=True)
class Part:
    """A segment, or the rows changed since the segments were made."""

    vectors: SearchableVectors
    positions: Ints
    live: Mask
    columns: Memo = field(default_factory=lambda: Memo(32))

    @cached_property
    def unfiltered(self) -> Scope:
        return self.scope(self.live)

    def scope(self, rows: Mask) -> Scope:
        return Scope(self.vectors, self.positions, Selection(rows & self.vectors.nonzero))


class PassingRows:
    """The documents of a revision that pass a filter."""

    def __init__(self, parts: list[Part], rows: list[Mask] | None) -> None:
        self._parts = parts
        self.is_all = rows is None
        self._rows = rows or [part.live for part in parts]

    @cached_property
    def scopes(self) -> list[Scope]:
        if self.is_all:
            return [part.unfiltered for part in self._parts]
        return [part.scope(rows) for part, rows in zip(self._parts, self._rows, strict=True)]

    @cached_property
    def positions(self) -> Ints:
        pairs = zip(self._parts, self._rows, strict=True)
        return np.sort(np.concatenate([np.empty(0, np.int64), *(p.positions[r] for p, r in pairs)]))

    @cached_property
    def by_position(self) -> Mask:
        mask = np.zeros(1 + max((part.positions[-1] for part in self._parts), default=0), bool)
        mask[self.positions] = True
        return mask


@dataclass(frozen=True)
class Revision:
    """Threads share it. Each reads it through a `RevisionReader` with a snapshot of its own."""

    number: int
    layout: str  # changes with the model or the segments
    encoder: Encoder
    vectors: DocumentVectors
    parts: list[Part]
    changed: Ints  # positions written or deleted since the segments were made
    loose: list[Row]  # the documents at those positions
    lasting: Memo  # shared by all revisions of the same layout
    own: Memo = field(default_factory=lambda: Memo(4096))
    filtered: Memo = field(default_factory=lambda: Memo(16))

    @property
    def is_exact(self) -> bool:
        return all(isinstance(part.vectors, FlatVectors) for part in self.parts)
