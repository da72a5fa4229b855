"""Rows of cells from CSV and TSV."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, chain, dropwhile, islice, pairwise
from typing import NamedTuple

from vecsearch.errors import InputError
from vecsearch.limits import ROW_CHARACTERS
from vecsearch.readers.decoding import Lines, too_long
from vecsearch.readers.inputs import Input

ONE_COLUMN = "\ud800"  # a delimiter that no decoded text has
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:[^"]|"")*+"(?=\t|\r?\n|\r?\Z)')


class CellRows(NamedTuple):
    cells: list[list[str]]
    numbers: Sequence[int]  # the line or row where each starts


def csv_rows(
    blocks: Iterable[Lines], source: Input, delimiter: str, spaced: bool = False
) -> Iterator[CellRows]:
    """`spaced` is for files typed with a space after each delimiter."""
    csv.field_size_limit(max(csv.field_size_limit(), ROW_CHARACTERS))
    name, escapes = source.name, _Escapes(source, delimiter)
    fed = characters = 0
    has_warned = False
    before: int | None = None  # lines before the first block

    def lines() -> Iterator[list[str]]:
        nonlocal fed, characters, before
        for block in blocks:
            before = block.first - 1 if before is None else before
            fed += len(block.lines)
            characters += sum(map(len, block.lines))
            if characters > 2 * ROW_CHARACTERS:
                raise csv.Error("field limit")
            yield [line + "\n" for line in escapes.made_plain(block.lines)]

    reader = csv.reader(
        chain.from_iterable(lines()),
        delimiter=delimiter,
        escapechar="\\",
        strict=True,
        skipinitialspace=spaced,
    )
    while True:
        done, characters = reader.line_num, 0
        rows: list[list[str]] = []
        try:
            rows.extend(islice(reader, 1))
            rows.extend(islice(reader, fed - reader.line_num))  # about the rest of this block
        except csv.Error as error:
            place = f"{name}, line {_starts((before or 0) + done + 1, rows)[-1]}"
            raise _explain(error, place, delimiter) from error
        if not rows:
            return
        first = (before or 0) + done + 1
        if reader.line_num - done == len(rows):
            yield CellRows(rows, range(first, first + len(rows)))
            continue
        starts = _starts(first, rows)
        for row, (start, end) in zip(rows, pairwise(starts), strict=True):
            if end - start > 1 and not has_warned and _swallows_rows(row, delimiter):
                has_warned = True
                source.notice(
                    f"a quote on line {start} runs on to line {end - 1}, over what look like rows "
                    "of their own; if they are, repair it."
                )
        yield CellRows(rows, starts[:-1])


class _Escapes:
    r"""Whether \" is a quote inside a cell. The first lines that show it either way decide."""

    def __init__(self, source: Input, delimiter: str) -> None:
        self._source = source
        self._are_used: bool | None = None
        ends = re.escape(delimiter) + r"\r\n"
        self._delimiter = delimiter
        self._escaped = re.compile(rf'\\"(?<!\\\\")[^"{ends}]')  # where no cell could end
        self._doubled = re.compile(rf'""(?<!\\"")(?:(?<=[^"{ends}]"")|[^"{ends}])')
        self._backslash = re.compile(rf'(\\["\\{re.escape(delimiter)}])|\\')

    def made_plain(self, lines: list[str]) -> list[str]:
        """For a reader that takes every backslash as an escape."""
        text = "\n".join(["", *lines, ""])
        if self._are_used is None and '"' in text:
            if self._doubled.search(text):
                self._are_used = False
            elif self._escaped.search(text) or ('\\""' in text and not self._are_standard(lines)):
                self._are_used = True
                self._source.notice('took \\" for a quote inside a cell.')
        if "\\" not in text:
            return lines
        if not self._are_used:
            return [line.replace("\\", "\\\\") for line in lines]
        return [self._backslash.sub(lambda found: found[1] or "\\\\", line) for line in lines]

    def _are_standard(self, lines: list[str]) -> bool:
        rows = csv.reader((line + "\n" for line in lines), delimiter=self._delimiter, strict=True)
        with suppress(csv.Error):
            return any(list(rows))
        return False


