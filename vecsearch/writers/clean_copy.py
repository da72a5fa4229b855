"""A copy of a source without some of its rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from vecsearch.errors import InputError, UsageError
from vecsearch.readers import excel, frames, json_files, sqlite_files
from vecsearch.readers.decoding import DecodedText, line_blocks
from vecsearch.readers.delimited import ONE_COLUMN
from vecsearch.readers.formats import ARTICLE_FORMATS, BINARY_FORMATS, TABLE_SUFFIXES, File
from vecsearch.readers.headers import simplified
from vecsearch.readers.inputs import format_suffix
from vecsearch.readers.source import Source
from vecsearch.runtime.arrays import Mask
from vecsearch.writers import tables

_TABLES = ("csv", "tsv", "xlsx")
_CONVERSIONS = (*_TABLES, "json", "jsonl")


def copy_kept(source: Source, labels: Sequence[Any], kept: Mask, target: Path) -> None:
    """Write the kept documents, whose places in the source have these labels.

    The copy has the source's format, unless the target's suffix names another.
    """
    wanted = TABLE_SUFFIXES.get(format_suffix(target))
    formats = {_family(file) for file in source.files}
    if not formats or formats & set(ARTICLE_FORMATS) or source.options.split_for(is_article=False):
        shape = tables.flattened if wanted in _TABLES else dict
        return _convert(
            lambda: _kept((shape(d.as_dict()) for d in source), kept), wanted or "jsonl", target
        )
    own = formats.pop() if len(formats) == 1 and source.files == source.parts else None
    if wanted is None or {file.source.suffix for file in source.files} == {format_suffix(target)}:
        wanted = own if own and (len(source.files) == 1 or own not in BINARY_FORMATS) else wanted
    if wanted != own or own is None or len(source.files) > 1:
        return _merge(source, kept, wanted or "jsonl", target)
    [file] = source.files
    if own in BINARY_FORMATS:
        return _copy_table(
            file, {n for n, keep in zip(labels, kept, strict=True) if not keep}, target
        )
    return _copy_text(file, labels, kept, target)


def _family(file: File) -> str:
    return (file.format or "").partition("-")[0]


def _merge(source: Source, kept: Mask, kind: str, target: Path) -> None:
    """The rows of any inputs, in one file of one kind."""
    if kind == "lines":
        with tables.open_text(target) as out:
            return out.writelines(text + "\n" for text in _kept(source.texts(), kept))
    delimiters = {file.delimiter for file in source.files if _family(file) == kind} - {ONE_COLUMN}
    return _convert(
        lambda: _kept(_rows_of(source, kind), kept),
        kind,
        target,
        delimiter=delimiters.pop() if len(delimiters) == 1 else None,
        header=source.options.header,
    )


def _kept(rows: Iterable[Any], kept: Mask) -> Iterator[Any]:
    try:
        yield from (row for row, keep in zip(rows, kept.tolist(), strict=True) if keep)
    except ValueError as error:
        if isinstance(error, InputError):
            raise
        raise InputError("The input changed while it was being read; run this again.") from error


def _rows_of(source: Source, kind: str) -> Iterator[dict[str, Any]]:
    """In a table, columns that differ only in case or spacing between inputs become one."""
    names: dict[str, str] = {}
    for part in source.parts:
        is_same_kind = isinstance(part, File) and _family(part) == kind
        for records in Source([part], source.options).records():
            rows = [{"text": row} if isinstance(row, str) else row for row in records.values]
            if kind not in _TABLES:
                yield from rows
                continue
            keys = list({key: None for row in rows for key in row})
            shared = {key: names.setdefault(simplified(key), key) for key in keys}
            if len(set(shared.values())) < len(keys):  # this input tells them apart
                shared = {key: key for key in keys}
            cell = tables.verbatim if is_same_kind and kind != "xlsx" else lambda value: value
            yield from ({cell(shared[k]): cell(v) for k, v in row.items()} for row in rows)


def _convert(
    rows: Callable[[], Iterator[dict[str, Any]]],
    kind: str,
    target: Path,
    delimiter: str | None = None,
    header: bool = True,
) -> None:
    if kind not in _CONVERSIONS:
        raise UsageError(f"Only a {kind} input can be written as {kind}; use .csv or .jsonl.")
    if kind in ("json", "jsonl"):
        with tables.open_text(target) as out:
            if kind == "json":
                return tables.write_json_array(out, map(tables.to_json, rows()))
            return tables.write_json_lines(out, rows())
    columns = list({key: None for row in rows() for key in row})
    if kind == "xlsx":
        cells = ([tables.as_cell(row.get(column)) for column in columns] for row in rows())
        return excel.write_sheet(target, "Sheet1", chain([columns] * header, cells))
    with tables.open_text(target) as out:
        delimiter = delimiter or ("\t" if kind == "tsv" else ",")
        return tables.write_csv(out, columns, rows(), delimiter, header)


def _copy_table(file: File, dropped: set[int], target: Path) -> None:
    source = file.source
    with source.open() as content:
        path = source.on_disk(content)
    if file.format == "parquet":
        frames.copy_parquet(path, source.name, target, dropped)
    elif file.format == "sqlite":
        sqlite_files.copy_sqlite(path, source.name, file.options, target, dropped)
    elif format_suffix(target) in (".xls", ".ods"):
        raise UsageError("Spreadsheets are written as .xlsx; give the output that suffix.")
    else:
        title, rows = excel.sheet_values(path, source, file.options.table)
        excel.write_sheet(target, title, (r for n, r in enumerate(rows, 1) if n not in dropped))


def _copy_text(file: File, labels: Sequence[Any], kept: Mask, target: Path) -> None:
    """Rows are copied as they stand, with their quoting, line ends and encoding."""
    encoding = file.encoding or "utf-8"
    with file.source.open() as content, tables.open_text(target, encoding) as out:
        text = DecodedText(file.source, content, encoding)
        if file.has_mark:
            out.write("\ufeff")
        if file.format == "json":
            items = json_files.Items(text, file.source.name)
            tables.write_json_array(out, _kept((raw for _, _, raw in items), kept))
        else:
            _copy_lines(text, file.source.name, labels, kept, out)


def _copy_lines(
    text: DecodedText, name: str, starts: Sequence[int], kept: Mask, out: IO[str]
) -> None:
    """A line belongs to the last row that starts at or before it; the header to none."""
    row_starts, keeps = np.asarray(starts), np.append(True, kept)
    for first, lines, end in line_blocks(text, name):
        rows = row_starts.searchsorted(np.arange(first, first + len(lines)), "right")
        if chosen := [line for line, keep in zip(lines, keeps[rows].tolist(), strict=True) if keep]:
            out.write(end.join(chosen) + end)
