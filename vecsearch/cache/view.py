"""All the vectors of one revision, ready to search."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from vecsearch.embedding.encoder import Encoder
from vecsearch.neighbors.top_k import Scope
from vecsearch.neighbors.vectors import FlatVectors, Selection, Vectors
from vecsearch.runtime.arrays import Ints, Mask
from vecsearch.runtime.feedback import excerpt, log
from vecsearch.store.columns import MISSING, Column, values_of
from vecsearch.store.filters import Filter
from vecsearch.store.snapshot import Snapshot

T = TypeVar("T")


class Memo:
    """Things read from the database, for rows that haven't changed since.

    A row that has changed is masked in later revisions, so an entry serves those. It can't
    serve an earlier one, in which the row still stands with other content.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._entries: dict[Hashable, tuple[int, Any]] = {}

    def get(self, key: Hashable, revision: int, read: Callable[[], T]) -> T:
        entry = self._entries.pop(key, None)
        if entry is None or entry[0] > revision:
            entry = revision, read()
        self._entries[key] = entry  # last, as the most recently used
        if len(self._entries) > self._capacity:
            for oldest in list(self._entries)[: 1 + self._capacity // 8]:
                self._entries.pop(oldest, None)
        return entry[1]

    def __contains__(self, key: Hashable) -> bool:
        return key in self._entries


@dataclass(frozen=True)
class Part:
    """A segment, or the rows changed since the segments were made."""

    vectors: Vectors
    positions: Ints
    live: Mask
    columns: Memo = field(default_factory=lambda: Memo(32))

    @cached_property
    def unfiltered(self) -> Scope:
        return self.scope(self.live)

    def scope(self, rows: Mask) -> Scope:
        return Scope(self.vectors, self.positions, Selection(rows & self.vectors.nonzero))

    def column(self, snapshot: Snapshot, key: str) -> Column:
        def read() -> Column:
            blocks = snapshot.metadata_at(self.positions[self.live])
            values = [value for block in blocks for value in values_of(block, key)]
            if len(values) == len(self.live):
                return Column(values)
            found = iter(values)
            return Column([next(found) if live else MISSING for live in self.live.tolist()])

        return self.columns.get(key, snapshot.state.revision, read)


class Matches:
    """The documents of a view that pass a filter."""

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
class View:
    revision: int
    layout: str
    encoder: Encoder
    parts: list[Part]
    changed: Ints  # positions written or deleted since the segments were made
    loose: dict[int, str]  # those of them that hold a document, with its text
    lasting: Memo  # shared by all views of the same segments
    own: Memo = field(default_factory=lambda: Memo(4096))
    _filtered: Memo = field(default_factory=lambda: Memo(16))

    def matching(self, snapshot: Snapshot, where: Filter | None) -> Matches:
        def evaluate() -> tuple[Matches, list[str]]:
            if where is None:
                return Matches(self.parts, None), []
            rows = [self._passing(snapshot, part, where) for part in self.parts]
            keys = dict.fromkeys(condition.key for condition in where.conditions())
            return Matches(self.parts, rows), [k for k in keys if not self._has_key(snapshot, k)]

        # repr() keeps true apart from 1.
        matches, unknown = self._filtered.get(repr(where), self.revision, evaluate)
        if unknown and self.parts:
            keys = ", ".join(map(excerpt, self.metadata_keys(snapshot)[:30])) or "none"
            log.warning("No document has the key %s; the keys are: %s.", excerpt(unknown[0]), keys)
        return matches

    @property
    def is_exact(self) -> bool:
        return all(isinstance(part.vectors, FlatVectors) for part in self.parts)

    def has_columns_for(self, where: Filter) -> bool:
        largest = max(self.parts, key=lambda part: len(part.live))
        return all(condition.key in largest.columns for condition in where.conditions())

    def metadata_keys(self, snapshot: Snapshot) -> list[str]:
        def read() -> list[str]:
            blocks = snapshot.metadata_at(self.matching(snapshot, None).positions)
            return sorted({key for block in blocks for key in set().union(*block)})

        return self.own.get("metadata keys", self.revision, read)

    def _passing(self, snapshot: Snapshot, part: Part, where: Filter) -> Mask:
        return where.mask(lambda key: part.column(snapshot, key)) & part.live

    def _has_key(self, snapshot: Snapshot, key: str) -> bool:
        return any((part.column(snapshot, key).present & part.live).any() for part in self.parts)
