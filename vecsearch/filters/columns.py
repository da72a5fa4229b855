"""One metadata key across many documents, arranged so that any comparison is a few array steps.

A column outlives changes to its rows. So it refuses nothing and warns of nothing itself: it
says which rows are doubtful, and `evaluation` looks at those that still stand.
"""

import ast
import json
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from datetime import date
from functools import cached_property
from itertools import repeat
from typing import Any, Literal

import numpy as np

from vecsearch.filters.conditions import Operand, Typed
from vecsearch.runtime.arrays import Array, Ints, Mask
from vecsearch.text import dates
from vecsearch.text.numbers import as_number, essential_spelling, is_local_number

MISSING: Any = object()
Scale = Literal["number", "date", "text"]  # what a range compares cells as

_LIST, _OBJECT = ("list",), ("object",)  # stand-ins, as true and null are (True,) and (None,)
_TRUTHS = {"true": True, "false": False}
_EMPTY = ("", "n/a", "#n/a")


def values_of(documents: Iterable[dict[str, Any]], key: str) -> list[Any]:
    """Each document's value for a key, which may be a dotted path into nested objects."""
    if "." not in key:
        return list(map(dict.get, documents, repeat(key), repeat(MISSING)))
    return [_follow(document, key) for document in documents]


def _follow(value: Any, path: str) -> Any:
    if not isinstance(value, dict):
        return MISSING
    if path in value:
        return value[path]
    head, _, rest = path.partition(".")
    return _follow(value.get(head), rest) if rest else MISSING


def is_empty(cell: str) -> bool:
    return cell.strip().lower() in _EMPTY


class _Ranked:
    """The cells that one scale can read, in order, and each row's rank among them (or -1)."""

    def __init__(self, values: Sequence[Any], codes: Array) -> None:
        self.values = sorted(set(values) - {None})
        rank = dict(zip(self.values, range(len(self.values)), strict=True))
        dtype = np.min_scalar_type(-len(rank) - 2)  # narrow ranks compare several times faster
        self.by_code = np.array([rank.get(value, -1) for value in values], dtype)
        self.by_row = self.by_code.take(codes)

    def span(self, value: Any) -> tuple[int, int]:
        return bisect_left(self.values, value), bisect_right(self.values, value)

    def codes_of(self, values: Iterable[Any]) -> list[int]:
        ranks = [low for low, high in map(self.span, values) if high > low]
        return np.flatnonzero(np.isin(self.by_code, ranks)).tolist() if ranks else []


