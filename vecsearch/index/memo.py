"""A small cache whose entries know their revision."""

from collections.abc import Callable, Hashable
from typing import Any


class Memo:
    """Things read from the database, for rows that haven't changed since.

    A row that has changed is masked in later revisions, so an entry serves those. It can't
    serve an earlier one, in which the row still stands with other content.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._entries: dict[Hashable, tuple[int, Any]] = {}

    def get[T](self, key: Hashable, revision: int, read: Callable[[], T]) -> T:
        entry = self._entries.pop(key, None)
        if entry is None or entry[0] > revision:
            entry = revision, read()
        self._entries[key] = entry  # last, as the most recently used
        if len(self._entries) > self._capacity:
            for oldest in list(self._entries)[: 1 + self._capacity // 8]:
                self._entries.pop(oldest, None)
        return entry[1]
