"""Finding a table's delimiter and header, and naming the cells of each row."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, repeat
from typing import NamedTuple

from vecsearch.batches import Places
from vecsearch.errors import InputError
from vecsearch.readers.delimited import ONE_COLUMN, CellRows
from vecsearch.readers.inputs import Input
from vecsearch.readers.options import ReadOptions, Records
from vecsearch.runtime.feedback import counted, excerpt

_DELIMITERS = ",;\t|"
_SAMPLE_ROWS = 60
_MOST_TITLE_ROWS = 12
_LONGEST_NAME = 40
FAMILIAR_NAMES = frozenset([
    "text", "id", "tweet", "question", "message", "sentence", "content", "body", "title",
    "comment", "review", "description", "label", "text_a", "text_b",
])  # fmt: skip
_COLUMN_IN_JSON = re.compile(r"""\{["']ImportId["'] ?:.*\}""")
_NAME = re.compile(r"(?![-+]?[\d.,/:-]+$)\S+(?: \S+){0,3}(?<![!?,])")


@lru_cache(maxsize=1024)
def simplified(name: object) -> str:
    """Column names match whatever their case and stray spaces."""
    return " ".join(str(name).split()).casefold()


def _filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


class _Header(NamedTuple):
    row: int
    is_named: bool  # it has a column that was asked for, or that is familiar


def find_header(rows: Sequence[Sequence[str]], options: ReadOptions) -> _Header | None:
    """The first row that names the columns, with only title-like rows above it."""
    widths = [_filled(row) for row in rows]
    tops = [i for i, width in enumerate(widths) if width][:_MOST_TITLE_ROWS]
    if not tops:
        return None
    names = {i: set(map(simplified, rows[i])) for i in tops}
    asked = set(map(simplified, options.text))
    for i in tops if asked else ():
        if asked <= names[i]:
            return _Header(i, True)

    for i in tops:
        if widths[i] > 1 and _survey_rows(rows[i : i + 3]):  # its names are whole questions
            return _Header(i, True)

    typical = Counter(filter(None, widths[::-1])).most_common(1)[0][0]  # ties go to later rows
    unfamiliar = None  # the first row that looks like a header, but has no name that we know
    for i in tops:
        cells = [cell for cell in rows[i] if cell.strip()]
        is_phrase = _is_phrase(cells, typical)
        if widths[i] >= min(typical, 2):
            has_text, are_names = "text" in names[i], all(map(_is_name, cells))
            is_familiar = names[i] & FAMILIAR_NAMES and (are_names or has_text or i == tops[0])
            # A lone cell only outranks an earlier header as the very word "text".
            if is_familiar and (unfamiliar is None or widths[i] > 1 or has_text):
                return _Header(i, True)
            if are_names and not is_phrase and unfamiliar is None:
                unfamiliar = _Header(i, False)
        is_as_full_as_data = typical > 1 and 3 * widths[i] >= 2 * typical
        is_set_apart = 0 in widths[i + 1 : i + 4]  # by a blank row soon after, as a title is
        if is_as_full_as_data and not is_phrase and not is_set_apart:
            break  # the table has begun
    return unfamiliar


def _is_name(cell: str) -> bool:
    return len(cell) <= _LONGEST_NAME and bool(_NAME.fullmatch(" ".join(cell.split())))


def _is_phrase(cells: list[str], typical_width: int) -> bool:
    """Whether the cells are one sentence: cut at its commas, or alone in a table of one column."""
    is_cut = any(cell.startswith(" ") for cell in cells[1:])
    return is_cut or (typical_width == 1 and " " in cells[0].strip())


class Dialect(NamedTuple):
    delimiter: str
    spaced: bool
    is_evident: bool  # even without a name that says it is a table


def sniff(lines: Sequence[str], options: ReadOptions) -> Dialect:
    """The delimiter under which the first lines have a header and rows of its width."""
    sample = [line[:10_000] + "\n" for line in lines[:_SAMPLE_ROWS]]
    ranked = []
    for delimiter in (*_DELIMITERS, ONE_COLUMN):
        quoting = csv.QUOTE_NONE if delimiter == "\t" else csv.QUOTE_MINIMAL
        rows = _lenient_rows(sample, delimiter, quoting)
        header = find_header(rows, options) if options.header else None
        first = header.row if header else 0
        body = [row for row in rows[first:] if _filled(row)]
        if not body or (len(body[0]) < 2 and delimiter != ONE_COLUMN):
            continue
        agreement = sum(len(row) == len(body[0]) for row in body) / len(body)
        named = bool(header and header.is_named)
        is_table = delimiter != ONE_COLUMN and (agreement > 0.9 or (named and agreement > 0))
        plausible = is_table or (delimiter != ONE_COLUMN and header is not None and agreement > 0.5)
        spaced = len(body[0]) > 1 and named and all(cell[:1] == " " for cell in body[0][1:])
        evident = is_table and header is not None and (named or (len(body) > 2 and agreement == 1))
        rank = (
            named,
            -first if named else 0,
            plausible,
            header is not None,
            delimiter == ONE_COLUMN,
            agreement,
            len(body[0]),
        )
        ranked.append((rank, Dialect(delimiter, spaced, evident and first < 4)))
    return max(ranked, key=lambda item: item[0])[1] if ranked else Dialect(",", False, False)


def _lenient_rows(lines: list[str], delimiter: str, quoting: int) -> list[list[str]]:
    lines = [line.replace("\r", "") for line in lines]
    rows = csv.reader(lines, delimiter=delimiter, quoting=quoting)  # type: ignore[arg-type]
    try:
        return [[cell.strip('"') for cell in row] for row in rows]
    except csv.Error:
        return []


def named_records(
    blocks: Iterable[CellRows], source: Input, options: ReadOptions, unit: str
) -> Iterator[Records]:
    blocks = iter(blocks)
    cells: list[list[str]] = []
    numbers: list[int] = []
    for block in blocks:
        cells += block.cells
        numbers += block.numbers
        if len(cells) >= _SAMPLE_ROWS and any(map(_filled, cells)):
            break
    if not any(map(_filled, cells)):
        return
    prefix = f"{source.name}, {unit} "
    names, start = _columns(cells, numbers, source, options, prefix)
    table = _Table(names, options.keep_blank, prefix)
    for block in chain([CellRows(cells[start:], numbers[start:])], blocks):
        yield table.records(block)
    if table.blank:
        source.notice(f"skipped {counted(table.blank, 'blank row')}.")
    if table.short:
        source.notice(f"{counted(table.short, 'row')} had too few cells; the rest are empty.")


def _columns(
    cells: list[list[str]], numbers: list[int], source: Input, options: ReadOptions, prefix: str
) -> tuple[list[str], int]:
    """The header's cells, and the row where the data starts."""
    first = next(i for i, row in enumerate(cells) if _filled(row))
    sample = cells[first : first + _SAMPLE_ROWS]
    header = find_header(sample, options) if options.header else None
    if header:
        if titles := sum(1 for row in sample[: header.row] if _filled(row)):
            source.notice(f"skipped {counted(titles, 'title row')} above the header.")
        if len(sample[header.row]) == 1 and not header.is_named:
            source.notice(
                f"took {excerpt(cells[first + header.row][0])} for the header; "
                "if it is a text, use `header=False`."
            )
        if further := _further_header_rows(sample[header.row :]):
            source.notice(f"skipped {counted(further, 'further header row')}.")
        return sample[header.row], first + header.row + 1 + further
    if options.header and max(map(_filled, sample)) > 1:
        raise InputError(
            f"{prefix}{numbers[first]}: {excerpt(sample[0])} doesn't look like a header; name "
            'the column with `text=`, or use `header=False`, or `format="lines"` for whole lines.'
        )
    return [str(number + 1) for number in range(max(map(len, sample)))], 0


def _further_header_rows(rows: list[list[str]]) -> int:
    pairs = zip(rows[0], rows[1] if rows[1:] else [], strict=False)
    return _survey_rows(rows) or int(sum(_bare(a) == _bare(b) != "" for a, b in pairs) > 1)


def _survey_rows(rows: Sequence[Sequence[str]]) -> int:
    """Survey tools describe their columns again below the header: in words, and then in JSON."""
    for count, row in enumerate(rows[1:3], 1):
        if _filled(row) and all(map(_COLUMN_IN_JSON.fullmatch, filter(None, row))):
            return count
    second = rows[1] if rows[1:] else []
    return int(not "".join(second[:1]) and "open-ended response" in map(simplified, second))


def _bare(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


class _Table:
    def __init__(self, header: list[str], keep_blank: bool, prefix: str) -> None:
        self._names: list[str] = []
        seen: Counter[str] = Counter()
        for number, cell in enumerate(header, 1):
            name = wanted = cell.strip() or f"column {number}"
            while seen[name]:
                seen[wanted] += 1
                name = f"{wanted} ({seen[wanted]})"
            seen[name] += 1
            self._names.append(name)
        self._unnamed = [n for n, cell in zip(self._names, header, strict=True) if not cell.strip()]
        self._keep_blank = keep_blank
        self._prefix = prefix
        self.blank = self.short = 0

    def records(self, block: CellRows) -> Records:
        rows, numbers, names = block.cells, block.numbers, self._names
        if set(map(len, rows)) != {len(names)} or not all(map(str.strip, map("".join, rows))):
            kept = [(n, row) for n, row in zip(numbers, rows, strict=True) if not self._skips(row)]
            numbers, rows = [n for n, _ in kept], [self._fitted(*item) for item in kept]
        records = list(map(dict, map(zip, repeat(names), rows)))
        for name in self._unnamed:
            for record in records:
                if not record[name]:
                    del record[name]
        return Records(records, Places(self._prefix, numbers))

    def _skips(self, row: list[str]) -> bool:
        # In a one-column file, "" is how a program writes an empty text.
        is_row = _filled(row) or (row and (self._keep_blank or len(self._names) == 1 == len(row)))
        is_row = is_row and row != ["```"]  # the end of a table pasted from Markdown
        self.blank += not is_row
        return not is_row

    def _fitted(self, number: int, row: list[str]) -> list[str]:
        width = len(self._names)
        if _filled(row[width:]):
            raise InputError(
                f"{self._prefix}{number}: {len(row)} cells, but the table has "
                f"{counted(width, 'column')}; put quotes around a cell that holds the separator."
            )
        self.short += len(row) < width - len(self._unnamed)
        return row + [""] * (width - len(row))
