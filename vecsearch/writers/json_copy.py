"""A JSON file as it is written, without some of its records."""

from collections.abc import Iterator
from typing import IO

from vecsearch.errors import InputError
from vecsearch.readers.json_cursor import JsonCursor


class JsonCopy:
    """`kept` has a verdict for each record, in the order in which they are read."""

    def __init__(self, cursor: JsonCursor, kept: Iterator[bool], out: IO[str]) -> None:
        self._cursor, self._kept, self._write = cursor, kept, out.write

    def run(self, path: tuple[str, ...]) -> None:
        cursor, write = self._cursor, self._write
        write(cursor.assignment + cursor.space())
        while start := cursor.peek():
            if start == ";":
                write(cursor.take(";"))
            elif path or start == "[":
                self._value(path)
            elif not self._record(""):
                cursor.space()
            write(cursor.space())

    def _value(self, path: tuple[str, ...]) -> None:
        start = self._cursor.peek()
        if start == "[" or (start == "{" and path):
            self._container("[]" if start == "[" else "{}", path)
        elif start == "{":
            if not self._record(""):
                self._write("[]")
        else:
            self._write(self._cursor.value().text)

    def _container(self, brackets: str, path: tuple[str, ...]) -> None:
        cursor, write = self._cursor, self._write
        write(cursor.take(brackets[0]))
        comma, before, after = "", cursor.space(), ""
        sign = cursor.take(brackets[1]) if cursor.peek() == brackets[1] else ","
        while sign == ",":
            if not path:
                if self._record(comma + before):
                    comma = ","
            else:
                write(comma + before)
                comma = ","
                self._member(path) if brackets == "{}" else self._value(path)
            after, sign = cursor.space(), cursor.take("," + brackets[1])
            if sign == ",":
                spacing = cursor.space()
                before = spacing if comma else before
        write(after * bool(comma) + sign)

    def _member(self, path: tuple[str, ...]) -> None:
        cursor = self._cursor
        key = cursor.value()
        self._write(key.text + cursor.space() + cursor.take(":") + cursor.space())
        if key.value == path[0]:
            self._value(path[1:])
        else:
            self._verbatim()

    def _verbatim(self) -> None:
        """A value of any length."""
        if found := self._cursor.value_within(1_000_000 if self._cursor.peek() in "[{" else 10**9):
            self._write(found.text)
        else:
            self._value(("\ud800",))  # a key that no object has

    def _record(self, before: str) -> bool:
        text = self._cursor.value().text
        if (is_kept := next(self._kept, None)) is None:
            raise InputError("The input changed while it was being read; run this again.")
        if is_kept:
            self._write(before + text)
        return is_kept
