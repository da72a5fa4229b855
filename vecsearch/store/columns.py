"""One metadata key across many documents, arranged so that any comparison is a few array steps."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from vecsearch.errors import FilterError
from vecsearch.runtime.arrays import Array, Mask
from vecsearch.runtime.feedback import excerpt, log

MISSING: Any = object()
_NUMBER = re.compile(
    r"\s*[-+]?(?:([0-9]{1,300})|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)\s*"
)
_LOCAL_NUMBER = re.compile(
    r"[-+]?\d{1,3}(?:[,.\s']\d{3})+(?<!\.\d{3})(?:[.,]\d+)?|[-+]?[\d.]{1,20},\d+"
)
_HAS_DIGIT = re.compile(r"\D*\d.*", re.DOTALL)
_ISO_DATE = re.compile(r"\d{4}-\d\d.*")
_LOCAL_DATE = re.compile(
    r"(?:\d\d?([./-])\d\d?\1\d{4}|\d\d?/\d\d?/\d\d|\d{4}/\d\d?/\d\d?"
    r"|\d\d?[ -][A-Za-z]{3,9}[ -]\d{2,4}"
    r"|[A-Za-z]{3,9} \d\d?, \d{4})(?:,? \d\d?:.*)?"
)


def as_number(value: Any) -> int | float | None:
    """The number that a value is, or that a cell spells. Long integers stay exact."""
    if type(value) is int or type(value) is float:
        return value
    if not isinstance(value, str) or len(value) > 400 or not (match := _NUMBER.fullmatch(value)):
        return None
    number = int(value) if match[1] else float(value)
    return number if match[1] or math.isfinite(number) else None


def values_of(documents: Iterable[dict[str, Any]], key: str) -> list[Any]:
    """Each document's value for a key, which may be a dotted path into nested objects."""
    if "." not in key:
        return [document.get(key, MISSING) for document in documents]
    return [_follow(document, key) for document in documents]


def _follow(value: Any, path: str) -> Any:
    if not isinstance(value, dict):
        return MISSING
    if path in value:
        return value[path]
    head, _, rest = path.partition(".")
    return _follow(value.get(head), rest) if rest else MISSING


class _Sorted:
    """The distinct values of one type in order, and each row's rank among them (-1 if none)."""

    def __init__(self, values: Sequence[Any], codes: Array) -> None:
        self.values = sorted(set(values) - {None})
        rank = dict(zip(self.values, range(len(self.values)), strict=True))
        dtype = np.min_scalar_type(-len(rank) - 2)  # narrow ranks compare several times faster
        self.ranks = np.array([rank.get(value, -1) for value in values], dtype)[codes]

    def span(self, value: Any) -> tuple[int, int]:
        return bisect_left(self.values, value), bisect_right(self.values, value)

    def having(self, ranks: Sequence[int]) -> Mask:
        if len(ranks) == 1:
            return self.ranks == ranks[0]
        wanted = np.zeros(len(self.values) + 1, bool)
        wanted[list(ranks)] = True
        return wanted[self.ranks]


class Column:
    """Numbers compare with numbers and with texts that spell one; texts compare with texts."""

    def __init__(self, values: Sequence[Any]) -> None:
        self._lists: dict[int, list[Any]] = {}
        keys = values
        if not set(map(type, values)) <= {str, int, float, object}:
            self._lists = {row: v for row, v in enumerate(values) if isinstance(v, list)}
            keys = [_key(value) for value in values]
        self._distinct = list(dict.fromkeys(keys))
        self._code_of = dict(zip(self._distinct, range(len(self._distinct)), strict=True))
        self._codes = np.fromiter(map(self._code_of.__getitem__, keys), np.int32, len(keys))
        self.present: Mask = self._codes != self._code_of.get(MISSING, -1)

    @cached_property
    def _numbers(self) -> _Sorted:
        return _Sorted(list(map(as_number, self._distinct)), self._codes)

    @cached_property
    def _texts(self) -> _Sorted:
        return _Sorted([v if isinstance(v, str) else None for v in self._distinct], self._codes)

    @cached_property
    def _rows_by_item(self) -> dict[Any, list[int]]:
        rows = defaultdict(list)
        for row, items in self._lists.items():
            for item in items:
                rows[_key(item)].append(row)
        return rows

    def among(self, operands: Sequence[Any]) -> Mask:
        numbers = [value for value in operands if type(value) in (int, float)]
        others = [_key(value) for value in operands if type(value) not in (int, float)]
        codes = [self._code_of[value] for value in others if value in self._code_of]
        mask = np.isin(self._codes, codes)
        if numbers:
            spans = map(self._numbers.span, numbers)
            mask |= self._numbers.having([low for low, high in spans if high > low])
        return mask

    def beyond(self, bound: Any, above: bool, inclusive: bool) -> Mask:
        ordered = self._texts if isinstance(bound, str) else self._numbers
        self._refuse_other_spellings(bound)
        low, high = ordered.span(bound)
        if above:
            return ordered.ranks >= (low if inclusive else high)
        return (ordered.ranks >= 0) & (ordered.ranks < (high if inclusive else low))

    def _refuse_other_spellings(self, bound: Any) -> None:
        """1,234 and 01/02/2024 each have two readings, and would silently fall outside a range."""
        if not isinstance(bound, str) and self._local_number:
            raise FilterError(
                f"A range can't compare {self._local_number!r}, whose commas or spaces could mean "
                "decimals or thousands; store numbers as 1234.5."
            )
        if isinstance(bound, str) and (
            unordered := _first_match(_LOCAL_DATE, [bound]) or self._local_date
        ):
            raise FilterError(
                f"A range can't order the date {unordered!r}; write dates as 2024-12-31."
            )
        if not isinstance(bound, str) and self._number_with_more:
            log.warning(
                "A range skips cells that aren't numbers, such as %s.",
                excerpt(self._number_with_more),
            )
        if isinstance(bound, str) and _ISO_DATE.match(bound) and self._numbers.values:
            log.warning(
                "A range of dates meets the number %s; write dates as 2024-12-31.",
                self._numbers.values[0],
            )

    @cached_property
    def _number_with_more(self) -> str | None:
        return _first_match(
            _HAS_DIGIT, [v for v in self._distinct[:10_000] if as_number(v) is None]
        )

    @cached_property
    def _local_number(self) -> str | None:
        return _first_match(_LOCAL_NUMBER, self._distinct)

    @cached_property
    def _local_date(self) -> str | None:
        return _first_match(_LOCAL_DATE, self._distinct)

    def containing(self, operands: Sequence[Any]) -> Mask:
        """Lists that have one of the operands as an item, and texts that have one inside."""
        mask = np.zeros(len(self._codes), bool)
        for operand in operands:
            mask[self._rows_by_item.get(_key(operand), [])] = True
            if isinstance(operand, str):
                texts = self._texts.values
                mask |= self._texts.having([i for i, text in enumerate(texts) if operand in text])
        return mask


def _first_match(pattern: re.Pattern[str], values: list[Any]) -> str | None:
    return next((v for v in values[:10_000] if isinstance(v, str) and pattern.fullmatch(v)), None)


def _key(value: Any) -> Any:
    """A hashable stand-in that keeps true apart from 1. Lists and objects equal nothing."""
    if isinstance(value, list | dict):
        return ()
    return (value,) if isinstance(value, bool) or value is None else value
