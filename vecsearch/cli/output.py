"""Results on standard output: a table, JSON, JSON lines or CSV."""

import io
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

from vecsearch.runtime.feedback import printable

Record = dict[str, Any]

_LONGEST_CELL = 600  # characters, on a terminal
_NARROWEST_TEXT = 30


def show_rows(
    form: str | None,
    rows: Iterable[Record],
    table: Callable[[list[Record]], None] | None = None,
    columns: Sequence[str] = (),
) -> None:
    """`columns` are those that a CSV has even when there are no rows."""
    from vecsearch.tabular import flattened
    from vecsearch.writers import tables

    if form == "json":
        tables.write_json_array(sys.stdout, map(tables.to_json, rows))
    elif form == "nl":
        tables.write_json_lines(sys.stdout, rows)
    elif form == "csv":
        flat = list(map(flattened, rows))
        show_csv(list({key: None for row in [dict.fromkeys(columns), *flat] for key in row}), flat)
    else:
        (table or print_table)(list(rows))


def show_csv(columns: Sequence[str], rows: Iterable[Record]) -> None:
    from vecsearch.writers.tables import write_csv

    if not sys.stdout.isatty():
        write_csv(sys.stdout, columns, rows)
        return
    write_csv(text := io.StringIO(), columns, rows)
    sys.stdout.write(printable(text.getvalue().replace("\r\n", "\n")))


def show_one(form: str | None, result: Record, for_people: Callable[[], None]) -> None:
    from vecsearch.writers.tables import to_json

    if form in ("json", "nl"):
        click.echo(to_json(result))
    elif form == "csv":
        show_rows(form, [result])
    else:
        for_people()


def say(line: str = "", **style: Any) -> None:
    click.secho(printable(line), **style)


def print_table(rows: list[Record], full: bool = False) -> None:
    """Numbers line up on the right. On a terminal, the last column wraps to fit.

    rich's tables would add 0.09 s to a query's 0.2 s, and 0.2 s for each thousand rows.
    """
    if not rows:
        return
    names = list(rows[0])
    on_terminal = sys.stdout.isatty()
    cells = [
        names,
        *([_cell(row.get(name), on_terminal and not full) for name in names] for row in rows),
    ]
    widths = [max(_width(line[i]) for line in cells) for i in range(len(names))]
    numeric = [any(type(row.get(name)) in (int, float) for row in rows) for name in names]
    indent = sum(widths[:-1]) + 2 * (len(names) - 1)
    room = max(shutil.get_terminal_size().columns - indent, _NARROWEST_TEXT)
    for number, line in enumerate(cells):
        gaps = [" " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True)]
        padded = [
            gap + c if right else c + gap for c, gap, right in zip(line, gaps, numeric, strict=True)
        ]
        if on_terminal and not numeric[-1]:
            narrowing = max(len(line[-1]), 1) / max(_width(line[-1]), 1)  # wide letters take two
            padded[-1] = ("\n" + " " * indent).join(textwrap.wrap(line[-1], int(room * narrowing)))
        text = "  ".join(padded).rstrip()
        sys.stdout.write(
            (click.style(text, bold=True) if on_terminal and not number else text) + "\n"
        )


def _cell(value: Any, shorten: bool) -> str:
    if isinstance(value, float):
        return f"{value:z.3f}"
    if type(value) is int:
        return f"{value:,}"
    text = printable(" ".join(("" if value is None else str(value)).split()))
    return text[: _LONGEST_CELL - 1] + "…" if shorten and len(text) > _LONGEST_CELL else text


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def human_size(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"
