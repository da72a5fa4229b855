"""A place in a stream of JSON text, from which to read one piece at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from vecsearch.errors import InputError, LimitError
from vecsearch.limits import NESTING, ROW_CHARACTERS
from vecsearch.readers.decoding import too_long

# As in `window.YTD.tweets.part0 = [`.
ASSIGNMENT = re.compile(
    r"\s*(?:(?:export )?(?:var |let |const )?[\w$][\w$.\[\]'\"-]{0,200}\s*=|export default)\s*"
    r"(?=\[\s*[\]{\"]|\{\s*\")"
)
_SPACE = re.compile(r"\s*")
# Python writes these, though JSON has no such numbers.
_CONSTANTS = {"NaN": None, "Infinity": "inf", "-Infinity": "-inf"}
LENIENT = json.JSONDecoder(parse_constant=_CONSTANTS.get)


class Value(NamedTuple):
    line: int
    value: Any
    text: str


def too_deep(place: str) -> LimitError:
    return LimitError(f"{place}: the JSON is nested over {NESTING} deep.")


class JsonCursor:
    def __init__(self, blocks: Iterable[str], name: str) -> None:
        self._blocks = iter(blocks)
        self._name = name
        self._text = ""
        self._at = self._counted = 0
        self._line = 1
        self._more()
        found = ASSIGNMENT.match(self._text)
        self.assignment = found[0] if found else ""
        self._at = len(self.assignment)

    @property
    def place(self) -> str:
        return f"{self._name}, line {self._line_at(self._at)}"

    def space(self) -> str:
        """Go past the blanks ahead."""
        blanks = ""
        while True:
            start, self._at = self._at, _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            blanks += self._text[start : self._at]
            if len(blanks) > ROW_CHARACTERS:
                raise too_long(self.place)
            if self._at < len(self._text) or not self._more():
                return blanks

    def peek(self) -> str:
        """The next character that isn't blank; empty at the end."""
        self.space()
        return self._text[self._at : self._at + 1]

    def take(self, expected: str) -> str:
        """Go past one of these characters."""
        if not (character := self.peek()) or character not in expected:
            raise self.fault(f"{' or '.join(map(repr, expected))} is missing")
        self._at += 1
        return character

    def fault(self, cause: str) -> InputError:
        return InputError(f"{self.place}: not valid JSON ({cause}).")

    def inside(self, brackets: str) -> Iterator[None]:
        """Stops before each item of an array or an object, for the caller to read."""
        self.take(brackets[0])
        sign = self.take(brackets[1]) if self.peek() == brackets[1] else ","
        while sign == ",":
            self.space()
            yield
            sign = self.take("," + brackets[1])

    def value(self) -> Value:
        if (found := self.value_within(ROW_CHARACTERS)) is None:
            raise too_long(self.place)
        return found

    def value_within(self, most: int) -> Value | None:
        """None, and no step, if it proves longer than about that many characters."""
        while True:
            try:
                value, end = LENIENT.raw_decode(self._text, self._at)
                if end > len(self._text) - 3 and self._more():  # a number could go on
                    continue
            except RecursionError as error:
                raise too_deep(self.place) from error
            except ValueError as error:
                offset = getattr(error, "pos", self._at) - self._at
                cause = getattr(error, "msg", "a number is too long")
                at_end = self._at + offset > len(self._text) - 16 or "Unterminated" in cause
                if at_end and len(self._text) - self._at > most:
                    return None
                if not at_end or not self._more():
                    self._at += offset
                    raise self.fault(cause) from error
            else:
                start, self._at = self._at, end
                return Value(self._line_at(start), value, self._text[start:end])

    def _more(self) -> bool:
        """Read as much again as is held, so that a long item is parsed only a few times."""
        pieces, wanted = [self._text[self._at :]], max(1, len(self._text) - self._at)
        while wanted > 0 and (block := next(self._blocks, None)) is not None:
            pieces.append(block)
            wanted -= len(block)
        if len(pieces) > 1:
            self._line_at(self._at)
            self._text, self._at, self._counted = "".join(pieces), 0, 0
        return len(pieces) > 1

    def _line_at(self, at: int) -> int:
        self._line += self._text.count("\n", self._counted, at)
        self._counted = at
        return self._line
