"""Values from JSON lines and from JSON files, streamed."""

from collections.abc import Generator, Iterable, Iterator
from itertools import islice
from typing import Any

import msgspec

from vecsearch.batches import BATCH_CHARACTERS, BATCH_ROWS, Places
from vecsearch.errors import InputError
from vecsearch.limits import NESTING, ROW_CHARACTERS
from vecsearch.readers.decoding import Lines, too_long
from vecsearch.readers.json_cursor import LENIENT, JsonCursor, too_deep
from vecsearch.readers.options import Records

_WHOLE_CHARACTERS = 1_000_000  # a longer object's lists are read a piece at a time
_PIECE_CHARACTERS = 200_000
_decode = msgspec.json.Decoder().decode

Sized = tuple[int, Any, int]  # a line, the value there, and its length


class Piece(dict[str, Any]):
    """An object that is too large to hold, with some of the items of one of its lists."""


def line_records(blocks: Iterable[Lines], name: str) -> Iterator[Records]:
    prefix = f"{name}, line "
    for first, lines, _ in _with_last_line(blocks):
        numbers: Any = range(first, first + len(lines))
        if not all(map(str.strip, lines)):
            numbers = [n for n, line in zip(numbers, lines, strict=True) if line.strip()]
            lines = [lines[n - first] for n in numbers]
        values: list[Any] = []
        rest = iter(lines)
        while len(values) < len(lines):
            try:
                values.extend(map(_decode, rest))
            except (ValueError, RecursionError):
                values.append(_leniently(lines[len(values)], f"{prefix}{numbers[len(values)]}"))
        yield Records(values, Places(prefix, numbers))


def _with_last_line(blocks: Iterable[Lines]) -> Iterator[Lines]:
    """Columns are chosen by the first block, which must not lack a last line that has no end."""
    blocks = iter(blocks)
    start = list(islice(blocks, 2))
    if start[1:] and not start[1].end:
        start = [start[0]._replace(lines=start[0].lines + start[1].lines)]
    yield from start
    yield from blocks


def _leniently(line: str, place: str) -> Any:
    try:
        return LENIENT.decode(line)
    except RecursionError as error:
        raise too_deep(place) from error
    except ValueError as error:
        raise InputError(f"{place}: not valid JSON ({getattr(error, 'msg', error)}).") from error


def file_records(cursor: JsonCursor, name: str) -> Iterator[Records]:
    """Each item of a top-level array, or each value in a row of them."""
    values: list[Any] = []
    labels: list[str] = []
    size, is_archive = 0, bool(cursor.assignment)  # which leaves out a deleted tweet's text
    for number, (line, value, length) in enumerate(_values(cursor), 1):
        values.append(value)
        labels.append(f"{line} (item {number})")
        size += length
        if len(values) == BATCH_ROWS or size > BATCH_CHARACTERS:
            yield Records(values, Places(f"{name}, line ", labels), is_archive)
            values, labels, size = [], [], 0
    yield Records(values, Places(f"{name}, line ", labels), is_archive)


def _values(cursor: JsonCursor) -> Iterator[Sized]:
    if cursor.peek() == "[":
        yield from _items(cursor)
    else:
        while (start := cursor.peek()) not in ("", ";"):
            found = cursor.value_within(_WHOLE_CHARACTERS) if start == "{" else cursor.value()
            if found:
                yield found.line, found.value, len(found.text)
            elif whole := (yield from _pieces(cursor, 0)):
                yield whole
    if cursor.assignment and cursor.peek() == ";":
        cursor.take(";")
    if cursor.peek():
        raise cursor.fault("text follows its end")


def _items(cursor: JsonCursor) -> Iterator[Sized]:
    for _ in cursor.inside("[]"):
        line, value, text = cursor.value()
        yield line, value, len(text)


def _pieces(cursor: JsonCursor, depth: int) -> Generator[Sized, None, Sized | None]:
    """A large object, in pieces with the fields that came before. If it has no long list, whole."""
    if depth > NESTING:
        raise too_deep(cursor.place)
    fields: dict[str, Any] = {}
    line = size = 0
    is_whole = True
    for _ in cursor.inside("{}"):
        line, key, _text = cursor.value()
        cursor.take(":")
        start = cursor.peek()
        found = cursor.value_within(_WHOLE_CHARACTERS) if start in "[{" else cursor.value()
        if found:
            fields[str(key)], size = found.value, size + len(_text) + len(found.text)
            if size > ROW_CHARACTERS:
                raise too_long(cursor.place)
            continue
        for at, value, length in _runs(cursor) if start == "[" else _inner(cursor, depth):
            is_whole = False
            yield at, Piece(fields | {key: value}), length + size
            fields = {name: held for name, held in fields.items() if not has_records(held)}
            size = 0
    if is_whole:
        return line, fields, size
    if any(map(has_records, fields.values())):
        yield line, Piece(fields), size
    return None


def _inner(cursor: JsonCursor, depth: int) -> Iterator[Sized]:
    if whole := (yield from _pieces(cursor, depth + 1)):
        yield whole


def _runs(cursor: JsonCursor) -> Iterator[Sized]:
    run, first, size = list[Any](), 0, 0
    for line, value, length in _items(cursor):
        first, size = first or line, size + length
        run.append(value)
        if size > _PIECE_CHARACTERS:
            yield first, run, size
            run, first, size = [], 0, 0
    yield first, run, size


def has_records(value: Any) -> bool:
    """Whether it is a list of objects, or holds one."""
    if isinstance(value, dict):
        return any(map(has_records, value.values()))
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)
