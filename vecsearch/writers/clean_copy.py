"""A copy of a source without some of its rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain, pairwise
from pathlib import Path
from shutil import copyfileobj
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from vecsearch.errors import InputError, UsageError
from vecsearch.readers import excel, parquet_files, sqlite_files
from vecsearch.readers.decoding import DecodedText, line_blocks
from vecsearch.readers.delimited import ONE_COLUMN
from vecsearch.readers.formats import ARTICLE_FORMATS, BINARY_FORMATS, TABLE_SUFFIXES, File
from vecsearch.readers.headers import simplified
from vecsearch.readers.inputs import format_suffix
from vecsearch.readers.json_cursor import JsonCursor
from vecsearch.readers.source import Source
from vecsearch.runtime.arrays import Mask
from vecsearch.runtime.scratch import Scratch
from vecsearch.tabular import flattened
from vecsearch.writers import tables
from vecsearch.writers.json_copy import JsonCopy
from vecsearch.writers.xml_copy import xml_without

_TABLES = ("csv", "tsv", "xlsx")
_CONVERSIONS = (*_TABLES, "json", "jsonl")

Copy = Callable[[Sequence[Any], Mask, Path], None]  # from the rows' labels and verdicts, to a file


def plan_copy(source: Source, target: Path) -> Copy:
    """How to write the kept documents: in the source's shape, unless the suffix names another.

    It reads only the start of each file, and refuses what can't be written.
    """
    files, suffix = source.files, format_suffix(target)
    for file in files:
        if not file.is_article and not file.format:
            next(Source.of_parts([file], file.options).records(), None)
    wanted = TABLE_SUFFIXES.get(suffix)
    formats = {"text" if file.is_article else _family(file) for file in files}
    if not formats or formats & set(ARTICLE_FORMATS) or source.options.split_for(is_article=False):
        kind, shape = _conversion(wanted, suffix), flattened if wanted in _TABLES else dict
        return lambda _, kept, to: _convert(
            lambda: _kept((shape(d.as_dict()) for d in source), kept), kind, to
        )
    if suffix == ".zip":
        return _plan_zip(source)
    own = formats.pop() if len(formats) == 1 and files == source.parts else None
    is_same_suffix = {file.source.suffix for file in files} == {suffix}
    is_named_otherwise = wanted and not is_same_suffix
    if (
        own
        and len(files) == 1
        and not (is_named_otherwise and (wanted != own or files[0].is_script))
    ):
        return _plan_file(files[0], suffix)
    is_wrapped = any(file.record_path or file.is_script for file in files)
    if own == "jsonl" and is_wrapped and not is_named_otherwise:
        return partial(_join_lines, files)
    if is_same_suffix and (is_wrapped or own not in (*_CONVERSIONS, "lines", None)):
        raise UsageError(
            f"Several such files can't be written as one {suffix}; give a folder as the output, "
            "for a copy of each, or convert them with the suffix .jsonl."
        )
    if own and not is_named_otherwise and own not in BINARY_FORMATS and own != "xml":
        wanted = own
    kind = "lines" if wanted == "lines" else _conversion(wanted, suffix)
    return lambda _, kept, to: _merge(source, kept, kind, to)


def _conversion(wanted: str | None, suffix: str) -> str:
    if suffix in (".xls", ".ods"):
        raise UsageError("Spreadsheets are written as .xlsx; give the output that suffix.")
    if (wanted and wanted not in _CONVERSIONS) or suffix in (".zip", ".js", ".pdf", ".docx"):
        raise UsageError(f"Only one {suffix} input can be written as {suffix}; use .csv or .jsonl.")
    return wanted or "jsonl"


def _plan_file(file: File, suffix: str) -> Copy:
    if file.format == "xlsx":
        _conversion("xlsx", suffix)
    if file.record_path and file.format not in ("json", "jsonl"):
        raise UsageError(
            f"The records of {file.source.name} lie inside its rows, where they can't be dropped; "
            "convert them with the suffix .jsonl or .csv."
        )
    return partial(_copy_table if file.format in BINARY_FORMATS else _copy_text, file)


def _plan_zip(source: Source) -> Copy:
    members = [file.source.member for file in source.files]
    if not members[0] or any(not m or m.archive is not members[0].archive for m in members):
        _conversion(None, ".zip")
    copies = {
        m.name: _plan_file(f, f.source.suffix)
        for m, f in zip(members, source.files, strict=True)
        if m
    }

    def copy(labels: Sequence[Any], kept: Mask, target: Path) -> None:
        assert members[0]
        archive = members[0].archive.file
        shares = dict(zip(copies, _by_file(source.files, labels, kept), strict=True))
        with Scratch(target.parent) as folder, ZipFile(target, "w", ZIP_DEFLATED) as out:
            for name in dict.fromkeys(archive.namelist()):
                if name in copies:
                    copies[name](*shares[name], draft := folder / Path(name).name)
                content = draft.open("rb") if name in copies else archive.open(name)
                with content, out.open(name, "w", force_zip64=True) as packed:
                    copyfileobj(content, packed)

    return copy


def _by_file(
    files: list[File], labels: Sequence[Any], kept: Mask
) -> Iterator[tuple[Sequence[Any], Mask]]:
    for start, stop in pairwise(accumulate((file.rows for file in files), initial=0)):
        yield labels[start:stop], kept[start:stop]


def _join_lines(files: list[File], labels: Sequence[Any], kept: Mask, target: Path) -> None:
    with tables.open_text(target) as out:
        for file, (_, own) in zip(files, _by_file(files, labels, kept), strict=True):
            with file.source.open() as content:
                blocks = line_blocks(
                    DecodedText(file.source, content, file.encoding), file.source.name
                )
                ended = ("\n".join([*block.lines, ""]) for block in blocks)
                JsonCopy(JsonCursor(ended, file.source.name), iter(own.tolist()), out).run(
                    file.record_path
                )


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
        for records in Source.of_parts([part], source.options).records():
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
    if kind in ("json", "jsonl"):
        with tables.open_text(target) as out:
            if kind == "json":
                return tables.write_json_array(out, map(tables.to_json, rows()))
            return tables.write_json_lines(out, rows())
    columns = list({key: None for row in rows() for key in row})
    if kind == "xlsx":
        cells = ([tables.as_sheet_cell(row.get(column)) for column in columns] for row in rows())
        return excel.write_sheet(target, "Sheet1", chain([columns] * header, cells))
    with tables.open_text(target) as out:
        delimiter = delimiter or ("\t" if kind == "tsv" else ",")
        return tables.write_csv(out, columns, rows(), delimiter, header)


def _copy_table(file: File, labels: Sequence[Any], kept: Mask, target: Path) -> None:
    source, dropped = file.source, {n for n, keep in zip(labels, kept, strict=True) if not keep}
    with source.open() as content:
        path = source.on_disk(content)
    if file.format == "parquet":
        parquet_files.copy_parquet(path, source.name, target, dropped)
    elif file.format == "sqlite":
        sqlite_files.copy_sqlite(path, source.name, file.options, target, dropped)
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
        name, verdicts = file.source.name, iter(kept.tolist())
        if file.format == "json" or file.record_path:
            JsonCopy(JsonCursor(text, name), verdicts, out).run(file.record_path)
        elif file.format == "xml":
            out.writelines(xml_without(text, name, verdicts))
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
