"""Which rows of a segment have the same value for a key, so that a filter reads one of each.

The values themselves stay in the database alone, where a delete wipes them.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import count
from typing import Any

import msgspec
import numpy as np
from xxhash import xxh3_64_hexdigest

from vecsearch.documents import Metadata
from vecsearch.filters.columns import MISSING, values_of
from vecsearch.runtime.arrays import Array, Growing

_MOST_KEYS = 32  # the first to appear
_MOST_VALUES = 1 << 16  # with more, reading one row of each saves little


def name_of(key: str) -> str:
    """The name of a key's array."""
    return "groups " + xxh3_64_hexdigest(key.encode(errors="replace"))


class GroupsBuilder:
    def __init__(self) -> None:
        self._rows = 0
        self._keys: dict[str, _Key | None] = {}

    def add(self, rows: Sequence[Metadata]) -> None:
        if len(self._keys) < _MOST_KEYS and (new := set().union(*rows) - self._keys.keys()):
            in_order = dict.fromkeys(key for row in rows for key in row if key in new)
            for key in list(in_order)[: _MOST_KEYS - len(self._keys)]:
                # One with a dot could also be a path, in rows that have gone by.
                self._keys[key] = None if "." in key and self._rows else _Key(self._rows)
        for key, own in self._keys.items():
            if own and not own.add(values_of(rows, key)):
                self._keys[key] = None
        self._rows += len(rows)

    def result(self) -> dict[str, Array]:
        return {name_of(key): own.result() for key, own in self._keys.items() if own}


class _Key:
    def __init__(self, earlier_rows: int) -> None:
        self._code_of: dict[Hashable, int] = defaultdict(count(1).__next__, {MISSING: 0})
        self._codes = Growing(np.uint16)
        self._codes.extend(np.zeros(earlier_rows, np.uint16))

    def add(self, cells: list[Any]) -> bool:
        """False once it has too many values."""
        if not set(map(type, cells)) <= {str, int, object, type(None)}:
            cells = [msgspec.json.encode(c) if type(c) in _AS_JSON else c for c in cells]
        self._codes.extend(np.fromiter(map(self._code_of.__getitem__, cells), int, len(cells)))
        return len(self._code_of) <= _MOST_VALUES

    def result(self) -> Array:
        return self._codes.values.astype(np.min_scalar_type(len(self._code_of) - 1))


_AS_JSON = (bool, float, list, dict)  # to Python, true is 1.0, and a list has no hash
