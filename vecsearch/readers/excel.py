"""Spreadsheets, read as the cells that their CSV export would have."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from vecsearch.batches import BATCH_ROWS
from vecsearch.errors import InputError, LimitError, VecsearchError
from vecsearch.readers.delimited import CellRows
from vecsearch.readers.headers import simplified
from vecsearch.readers.inputs import Input
from vecsearch.runtime.extras import require
from vecsearch.runtime.feedback import excerpt

# A sheet is loaded whole, so a small file must not unpack to more than memory holds.
MOST_UNPACKED_BYTES = 2_000_000_000
MOST_CELLS = 100_000_000
_EXCEL_ROWS, _EXCEL_CELL = 1_048_576, 32_767
_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')
_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|\A\s(?=\s*\Z)|_(?=x[0-9A-Fa-f]{4}_)")


def sheet_values(path: Path, source: Input, wanted: str | None) -> tuple[str, Iterator[list[Any]]]:
    """A sheet's name, and its rows from row 1."""
    calamine = require("python_calamine", "excel", "Reading a spreadsheet")
    try:
        _check_size(path, source.name)
        with path.open("rb") as file:
            book = calamine.CalamineWorkbook.from_filelike(file)
        names = [
            n for n in book.sheet_names if wanted is None or simplified(n) == simplified(wanted)
        ]
        if wanted is None:
            visible = calamine.SheetVisibleEnum.Visible
            names = [s.name for s in book.sheets_metadata if s.visible == visible] or names
        if not names:
            listed = ", ".join(map(excerpt, book.sheet_names))
            raise InputError(f"{source.name} has no sheet {excerpt(wanted)}; it has {listed}.")
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        sheet = next((sheet for sheet in sheets if sheet.height), None)
    except VecsearchError:
        raise
    except (calamine.CalamineError, zipfile.BadZipFile, ValueError) as error:
        raise InputError(f"{source.name} is not a readable spreadsheet: {error}.") from error
    if sheet is None:
        return names[0], iter([])
    if len(names) > 1:
        source.notice(f"read the sheet {excerpt(sheet.name)}; choose another with `table=`.")
    return sheet.name, sheet.iter_rows()


def _check_size(path: Path, name: str) -> None:
    if not zipfile.is_zipfile(path):
        return  # the old .xls format isn't compressed
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
            raise LimitError(f"{name} unpacks to over {MOST_UNPACKED_BYTES:,} bytes; use CSV.")
        for member in archive.namelist():
            with archive.open(member) as file:
                extent = _EXTENT.search(file.read(4096))
            if extent:
                width = sum((c - 64) * 26**i for i, c in enumerate(reversed(extent[1])))
                if width * int(extent[2]) > MOST_CELLS:
                    raise LimitError(f"{name} has a sheet of over {MOST_CELLS:,} cells; use CSV.")


def sheet_rows(path: Path, source: Input, wanted: str | None) -> Iterator[CellRows]:
    values, number = sheet_values(path, source, wanted)[1], 1
    while block := list(islice(values, BATCH_ROWS)):
        cells = [[v if isinstance(v, str) else _as_shown(v) for v in row] for row in block]
        yield CellRows(
            [row if any(row) or len(row) > 1 else [] for row in cells],
            range(number, number + len(block)),
        )
        number += len(block)


def _as_shown(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15G}"  # Excel keeps fifteen digits
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return value.isoformat() if isinstance(value, date | time) else str(value)


def write_sheet(path: Path, title: str, rows: Iterable[Sequence[Any]]) -> None:
    openpyxl = require("openpyxl", "excel", "Writing a spreadsheet")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet(title)

    def cell(value: Any) -> Any:
        if not isinstance(value, str) or not value:
            return None if value == "" else value
        escaped = _ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
        if len(escaped) > _EXCEL_CELL:
            raise LimitError(
                f"Excel can't hold a cell of over {_EXCEL_CELL:,} characters; use CSV."
            )
        text = openpyxl.cell.WriteOnlyCell(sheet, escaped)
        text.data_type = "s"  # never a formula
        return text

    try:
        for number, row in enumerate(rows, 1):
            if number > _EXCEL_ROWS:
                raise LimitError(f"Excel can't hold over {_EXCEL_ROWS:,} rows; use CSV.")
            sheet.append([cell(value) for value in row])
    finally:
        book.save(path)  # also closes the sheet's scratch file
