"""All the segments of one revision, ready to search."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from vecsearch.encoding.encoder import Encoder
from vecsearch.index.document_vectors import DocumentVectors
from vecsearch.index.memo import Memo
from vecsearch.index.segment_files import Contents
from vecsearch.neighbors.top_k import Scope
from vecsearch.neighbors.vectors import FlatVectors, SearchableVectors, Selection
from vecsearch.runtime.arrays import Ints, Mask


@dataclass(frozen=True)
class Part:
    """A segment, or the rows changed since the segments were made."""

    contents: Contents
    positions: Ints
    live: Mask
    read: Memo = field(default_factory=lambda: Memo(1024))  # from its rows: columns, postings

    @property
    def vectors(self) -> SearchableVectors:
        return self.contents.vectors

    @cached_property
    def unfiltered(self) -> Scope:
        return self.scope(self.live)

    def scope(self, rows: Mask) -> Scope:
        return Scope(self.vectors, self.positions, Selection(rows & self.vectors.nonzero))


class PassingRows:
    """The documents of a revision that pass a filter."""

    def __init__(self, parts: list[Part], rows: list[Mask] | None) -> None:
        self._parts = parts
        self._is_all = rows is None
        self.masks = rows or [part.live for part in parts]

    @cached_property
    def scopes(self) -> list[Scope]:
        if self._is_all:
            return [part.unfiltered for part in self._parts]
        return [part.scope(rows) for part, rows in zip(self._parts, self.masks, strict=True)]

    @cached_property
    def positions(self) -> Ints:
        pairs = zip(self._parts, self.masks, strict=True)
        return np.sort(np.concatenate([np.empty(0, np.int64), *(p.positions[r] for p, r in pairs)]))


@dataclass(frozen=True)
class Revision:
    """Threads share it. Each reads it through a `RevisionReader` with a snapshot of its own."""

    number: int
    layout: str  # changes with the model or the segments
    encoder: Encoder
    vectors: DocumentVectors
    parts: list[Part]
    own: Memo = field(default_factory=lambda: Memo(64))
    filtered: Memo = field(default_factory=lambda: Memo(16))

    @property
    def is_exact(self) -> bool:
        return all(isinstance(part.vectors, FlatVectors) for part in self.parts)