class Column:
    """Each distinct cell has a code, and is read as a number or a date only once."""

    def __init__(self, values: Sequence[Any], places: Array | None = None) -> None:
        """With `places`, row i has values[places[i]]."""
        cells, self._values, self._places = values, list[Any](), places
        if not set(map(type, values)) <= {str, int, float, object}:
            cells = list(map(_stand_in, values))
            self._values = list(values) if _LIST in cells else []
        self._cells = list(dict.fromkeys(cells))
        self._code_of = dict(zip(self._cells, range(len(self._cells)), strict=True))
        codes = np.fromiter(map(self._code_of.__getitem__, cells), np.int32, len(cells))
        codes = codes.astype(np.min_scalar_type(-len(self._cells)))
        self._codes = codes if places is None else codes.take(places)
        self._ranked: dict[Scale, _Ranked] = {}
        self.present: Mask = self._codes != self._code_of.get(MISSING, -1)

    def cell_at(self, row: int) -> Any:
        return self._cells[self._codes[row]]

    # Equality

    def among(self, operands: Sequence[Operand]) -> Mask:
        """The rows that equal one of the operands, or are a list with an item that does."""
        return self._having(self._equal_codes(operands)) | self._with_item(operands)

    def containing(self, operands: Sequence[Operand]) -> Mask:
        """Texts that have one of the operands inside, and lists that have one as an item."""
        parts = [
            o.text if isinstance(o, Typed) else o for o in operands if isinstance(o, str | Typed)
        ]
        inside = self._codes_where(lambda cell: any(part in cell for part in parts))
        return self._having(inside) | self._with_item(operands)

    @cached_property
    def comparable(self) -> Mask:
        """The rows that can be said to differ from a value: an object neither does nor doesn't."""
        mask = self.present & (self._codes != self._code_of.get(_OBJECT, -1))
        if self._items:
            items, owners = self._items
            mask[owners[~items.comparable]] = False
        return mask

    def _equal_codes(self, operands: Sequence[Operand]) -> list[int]:
        exact: list[Hashable] = []
        numbers, instants, codes = [], [], []
        for operand in operands:
            if isinstance(operand, Typed):
                codes += self._spelled_like(operand.text)
                exact += (
                    [operand.text, (None,)] if operand.text.lower() == "null" else [operand.text]
                )
                operand = _TRUTHS.get(operand.text.lower(), operand)
            if isinstance(operand, bool):
                codes += self._truths[operand]
            elif type(operand) in (int, float):
                numbers.append(operand)
            elif (instant := instant_meant(operand)) is not None:
                instants.append(instant)
            exact.append(_stand_in(operand))
        codes += [self._code_of[cell] for cell in exact if cell in self._code_of]
        codes += self._on("number").codes_of(numbers) if numbers else []
        return codes + (self._on("date").codes_of(instants) if instants else [])

    def _spelled_like(self, typed: str) -> list[int]:
        """The stored numbers that equal a typed one, and the cells that spell it the same way."""
        if (number := as_number(typed)) is None:
            return []
        spelling = essential_spelling(typed)
        is_code = spelling[:1] == "0" and spelling[1:2].isdecimal()
        return [
            code
            for code in self._on("number").codes_of([number])
            if (
                essential_spelling(cell) == spelling
                if isinstance(cell := self._cells[code], str)
                else not is_code
            )
        ]

    @cached_property
    def _truths(self) -> dict[bool, list[int]]:
        return {
            truth: self._codes_where(lambda cell: len(cell) < 9 and cell.strip().lower() == word)  # noqa: B023
            for word, truth in _TRUTHS.items()
        }

    def _with_item(self, operands: Sequence[Operand]) -> Mask:
        mask = np.zeros(len(self._codes), bool)
        if self._items:
            items, owners = self._items
            mask[owners[items.among(operands)]] = True
        return mask

    @cached_property
    def _items(self) -> "tuple[Column, Ints] | None":
        """The items of all lists as a column of their own, and the row that each is in."""
        written = self._codes_where(lambda cell: cell[:1] == "[" and cell[-1:] == "]")
        parsed = {code: _list_written(self._cells[code]) for code in written}
        rows = np.flatnonzero(self._having(written))
        listed = np.flatnonzero(self._codes == self._code_of.get(_LIST, -1))
        places = listed if self._places is None else self._places[listed]
        lists = {r: self._values[p] for r, p in zip(listed.tolist(), places.tolist(), strict=True)}
        lists |= {
            row: parsed[code]
            for row, code in zip(rows.tolist(), self._codes[rows].tolist(), strict=True)
        }
        items = [item for items in lists.values() for item in items]
        return (
            (Column(items), np.repeat(list(lists), list(map(len, lists.values()))))
            if items
            else None
        )

    # Ranges

    def beyond(self, scale: Scale, bound: Any, above: bool, inclusive: bool) -> Mask:
        ranked = self._on(scale)
        low, high = ranked.span(bound)
        if above:
            return ranked.by_row >= (low if inclusive else high)
        unsigned = ranked.by_row.view(f"u{ranked.by_row.itemsize}")  # -1 is then beyond them all
        return unsigned < (high if inclusive else low)

    def readable_as(self, scale: Scale) -> Mask:
        return self._on(scale).by_row >= 0

    def _on(self, scale: Scale) -> _Ranked:
        if scale not in self._ranked:
            values: list[Any]
            if scale == "number":
                values = list(map(as_number, self._cells))
            elif scale == "date":
                values = [found[0] if len(found) == 1 else None for found in self._date_readings]
            else:
                values = [
                    c if isinstance(c, str) and not is_empty(c) else None for c in self._cells
                ]
            self._ranked[scale] = _Ranked(values, self._codes)
        return self._ranked[scale]

    @cached_property
    def _date_readings(self) -> list[tuple[dates.Instant, ...]]:
        return [dates.readings(cell) if isinstance(cell, str) else () for cell in self._cells]

    # Doubts

    @cached_property
    def ambiguous_dates(self) -> Ints:
        """The rows of cells such as 04.03.25."""
        return self._rows_of([c for c, found in enumerate(self._date_readings) if len(found) > 1])

    def maybe_at(self, instant: dates.Instant) -> Ints:
        """The rows of ambiguous dates that could mean this instant."""
        readings = enumerate(self._date_readings if len(self.ambiguous_dates) else ())
        return self._rows_of([c for c, found in readings if len(found) > 1 and instant in found])

    @cached_property
    def ambiguous_numbers(self) -> Ints:
        """The rows of cells such as 1,234."""
        return self._rows_of([c for c in self._unread("number") if is_local_number(self._cells[c])])

    @cached_property
    def almost_numbers(self) -> Ints:
        """The rows of cells such as "12 kg"."""
        return self._rows_of(self._unread("number"))

    @cached_property
    def almost_dates(self) -> Ints:
        """The rows of cells such as 45352 or "3 März 2015"."""
        return self._rows_of(self._unread("date"))

    def _unread(self, scale: Scale) -> list[int]:
        """The cells that have a digit, and that the scale can't read."""
        return [
            code
            for code in np.flatnonzero(self._on(scale).by_code < 0).tolist()
            if isinstance(cell := self._cells[code], str | int | float)
            and any(map(str.isdecimal, str(cell)[:100]))
        ]

    def lookalikes(self, text: str, live: Mask) -> list[str]:
        """The standing values that differ from a text only in case, spaces or zeros."""
        return self._standing(self._codes_by_look.get(_look(text), []), live) + (
            self._items[0].lookalikes(text, live[self._items[1]]) if self._items else []
        )

    def samples(self, text: str, live: Mask, count: int) -> list[str]:
        """Standing values to suggest for a text: the commonest, and those that sort beside it."""
        texts = self._on("text")
        place = texts.span(text)[0]
        beside = [self._code_of[cell] for cell in texts.values[max(place - 5, 0) : place + 5]]
        own = self._standing([*self._commonest[:count].tolist(), *beside], live)
        return own + (
            self._items[0].samples(text, live[self._items[1]], count) if self._items else []
        )

    @cached_property
    def _commonest(self) -> Ints:
        return np.argsort(-np.bincount(self._codes), kind="stable")

    @cached_property
    def _codes_by_look(self) -> dict[Hashable, list[int]]:
        codes = defaultdict(list)
        for code, cell in enumerate(self._cells):
            codes[_look(cell)].append(code)
        return codes

    def _standing(self, codes: list[int], live: Mask) -> list[str]:
        standing = np.zeros(len(self._cells), bool)
        standing[self._codes[self._having(codes) & live]] = True
        cells = [self._cells[code] for code in codes if standing[code]]
        return [_shown(cell) for cell in cells if cell not in (MISSING, _LIST, _OBJECT)]

    def _codes_where(self, passes: Callable[[str], bool]) -> list[int]:
        return [c for c, cell in enumerate(self._cells) if isinstance(cell, str) and passes(cell)]

    def _having(self, codes: Sequence[int]) -> Mask:
        if len(set(codes)) <= 1:
            return self._codes == (codes[0] if codes else -1)
        wanted = np.zeros(len(self._cells), bool)
        wanted[list(codes)] = True
        return wanted[self._codes]

    def _rows_of(self, codes: Sequence[int]) -> Ints:
        return np.flatnonzero(self._having(codes))


