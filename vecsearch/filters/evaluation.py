"""Which documents pass a filter, and what their owner should know about it.

Filters drive `delete`. So a cell that can't be compared never matches, and a cell with two
readings stops the filter.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import reduce
from typing import Any, Protocol

import numpy as np

from vecsearch.errors import FilterError
from vecsearch.filters.columns import Column, Scale, instant_meant
from vecsearch.filters.conditions import RANGES, Condition, Filter, Operand, Typed
from vecsearch.runtime.arrays import Ints, Mask
from vecsearch.runtime.feedback import excerpt
from vecsearch.text import dates
from vecsearch.text.numbers import as_number

_SUGGESTED_FROM = 100  # of the commonest values
_SUGGESTIONS = 5
_MOST_HINTS = 3  # for one filter, whose conditions can be a thousand
_FORMS = {"number": "numbers as 1234.5", "date": "dates as 2024-12-31"}


class Table(Protocol):
    """Some of an index's documents, as rows."""

    @property
    def live(self) -> Mask:
        """The rows that still stand."""

    def column(self, key: str) -> Column: ...

    def id_at(self, row: int) -> str: ...


@dataclass
class Outcome:
    rows: list[Mask] = field(default_factory=list)  # for each table
    unknown_keys: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    # Why it may match documents that it was meant to spare. Then it must not delete.
    hazard: str | None = None


def evaluate(where: Filter, tables: Sequence[Table]) -> Outcome:
    evaluation = _Evaluation(tables)
    masks = zip(evaluation.masks(where), tables, strict=True)
    evaluation.outcome.rows = [mask & table.live for mask, table in masks]
    return evaluation.outcome


