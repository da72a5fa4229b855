"""Values from JSON lines and from JSON arrays, streamed."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from vecsearch.batches import BATCH_CHARACTERS, BATCH_ROWS, Places
from vecsearch.errors import InputError, LimitError
from vecsearch.limits import NESTING, ROW_CHARACTERS
from vecsearch.readers.decoding import Lines, too_long
from vecsearch.readers.options import Records

_SPACE = re.compile(r"\s*")
_decode = msgspec.json.Decoder().decode
_scan = json.JSONDecoder().raw_decode


def _too_deep(place: str) -> LimitError:
    return LimitError(f"{place}: the JSON is nested over {NESTING} deep.")


def line_records(blocks: Iterable[Lines], name: str) -> Iterator[Records]:
    prefix = f"{name}, line "
    for first, lines, _ in blocks:
        numbers: Any = range(first, first + len(lines))
        if not all(map(str.strip, lines)):
            numbers = [n for n, line in zip(numbers, lines, strict=True) if line.strip()]
            lines = [lines[n - first] for n in numbers]
        values: list[Any] = []
        try:
            values.extend(map(_decode, lines))
        except RecursionError as error:
            raise _too_deep(f"{prefix}{numbers[len(values)]}") from error
        except ValueError as error:
            cause = str(error).removeprefix("JSON is malformed: ")
            if re.search(r"\\ud[89a-f]", lines[len(values)], re.IGNORECASE):
                cause += "; look for a lone surrogate"
            raise InputError(
                f"{prefix}{numbers[len(values)]}: not valid JSON ({cause})."
            ) from error
        yield Records(values, Places(prefix, numbers))


class Items:
    """Each item of a top-level array, or each value in a row of them, with its own text."""

    def __init__(self, blocks: Iterable[str], name: str) -> None:
        self._blocks = iter(blocks)
        self._name = name
        self._text = ""
        self._at = self._counted = 0
        self._line = 1

    def __iter__(self) -> Iterator[tuple[int, Any, str]]:
        if self._peek() != "[":
            while self._peek():
                line, value, text = self._value()
                if wrapped := None if self._peek() else _wrapped_items(value):
                    yield from ((line, v, json.dumps(v, ensure_ascii=False)) for v in wrapped)
                else:
                    yield line, value, text
            return
        self._at += 1
        separator = self._take() if self._peek() == "]" else ","
        while separator == ",":
            self._peek()
            yield self._value()
            separator = self._take()
        if separator != "]" or self._peek():
            fault = (
                "a comma or the array's end is missing"
                if separator != "]"
                else "text follows the array"
            )
            raise InputError(f"{self._place(self._at)}: not valid JSON ({fault}).")

    def _more(self) -> bool:
        """Read as much again as is held, so that a long item is parsed only a few times."""
        self._line_at(self._at)
        pieces, wanted = [self._text[self._at :]], max(1, len(self._text) - self._at)
        while wanted > 0 and (block := next(self._blocks, None)) is not None:
            pieces.append(block)
            wanted -= len(block)
        self._text, self._at, self._counted = "".join(pieces), 0, 0
        return len(pieces) > 1

    def _peek(self) -> str:
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._more():
                return self._text[self._at : self._at + 1]

    def _take(self) -> str:
        character = self._peek()
        self._at += len(character)
        return character

    def _line_at(self, at: int) -> int:
        self._line += self._text.count("\n", self._counted, at)
        self._counted = at
        return self._line

    def _place(self, at: int) -> str:
        return f"{self._name}, line {self._line_at(at)}"

    def _value(self) -> tuple[int, Any, str]:
        while True:
            try:
                value, end = _scan(self._text, self._at)
            except RecursionError as error:
                raise _too_deep(self._place(self._at)) from error
            except ValueError as error:
                offset = getattr(error, "pos", self._at) - self._at
                cause = getattr(error, "msg", "a number is too long")
                at_end = self._at + offset > len(self._text) - 16 or "Unterminated" in cause
                if len(self._text) - self._at > ROW_CHARACTERS:
                    raise too_long(self._place(self._at)) from error
                if not at_end or not self._more():
                    place = self._place(self._at + offset)
                    raise InputError(f"{place}: not valid JSON ({cause}).") from error
            else:
                start, self._at = self._at, end
                return self._line_at(start), value, self._text[start:end]


def _wrapped_items(value: Any) -> list[Any] | None:
    """The rows of {"data": [...]}, as web services give them."""
    if not isinstance(value, dict) or any(key.strip().lower() == "text" for key in value):
        return None
    lists = [v for v in value.values() if isinstance(v, list) and v]
    return (
        lists[0] if len(lists) == 1 and (len(value) == 1 or isinstance(lists[0][0], dict)) else None
    )


def array_records(blocks: Iterable[str], name: str) -> Iterator[Records]:
    values: list[Any] = []
    labels: list[str] = []
    size = 0
    for number, (line, value, text) in enumerate(Items(blocks, name), 1):
        values.append(value)
        labels.append(f"{line} (item {number})")
        size += len(text)
        if len(values) == BATCH_ROWS or size > BATCH_CHARACTERS:
            yield Records(values, Places(f"{name}, line ", labels))
            values, labels, size = [], [], 0
    yield Records(values, Places(f"{name}, line ", labels))
