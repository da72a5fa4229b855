"""Results as CSV or JSON, in which a user's text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, time
from decimal import Decimal
from pathlib import Path
from typing import IO, Any
from uuid import UUID

import msgspec

from vecsearch.runtime.compression import compressing
from vecsearch.runtime.safe_files import StrPath, replacing

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?")
# JSON escapes the C0 controls itself, but a terminal also obeys these.
_OTHER_CONTROLS = re.compile("[\x7f-\x9f]")
_encode = msgspec.json.Encoder(enc_hook=str).encode


def to_json(value: Any) -> str:
    return _OTHER_CONTROLS.sub(lambda c: f"\\u{ord(c[0]):04x}", _encode(value).decode())


def write_json_lines(out: IO[str], rows: Iterable[Any]) -> None:
    out.writelines(to_json(row) + "\n" for row in rows)


def write_json_array(out: IO[str], items: Iterable[str]) -> None:
    """One item a line, from their JSON texts."""
    opening = "[\n"
    for item in items:
        out.write(opening + item)
        opening = ",\n"
    out.write("[]\n" if opening == "[\n" else "\n]\n")


def as_cell(value: Any) -> Any:
    """A scalar as it is, and anything else as JSON."""
    if isinstance(value, bytes | UUID):
        return to_json(value)[1:-1]
    return to_json(value) if isinstance(value, bool | list | tuple | dict) else value


def as_sheet_cell(value: Any) -> Any:
    """Text, where a spreadsheet would lose digits or the zone."""
    if isinstance(value, datetime | time) and value.tzinfo:
        return value.isoformat()
    is_long = isinstance(value, int | Decimal) and len(Decimal(value).as_tuple().digits) > 15
    return str(value) if is_long else as_cell(value)


class _Verbatim(str):
    __slots__ = ()


def verbatim(cell: Any) -> Any:
    """Marks a cell that goes back into the kind of file it came from, and so stays as it was."""
    return _Verbatim(cell) if isinstance(cell, str) and _FORMULA.match(cell) else cell


def spreadsheet_safe(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running a text as a formula."""
    if isinstance(value, _Verbatim):
        return value
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return "'" + value
    return as_cell(value)


def write_csv(
    out: IO[str],
    columns: Sequence[str],
    rows: Iterable[dict[str, Any]],
    delimiter: str = ",",
    header: bool = True,
) -> None:
    writer = csv.writer(out, delimiter=delimiter)
    if header:
        writer.writerow(map(spreadsheet_safe, columns))
    writer.writerows([spreadsheet_safe(row.get(column)) for column in columns] for row in rows)


@contextmanager
def open_text(path: Path, encoding: str = "utf-8") -> Iterator[IO[str]]:
    """For writing, compressed if the name says so."""
    with (
        path.open("wb") as raw,
        compressing(raw, path.suffix) as content,
        io.TextIOWrapper(content, encoding, newline="") as out,
    ):
        yield out


@contextmanager
def text_output(path: StrPath) -> Iterator[IO[str]]:
    with replacing(path) as draft, open_text(draft) as out:
        yield out