def instant_meant(operand: Operand) -> dates.Instant | None:
    """The instant that an operand of `=` names. A typed 2024 or 2024-03 names none."""
    if isinstance(operand, date):
        return dates.instant_of(operand)
    if isinstance(operand, Typed) and len(operand.text) > 7 and as_number(operand.text) is None:
        found = dates.readings(operand.text)
        return found[0] if len(found) == 1 else None
    return None


def _stand_in(value: Any) -> Any:
    """Hashable, and true stays apart from 1."""
    if isinstance(value, list | dict):
        return _LIST if isinstance(value, list) else _OBJECT
    return (value,) if isinstance(value, bool) or value is None else value


def _shown(cell: Any) -> str:
    return cell if isinstance(cell, str) else json.dumps(cell[0] if type(cell) is tuple else cell)


def _look(cell: Any) -> Hashable:
    if (number := as_number(cell)) is not None:
        return number
    if cell in (MISSING, _LIST, _OBJECT):
        return None
    return " ".join(_shown(cell).split()).casefold()


def _list_written(cell: str) -> list[Any]:
    """The items of a list that went through a CSV file, as JSON or as pandas writes it."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if isinstance(items := parse(cell), list):
                return [i for i in items if isinstance(i, str | int | float | dict | None)]
    return []
