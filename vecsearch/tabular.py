"""Results as tables: data frames, and HTML for notebooks."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from importlib.util import find_spec
from itertools import chain
from typing import Any, Literal, get_args

import msgspec

from vecsearch.errors import MissingExtraError, UsageError

type FrameLibrary = Literal["pandas", "polars", "pyarrow"]
type NewFrame = Any  # its type depends on the library
type Row = dict[str, Any]

ROWS_SHOWN = 30
_LONGEST_CELL = 400


class Results[T](list[T]):
    """A list that has `to_frame`, and shows as a table in a notebook."""

    __slots__ = ("_columns",)

    def __init__(self, items: Iterable[T] = (), columns: Sequence[str] = ()) -> None:
        """`columns` are those that it has even when empty."""
        super().__init__(items)
        self._columns = columns

    def to_frame(self, library: FrameLibrary | None = None) -> NewFrame:
        """A row for each item, in the first of pandas, Polars and Arrow that is installed."""
        return frame_of(columns_of(self._rows(len(self)), self._columns), library)

    def _rows(self, most: int) -> list[Row]:
        """Lists of results, one for each query, are laid end to end."""
        rows = []
        for number, item in enumerate(self[:most]):
            if isinstance(item, Results):
                rows += [flattened({"query": number} | _as_row(own)) for own in item[:most]]
            else:
                rows.append(flattened(_as_row(item)))
        return rows

    def _repr_html_(self) -> str:
        rows = self._rows(ROWS_SHOWN)
        total = sum(len(item) if isinstance(item, Results) else 1 for item in self)
        return as_html(columns_of(rows[:ROWS_SHOWN], self._columns), total)


def _as_row(item: Any) -> Row:
    if isinstance(item, dict):
        return item
    if hasattr(item, "as_dict"):
        return item.as_dict()
    return {field.name: getattr(item, field.name) for field in fields(item)}


def flattened(row: Row) -> Row:
    """A result with its metadata as columns. A key that is taken gets a prefix."""
    if not isinstance(metadata := row.get("metadata"), dict):
        return row
    flat = {key: value for key, value in row.items() if key != "metadata"}
    return flat | {f"metadata.{k}" if k in flat else k: value for k, value in metadata.items()}


def columns_of(rows: Sequence[Row], first: Sequence[str] = ()) -> dict[str, list[Any]]:
    names = dict.fromkeys(chain(first, *rows))
    return {name: [row.get(name) for row in rows] for name in names}


def frame_of(columns: Mapping[str, list[Any]], library: str | None) -> NewFrame:
    import narwhals

    known = get_args(FrameLibrary.__value__)
    if library not in (None, *known):
        raise UsageError(f"library must be one of {', '.join(known)}, not {library!r}.")
    found: Any = next(filter(find_spec, [library] if library else known), None)
    if found is None:
        raise MissingExtraError(f"A frame needs its library: pip install {library or known[0]}")
    fit = _for_pandas if found == "pandas" else _of_one_type
    return narwhals.from_dict({k: fit(v) for k, v in columns.items()}, backend=found).to_native()


def _for_pandas(cells: list[Any]) -> Any:
    """Whole numbers with a gap would become floats, and long ids would lose digits."""
    import pandas

    kinds = set(map(type, cells))
    if kinds == {int, type(None)}:
        return pandas.Series(cells, dtype="Int64" if _is_uniform(cells) else object)
    return pandas.Series(cells, dtype=None if cells else object)


def _of_one_type(cells: list[Any]) -> list[Any]:
    """Polars and Arrow refuse a mixed column, so its cells are given as text."""
    if not _is_uniform(cells):
        return [None if cell is None else _as_text(cell) for cell in cells]
    return [c if c is None else float(c) for c in cells] if float in map(type, cells) else cells


def _is_uniform(cells: list[Any]) -> bool:
    present = [cell for cell in cells if cell is not None]
    kinds = set(map(type, present))
    if kinds == {list}:
        return set(map(type, chain.from_iterable(present))) <= {str}
    if kinds & {int} and kinds <= {int, float}:
        return max(map(abs, present)) < 2 ** (53 if float in kinds else 63)
    return len(kinds) <= 1 and dict not in kinds


def _as_text(cell: Any) -> str:
    return cell if isinstance(cell, str) else msgspec.json.encode(cell, enc_hook=str).decode()


def as_html(columns: Mapping[str, list[Any]], total: int, caption: str = "") -> str:
    """`total` counts the rows that are left out too."""
    rows = list(zip(*columns.values(), strict=True))
    head = "".join(_html_cell("th", name) for name in columns)
    body = "".join(f"<tr>{''.join(_html_cell('td', c) for c in row)}</tr>" for row in rows)
    rest = f"<p>The first {len(rows)} of {total:,}</p>" * (total > len(rows))
    title = f"<p>{_escaped(caption)}</p>" * bool(caption)
    # The classes keep a notebook from reading "$5 and $6" as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{title}'
        f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{rest}</div>"
    )


def _html_cell(tag: str, cell: Any) -> str:
    if isinstance(cell, list) and all(isinstance(item, str) for item in cell):
        cell = " · ".join(cell)
    text = "" if cell is None else f"{cell:z.3f}" if isinstance(cell, float) else _as_text(cell)
    shown = text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "…"
    return f'<{tag} style="text-align: left">{_escaped(shown)}</{tag}>'


def _escaped(text: str) -> str:
    import html  # only a notebook needs it

    return html.escape(text)
