"""A filter as a tree."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date

type Where = Mapping[str, object]
"""A filter as callers write it, such as `{"year": {"$gte": 2020}}`."""

RANGES = ("$gt", "$gte", "$lt", "$lte")
OPERATORS = ("$eq", "$ne", *RANGES, "$in", "$nin", "$contains")


@dataclass(frozen=True)
class Typed:
    """A value from `key=value`, which doesn't say if it is a text, a number, a date or true."""

    text: str


Operand = str | int | float | bool | date | Typed | None


@dataclass(frozen=True)
class Condition:
    key: str
    operator: str
    operands: tuple[Operand, ...]

    def conditions(self) -> Iterator["Condition"]:
        yield self


@dataclass(frozen=True)
class Combination:
    any_of: bool
    parts: tuple["Filter", ...]

    def conditions(self) -> Iterator[Condition]:
        for part in self.parts:
            yield from part.conditions()


Filter = Condition | Combination