class _Evaluation:
    def __init__(self, tables: Sequence[Table]) -> None:
        self._tables = tables
        self.outcome = Outcome()

    def masks(self, where: Filter) -> list[Mask]:
        if not isinstance(where, Condition):
            combine = np.logical_or if where.any_of else np.logical_and
            return reduce(lambda a, b: list(map(combine, a, b)), map(self.masks, where.parts))
        columns = [table.column(where.key) for table in self._tables]
        present = [column.present for column in columns]
        if not self._any(present):
            self.outcome.unknown_keys.append(where.key)
            return present
        if where.operator in RANGES:
            return self._range(where, columns)
        if where.operator == "$contains":
            return [column.containing(where.operands) for column in columns]
        return self._equality(where, columns)

    def _equality(self, condition: Condition, columns: list[Column]) -> list[Mask]:
        for instant in {*map(instant_meant, condition.operands)} - {None}:
            self._refuse(condition, columns, "date", lambda c: c.maybe_at(instant))  # type: ignore[arg-type]  # noqa: B023
        equal = [column.among(condition.operands) for column in columns]
        is_negated = condition.operator in ("$ne", "$nin")
        if not self._any(equal):
            self._suggest(condition, columns, is_negated)
        if is_negated:
            return [column.comparable & ~mask for column, mask in zip(columns, equal, strict=True)]
        return equal

    def _suggest(self, condition: Condition, columns: list[Column], is_negated: bool) -> None:
        from difflib import get_close_matches

        if not condition.operands or (len(self.outcome.notices) >= _MOST_HINTS and not is_negated):
            return
        standing = [(c, table.live) for c, table in zip(columns, self._tables, strict=True)]
        texts = list(map(_text_of, condition.operands[:_SUGGESTED_FROM]))
        for text in texts:
            if nearest := [v for column, live in standing for v in column.lookalikes(text, live)]:
                break
        else:
            if is_negated:
                return
            text = texts[0]
            values = [v for c, live in standing for v in c.samples(text, live, _SUGGESTED_FROM)]
            by_start = {value[:60].casefold(): value for value in values}
            close = get_close_matches(text[:60].casefold(), by_start, _SUGGESTIONS, cutoff=0.5)
            nearest = [by_start[start] for start in close] or values
        listed = ", ".join(map(excerpt, list(dict.fromkeys(nearest))[:_SUGGESTIONS]))
        notice = f"No {excerpt(condition.key)} is {excerpt(text)}"
        self.outcome.notices.append(
            notice + (f"; the nearest values: {listed}." if listed else ".")
        )
        if is_negated:
            self.outcome.hazard = (
                f"{notice}, so this would also delete those with {listed}; "
                "write the value as it is stored."
            )

    def _range(self, condition: Condition, columns: list[Column]) -> list[Mask]:
        scale, bound = self._bound(condition, columns)
        if scale != "text":
            is_date = scale == "date"
            self._refuse(
                condition,
                columns,
                scale,
                lambda c: c.ambiguous_dates if is_date else c.ambiguous_numbers,
            )
            if skipped := self._first(
                columns, lambda c: c.almost_dates if is_date else c.almost_numbers
            ):
                self.outcome.notices.append(
                    f"A range on {excerpt(condition.key)} skips cells that aren't {scale}s, "
                    f"such as {skipped}; write {_FORMS[scale]}."
                )
        above, inclusive = condition.operator.startswith("$g"), condition.operator.endswith("e")
        return [column.beyond(scale, bound, above, inclusive) for column in columns]

    def _bound(self, condition: Condition, columns: list[Column]) -> tuple[Scale, Any]:
        """What to compare cells as, and the operand on that scale."""
        [operand] = condition.operands
        if isinstance(operand, date):
            return "date", dates.instant_of(operand)
        if not isinstance(operand, str | Typed):
            return "number", operand
        text = _text_of(operand)
        number, instants = as_number(text), dates.readings(text)
        if isinstance(operand, Typed) and number is not None:
            return "number", number
        if len(instants) > 1:
            raise FilterError(f"The date {excerpt(text)} has two readings; write {_FORMS['date']}.")
        if instants and (number is None or self._is_mostly(columns, "date")):
            return "date", instants[0]
        # In the order of texts, every date comes before "yesterday", and 100 before "20k".
        scales: list[Scale] = ["date", "number"] if isinstance(operand, Typed) else ["date"]
        for scale in scales:
            if self._is_mostly(columns, scale):
                raise FilterError(
                    f"{excerpt(condition.key)} holds {scale}s, and {excerpt(text)} is not one; "
                    f"write {_FORMS[scale]}."
                )
        return "text", text

    def _is_mostly(self, columns: list[Column], scale: Scale) -> bool:
        readable = others = 0
        for column, table in zip(columns, self._tables, strict=True):
            own = column.readable_as(scale) & table.live
            if scale == "date":  # 2024 can be a year, but is no sign of dates
                own &= ~column.readable_as("number")
            readable += int(own.sum())
            others += int((column.readable_as("text") & table.live & ~own).sum())
        return readable > 0 and readable >= others

    def _refuse(
        self,
        condition: Condition,
        columns: list[Column],
        scale: Scale,
        rows: Callable[[Column], Ints],
    ) -> None:
        if cell := self._first(columns, rows):
            raise FilterError(
                f"A filter on {excerpt(condition.key)} can't compare {cell}, which has two "
                f"readings; update the document, and write {_FORMS[scale]}."
            )

    def _first(self, columns: list[Column], rows: Callable[[Column], Ints]) -> str | None:
        """The first of some rows that still stands, described for a message."""
        for column, table in zip(columns, self._tables, strict=True):
            doubtful = rows(column)
            for row in doubtful[table.live[doubtful]][:1].tolist():
                return f"{excerpt(column.cell_at(row))} (id {excerpt(table.id_at(row))})"
        return None

    def _any(self, masks: list[Mask]) -> bool:
        # The first row that passes is quickly found, and usually stands.
        return any(
            mask.any() and (table.live[mask.argmax()] or (mask & table.live).any())
            for mask, table in zip(masks, self._tables, strict=True)
        )


def _text_of(operand: Operand) -> str:
    if isinstance(operand, Typed):
        return operand.text
    return str(operand) if isinstance(operand, str | date) else json.dumps(operand)
