"""One file's format, and its records."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import PurePath

import msgspec

from vecsearch.batches import Places
from vecsearch.documents import Document
from vecsearch.errors import InputError
from vecsearch.readers import delimited, excel, frames, headers, json_files, pages, sqlite_files
from vecsearch.readers.decoding import DecodedText, Lines, line_blocks
from vecsearch.readers.inputs import STANDARD_INPUT, Input
from vecsearch.readers.options import ReadOptions, Records
from vecsearch.runtime.feedback import counted

PAGE_SUFFIXES = {
    ".md": "text", ".markdown": "text", ".rst": "text", ".html": "html", ".htm": "html",
}  # fmt: skip
TABLE_SUFFIXES = {
    ".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".json": "json", ".jsonl": "jsonl",
    ".ndjson": "jsonl", ".xlsx": "xlsx", ".xls": "xlsx", ".ods": "xlsx", ".parquet": "parquet",
    ".db": "sqlite", ".sqlite": "sqlite", ".sqlite3": "sqlite",
}  # fmt: skip
WHOLE_FORMATS = ("text", "html")
BINARY_FORMATS = ("xlsx", "parquet", "sqlite")
_MAGIC = {
    b"PK\3\4": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx", b"PAR1\x15": "parquet",
    b"SQLite format 3\0": "sqlite",
}  # fmt: skip
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\r?', re.IGNORECASE)
_JSON_START = re.compile(r'\s*(?:\[\s*(?:\{\s*"|"[^"\n]*"\s*[,\]])|\{\s*\n\s*")')


@dataclass
class File:
    """The last four fields are known once the file has been read."""

    source: Input
    options: ReadOptions
    page_id: str | None = None  # the id, if the file proves to be one document
    is_page: bool = False  # a folder's file that is one document, whatever it holds
    format: str | None = None
    encoding: str | None = None
    has_mark: bool = False
    delimiter: str | None = None

    @classmethod
    def named(cls, path: str, options: ReadOptions) -> "File":
        source = Input(path)
        kind = (
            options.format or PAGE_SUFFIXES.get(source.suffix) or TABLE_SUFFIXES.get(source.suffix)
        )
        may_be_whole = kind in WHOLE_FORMATS or (kind is None and options.split)
        has_id = may_be_whole and path != STANDARD_INPUT
        return cls(source, options, PurePath(path).name if has_id else None)

    def records(self) -> Iterator[Records]:
        source, options = self.source, self.options
        with source.open() as content:
            with source.reading():
                head = content.peek(16)  # type: ignore[attr-defined]
            sniffed = next((kind for magic, kind in _MAGIC.items() if head.startswith(magic)), None)
            named = PAGE_SUFFIXES.get(source.suffix) or TABLE_SUFFIXES.get(source.suffix)
            self.format = options.format or (None if self.is_page else sniffed) or named
            if self.format not in BINARY_FORMATS:
                text = DecodedText(source, content, options.encoding)
                yield from self._text_records(iter(text))
                self.encoding, self.has_mark = text.encoding, text.has_mark
                return
            path = source.on_disk(content)
        if self.format == "xlsx":
            rows = excel.sheet_rows(path, source, options.table)
            yield from headers.named_records(rows, source, options, "row")
        elif self.format == "parquet":
            yield from frames.parquet_records(path, source.name)
        else:
            yield from sqlite_files.sqlite_records(path, source.name, options)

    def _text_records(self, blocks: Iterator[str]) -> Iterator[Records]:
        name = self.source.name
        head = next(blocks, "")
        blocks = chain([head], blocks)
        self.format = self.format or self._guess(head)
        if self.format in WHOLE_FORMATS:
            text = pages.whole_text(blocks, name, self.format == "html")
            yield Records([Document(text, self.page_id)], Places("", [name]))
        elif self.format == "json" or (self.format == "jsonl" and _JSON_START.match(head)):
            self.format = "json"
            yield from json_files.array_records(blocks, name)
        elif self.format == "jsonl":
            yield from json_files.line_records(line_blocks(blocks, name), name)
        elif self.format == "lines":
            yield from self._line_records(line_blocks(blocks, name))
        else:
            rows = self._rows(line_blocks(blocks, name), head)
            yield from headers.named_records(rows, self.source, self.options, "line")

    def _guess(self, head: str) -> str:
        """For standard input, .txt and unknown suffixes: plain lines, unless clearly not."""
        options = self.options
        if self.is_page:
            return "text"
        if _JSON_START.match(head):
            return "json"
        lines = _first_lines(head)
        first = next(filter(str.strip, lines), "").strip()
        if first.startswith("{") and (
            _is_json(first) or (len(lines) == 1 and first.startswith('{"'))
        ):
            return "jsonl"
        if options.text or options.id:
            return "csv"
        if options.header and headers.sniff(lines, options).is_evident:
            self.source.notice('read as a table with a header; `format="lines"` takes whole lines.')
            return "csv"
        return "text" if options.split else "lines"

    def _line_records(self, blocks: Iterator[Lines]) -> Iterator[Records]:
        if self.options.text or self.options.id:
            raise InputError(f"{self.source.name} is read as plain lines, which have no columns.")
        blank = 0
        for first, lines, _ in blocks:
            texts = [line.removesuffix("\r") for line in lines]
            places = Places(f"{self.source.name}, line ", range(first, first + len(texts)))
            if not self.options.keep_blank and not all(map(str.strip, texts)):
                rows = [row for row, text in enumerate(texts) if text.strip()]
                blank += len(texts) - len(rows)
                texts, places = [texts[row] for row in rows], places.take(rows)
            yield Records(texts, places)
        if blank:
            self.source.notice(f"skipped {counted(blank, 'blank line')}.")

    def _rows(self, blocks: Iterator[Lines], head: str) -> Iterator[delimited.CellRows]:
        lines = _first_lines(head)
        delimiter, spaced, is_evident = headers.sniff(lines, self.options)
        if hint := _EXCEL_HINT.fullmatch(lines[0]):
            block = next(blocks)
            blocks, delimiter = chain([Lines(2, block.lines[1:], block.end)], blocks), hint[1]
        elif self.format != "csv" and not (is_evident and "\t" not in head):
            delimiter = "\t"
        self.delimiter = delimiter
        if delimiter == "\t" and self.format != "tsv-quoted":
            return delimited.tsv_rows(blocks, self.source, self.format != "tsv-unquoted")
        return delimited.csv_rows(blocks, self.source.name, delimiter, spaced)


def _first_lines(head: str) -> list[str]:
    return head.lstrip("\r\n").split("\n" if "\n" in head else "\r", 100)[:100]


def _is_json(line: str) -> bool:
    try:
        msgspec.json.decode(line)
    except ValueError:
        return False
    except RecursionError:
        pass
    return True
