"""One file's format, and its records."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import PurePath

from vecsearch.batches import Places
from vecsearch.errors import InputError, LimitError, VecsearchError
from vecsearch.limits import TEXT_CHARACTERS
from vecsearch.readers import (
    archives,
    delimited,
    docx_files,
    excel,
    foreign_formats,
    headers,
    html_files,
    json_files,
    parquet_files,
    pdf_files,
    sqlite_files,
    text_files,
    xml_files,
)
from vecsearch.readers.articles import Article
from vecsearch.readers.decoding import DecodedText, Lines, line_blocks
from vecsearch.readers.inputs import STANDARD_INPUT, Input
from vecsearch.readers.json_cursor import ASSIGNMENT, LENIENT, JsonCursor
from vecsearch.readers.options import ReadOptions, Records
from vecsearch.runtime.feedback import counted

ARTICLE_SUFFIXES = {
    ".md": "markdown", ".markdown": "markdown", ".mdx": "markdown", ".rst": "text",
    ".html": "html", ".htm": "html", ".pdf": "pdf", ".docx": "docx",
}  # fmt: skip
TABLE_SUFFIXES = {
    ".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".json": "json", ".jsonl": "jsonl",
    ".ndjson": "jsonl", ".xlsx": "xlsx", ".xls": "xlsx", ".ods": "xlsx", ".parquet": "parquet",
    ".db": "sqlite", ".sqlite": "sqlite", ".sqlite3": "sqlite", ".xml": "xml",
}  # fmt: skip
ARTICLE_FORMATS = ("text", "markdown", "html", "pdf", "docx")
BINARY_FORMATS = ("xlsx", "parquet", "sqlite")
_MAGIC = {
    archives.MAGIC: "xlsx", b"\xd0\xcf\x11\xe0": "xlsx", b"PAR1\x15": "parquet",
    b"SQLite format 3\0": "sqlite", b"%PDF-": "pdf",
}  # fmt: skip
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\r?', re.IGNORECASE)
_HTML_START = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html[\s>])", re.IGNORECASE)
_XML_START = re.compile(r"\s*<(?:\?xml\s|!DOCTYPE\s|([\w:-]+)(?:\s[^<>]*)?>\s*\n\s*<\w)")
_JSON_START = re.compile(r'\s*(?:\[\s*(?:\{\s*"|"[^"\n]*"\s*[,\]])|\{\s*\n\s*")')


@dataclass
class File:
    source: Input
    options: ReadOptions
    article_id: str | None = None  # the id, if the file proves to be an article
    is_article: bool = False  # known by its name or its folder, whatever it holds
    folder: str | None = None  # in which it was found
    is_skipped: bool = False  # since an index has it already
    # These are known once it has been read.
    format: str | None = None
    encoding: str | None = None
    has_mark: bool = False
    delimiter: str | None = None
    record_path: tuple[str, ...] = ()  # to the lists that hold its records
    is_script: bool = False  # its JSON is assigned to a name
    rows: int = 0
    problem: VecsearchError | None = None  # why an article was left out

    @classmethod
    def named(cls, path: str, options: ReadOptions) -> "File":
        source = Input(path)
        kind = options.format or (ARTICLE_SUFFIXES | TABLE_SUFFIXES).get(source.suffix)
        is_article = kind in ARTICLE_FORMATS
        may_be_article = is_article or (kind is None and (options.split or options.passage_size))
        has_id = may_be_article and path != STANDARD_INPUT
        return cls(source, options, PurePath(path).name if has_id else None, is_article)

    def records(self) -> Iterator[Records]:
        source, options = self.source, self.options
        with source.open() as content:
            with source.reading():
                head = content.peek(512)  # type: ignore[attr-defined]
            self.format = options.format or self._evident_format(head)
            if self.format not in (*BINARY_FORMATS, "pdf", "docx"):
                foreign_formats.refuse_binary(source.name, head)
                text = DecodedText(
                    source, content, options.encoding or xml_files.declared_encoding(head)
                )
                yield from self._text_records(iter(text))
                self.encoding, self.has_mark = text.encoding, text.has_mark
                return
            path = source.on_disk(content)
        if self.format == "xlsx":  # or anything else that is packed as spreadsheets are
            kind = archives.kind_of_zip(path) or source.suffix
            if kind in foreign_formats.PACKED:
                raise foreign_formats.refusal(source.name, *foreign_formats.PACKED[kind])
            self.format = "docx" if kind == "docx" else "xlsx"
        if self.format == "pdf":
            yield self._records_of(pdf_files.pdf_article(path, source))
        elif self.format == "docx":
            yield self._records_of(docx_files.docx_article(path, source.name))
        elif self.format == "xlsx":
            rows = excel.sheet_rows(path, source, options.table)
            yield from headers.named_records(rows, source, options, "row")
        elif self.format == "parquet":
            yield from parquet_files.parquet_records(
                path, source.name, parquet_files.partition_of(source.path)
            )
        else:
            yield from sqlite_files.sqlite_records(path, source.name, options)

    def _evident_format(self, head: bytes) -> str | None:
        sniffed = next((kind for magic, kind in _MAGIC.items() if head.startswith(magic)), None)
        suffix = self.source.suffix
        if self.is_article and sniffed != "pdf":
            return ARTICLE_SUFFIXES.get(suffix, "text")
        return sniffed or TABLE_SUFFIXES.get(suffix)

    def _records_of(self, article: Article) -> Records:
        name, article.id = self.source.name, self.article_id
        if len(article.text) > TEXT_CHARACTERS and not self.options.split_for(is_article=True):
            raise LimitError(
                f'{name} is over {TEXT_CHARACTERS:,} characters long; use `split="passages"`.'
            )
        return Records([article], Places("", [name]))

    def _text_records(self, blocks: Iterator[str]) -> Iterator[Records]:
        name = self.source.name
        head = next(blocks, "")
        blocks = chain([head], blocks)
        self.format = self.format or self._guess(head)
        if self.format == "html":
            yield self._records_of(
                html_files.html_article(text_files.whole_text(blocks, name), name)
            )
        elif self.format in ARTICLE_FORMATS:
            text, is_markdown = text_files.whole_text(blocks, name), self.format == "markdown"
            yield self._records_of(text_files.text_article(text, self.source.suffix, is_markdown))
        elif self.format == "json" or (self.format == "jsonl" and _JSON_START.match(head)):
            self.format = "json"
            cursor = JsonCursor(blocks, name)
            self.is_script = bool(cursor.assignment)
            yield from json_files.file_records(cursor, name)
        elif self.format == "xml":
            yield from xml_files.xml_records(blocks, name)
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
        if _JSON_START.match(head) or ASSIGNMENT.match(head):
            return "json"
        if markup := _markup_format(head):
            return markup
        lines = _first_lines(head)
        first = next(filter(str.strip, lines), "").strip()
        if first.startswith("{") and (
            _is_json(first) or (len(lines) == 1 and first.startswith('{"'))
        ):
            return "jsonl"
        is_one_text = options.split or options.passage_size
        if not is_one_text:
            foreign_formats.refuse_structured(self.source.name, self.source.suffix, head)
        if options.text or options.id:
            return "csv"
        if options.header and headers.sniff(lines, options).is_evident:
            self.source.notice('read as a table with a header; `format="lines"` takes whole lines.')
            return "csv"
        return "text" if is_one_text else "lines"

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
        return delimited.csv_rows(blocks, self.source, delimiter, spaced)


def _markup_format(head: str) -> str | None:
    if _HTML_START.match(head):
        return "html"
    root = _XML_START.match(head)
    # In a file of HTML snippets, one a line, each line closes what it opens.
    return "xml" if root and (not root[1] or head.count(f"</{root[1]}>") < 2) else None


def _first_lines(head: str) -> list[str]:
    return head.lstrip("\r\n").split("\n" if "\n" in head else "\r", 100)[:100]


def _is_json(line: str) -> bool:
    try:
        LENIENT.decode(line)
    except ValueError:
        return False
    except RecursionError:
        pass
    return True