def _swallows_rows(row: list[str], delimiter: str) -> bool:
    """Whether each further line of a cell starts as the row does, with a word and a separator."""
    lines = [line for cell in row for line in cell.split("\n")[1:]]
    return len(row) > 1 and all(
        delimiter in line
        and len(first := line.partition(delimiter)[0].split()) == 1
        and (first[0].isdecimal() == row[0].isdecimal())
        and not line.partition(delimiter)[2].startswith(" ")
        and line.partition(delimiter)[2].strip()
        for line in lines
    )


def _starts(first: int, rows: list[list[str]]) -> list[int]:
    return list(accumulate((1 + "".join(row).count("\n") for row in rows), initial=first))


def _explain(error: csv.Error, place: str, delimiter: str) -> InputError:
    if "limit" in str(error):
        return too_long(place)
    if "new-line" in str(error):
        return InputError(f"{place}: a cell has a carriage return and needs quotes around it.")
    other = "tsv-unquoted" if delimiter == "\t" else "lines"
    return InputError(
        f'{place}: a quote is not closed, or not doubled ("") inside a quoted cell; '
        f'repair it, or if quotes are plain text here, use `format="{other}"`.'
    )


def tsv_rows(blocks: Iterable[Lines], source: Input, may_quote: bool) -> Iterator[CellRows]:
    """Many TSV files don't quote at all; the first block with a quote in it shows which kind."""
    blocks = iter(blocks)
    for block in blocks:
        if may_quote and any('"' in line for line in block.lines):
            ahead = list(islice(blocks, 1))
            blocks = chain(ahead, blocks)
            if _uses_quoting([block, *ahead]):
                yield from csv_rows(chain([block], blocks), source, "\t")
            else:
                if any(cell[:1] == '"' for line in block.lines for cell in line.split("\t")):
                    source.notice(
                        "quotes were read as text; if they enclose cells, "
                        'use `format="tsv-quoted"`.'
                    )
                yield from tsv_rows(chain([block], blocks), source, may_quote=False)
            return
        cells = [line.removesuffix("\r").split("\t") for line in block.lines]
        for row in (row for row in cells if len(row) == 1 and not row[0]):
            row.clear()
        yield CellRows(cells, range(block.first, block.first + len(cells)))


def _uses_quoting(blocks: list[Lines]) -> bool:
    """Whether a program that quotes could have written this, and had a reason to."""
    text = "\n".join(line for block in blocks for line in block.lines)
    quoted = [cell[1:-1] for cell in _QUOTED_CELL.findall(text)]
    bare, has_stray_quote, _ = _QUOTED_CELL.sub("", text).partition('"')
    judged = "\n".join(blocks[0].lines).count("\n")
    runs_past_sample = len(blocks) > 1 and bare.count("\n") > judged // 2 and bare[-1:] in "\t\n"
    if not quoted or (has_stray_quote and not runs_past_sample):
        return False
    if blocks[0].first == 1 and _QUOTED_CELL.match(text) and "\n" not in quoted[0]:
        return True  # even the header is quoted
    if any('""' in cell or "\r" in cell.replace("\r\n", "") for cell in quoted):
        return True
    if any("\n" in cell or "\t" in cell for cell in quoted):
        # A tweet may open a quote that a later one closes, so whole rows are never merged.
        lines = dropwhile(lambda line: "\t" not in line, filter(None, text.split("\n")))
        breaks_differ = "\r\n" in bare and any(re.search("(?<!\r)\n", cell) for cell in quoted)
        return breaks_differ or len({line.count("\t") for line in lines if line != "\r"}) > 1
    return "," not in bare and all("," in cell for cell in quoted)  # Excel quotes for commas too
