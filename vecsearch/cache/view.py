"""All the vectors of one revision, ready to search."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from vecsearch.embedding.encoder import Encoder
from vecsearch.errors import FilterError
from vecsearch.filters.columns import MISSING, Column, values_of
from vecsearch.filters.conditions import Filter
from vecsearch.filters.evaluation import Outcome, evaluate
from vecsearch.neighbors.top_k import Scope
from vecsearch.neighbors.vectors import FlatVectors, Selection, Vectors
from vecsearch.runtime import threads
from vecsearch.runtime.arrays import Ints, Mask
from vecsearch.runtime.feedback import excerpt, log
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


@dataclass(frozen=True)
class _Table:
    """A part as filters see it."""

    part: Part
    snapshot: Snapshot

    @property
    def live(self) -> Mask:
        return self.part.live

    def column(self, key: str) -> Column:
        return self.part.columns.get(key, self.snapshot.state.revision, lambda: self._read(key))

    def id_at(self, row: int) -> str:
        return self.snapshot.rows_at(self.part.positions[row : row + 1])[0][1]

    def _read(self, key: str) -> Column:
        values = []
        with threads.collector_paused():
            for block in self.snapshot.metadata_at(self.part.positions[self.live]):
                values += values_of(block, key)
        if len(values) == len(self.live):
            return Column(values)
        found = iter(values)
        return Column([next(found) if live else MISSING for live in self.live.tolist()])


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

    def matching(self, snapshot: Snapshot, where: Filter | None, deleting: bool = False) -> Matches:
        def find() -> tuple[Matches, Outcome]:
            if where is None or not self.parts:
                return Matches(self.parts, None), Outcome()
            outcome = evaluate(where, [_Table(part, snapshot) for part in self.parts])
            return Matches(self.parts, outcome.rows), outcome

        # repr() keeps true apart from 1.
        matches, outcome = self._filtered.get(repr(where), self.revision, find)
        if deleting and outcome.hazard:
            raise FilterError(outcome.hazard)
        for key in outcome.unknown_keys[:1]:
            keys = ", ".join(map(excerpt, self.metadata_keys(snapshot)[:30])) or "none"
            log.warning("No document has the key %s; the keys are: %s.", excerpt(key), keys)
        for notice in list(dict.fromkeys(outcome.notices))[:3]:
            log.warning("%s", notice)
        return matches

    @property
    def is_exact(self) -> bool:
        return all(isinstance(part.vectors, FlatVectors) for part in self.parts)

    def metadata_keys(self, snapshot: Snapshot) -> list[str]:
        def read() -> list[str]:
            blocks = snapshot.metadata_at(self.matching(snapshot, None).positions)
            return sorted({key for block in blocks for key in set().union(*block)})

        return self.own.get("metadata keys", self.revision, read)
