"""From Chroma's spelling of filters, or from typed ones, to conditions."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import numpy as np

from vecsearch import limits
from vecsearch.errors import FilterError
from vecsearch.filters.conditions import (
    OPERATORS,
    RANGES,
    Combination,
    Condition,
    Filter,
    Operand,
    Typed,
    Where,
)
from vecsearch.runtime.arrays import widened
from vecsearch.runtime.feedback import excerpt

_SIGNS = {
    "=": "$eq", "==": "$eq", "!=": "$ne", "~": "$contains",
    ">": "$gt", ">=": "$gte", "<": "$lt", "<=": "$lte",
}  # fmt: skip
_EXPRESSION = re.compile(r"(.+?)(!=|>=|<=|==|[=<>~])(.*)", re.DOTALL)


def parse_filter(where: Where) -> Filter:
    return _Parser().parse(where, depth=1)


class _Parser:
    def __init__(self) -> None:
        self._conditions = self._values = 0

    def parse(self, where: Any, depth: int) -> Filter:
        if depth > limits.NESTING:
            raise FilterError(f"The filter is nested over {limits.NESTING} deep.")
        if not isinstance(where, Mapping):
            raise FilterError(f'A filter looks like {{"key": "value"}}, not {excerpt(where)}.')
        if not where:
            raise FilterError("The filter is empty; give a condition, or leave the filter out.")
        parts: list[Filter] = []
        for key, value in where.items():
            if key in ("$and", "$or"):
                if not isinstance(value, list | tuple) or not value:
                    raise FilterError(f"{key} takes a list of one or more filters.")
                inner = tuple(self.parse(item, depth + 1) for item in value)
                parts.append(Combination(key == "$or", inner))
            elif not isinstance(key, str) or key.startswith("$"):
                raise FilterError(f"{excerpt(key)} is not a metadata key, $and or $or.")
            elif isinstance(value, Mapping) and not value:
                raise FilterError(f"The condition on {excerpt(key)} is empty.")
            else:
                tests = value if isinstance(value, Mapping) else {"$eq": value}
                parts += [self._condition(key, *test) for test in tests.items()]
        return parts[0] if len(parts) == 1 else Combination(False, tuple(parts))

    def _condition(self, key: str, operator: Any, operand: Any) -> Condition:
        if operator not in OPERATORS:
            raise FilterError(
                f"{excerpt(operator)} is not a filter operator; use {', '.join(OPERATORS)}."
            )
        is_list = isinstance(operand, list | tuple | set | frozenset | range | np.ndarray)
        if operator != "$contains" and is_list != (operator in ("$in", "$nin")):
            wanted = "one value; for several, use $in" if is_list else "a list"
            raise FilterError(f"{operator} on {excerpt(key)} takes {wanted}.")
        self._conditions += 1
        self._values += len(operand) if is_list else 1
        if self._conditions > limits.FILTER_CONDITIONS or self._values > limits.FILTER_VALUES:
            raise FilterError(
                f"A filter can have {limits.FILTER_CONDITIONS:,} conditions "
                f"and {limits.FILTER_VALUES:,} values at most."
            )
        operands = tuple(map(_scalar, operand if is_list else [operand]))
        if operator in RANGES and (operands[0] is None or isinstance(operands[0], bool)):
            raise FilterError(f"{operator} on {excerpt(key)} takes a number or a text, or a date.")
        return Condition(key, operator, operands)


def _scalar(value: Any) -> Operand:
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]")
    if isinstance(value, np.generic):
        value = widened(np.asarray(value)).item()
    if isinstance(value, date) and value != value:
        raise FilterError("A filter can't compare with a missing date.")
    if isinstance(value, float) and not math.isfinite(value):
        raise FilterError(f"A filter can't compare with {value}.")
    if value is not None and not isinstance(value, str | int | float | date | Typed):
        raise FilterError(f"A filter compares with numbers and texts, not {excerpt(value)}.")
    return value


def from_expressions(expressions: Sequence[str]) -> Where | None:
    """One filter from typed ones such as `year>=2010`, or JSON, that must all hold."""
    parts = [_from_expression(expression.strip()) for expression in expressions]
    return {"$and": parts} if len(parts) > 1 else parts[0] if parts else None


def _from_expression(expression: str) -> Where:
    if expression.startswith("{"):
        try:
            return json.loads(expression)
        except (ValueError, RecursionError) as error:
            raise FilterError(f"The filter is not valid JSON: {error}.") from error
    match = _EXPRESSION.fullmatch(expression)
    if not match or (match[2] == "=" and match[3].startswith((">", "<"))):
        raise FilterError(
            f"{excerpt(expression)} is not a filter; write key=value, key!=value, key>=10 or JSON."
        )
    key, operator, typed = match[1].strip(), _SIGNS[match[2]], match[3].strip()
    is_quoted = len(typed) > 1 and typed[0] == typed[-1] and typed[0] in "\"'"
    return {key: {operator: typed[1:-1] if is_quoted else Typed(typed)}}
