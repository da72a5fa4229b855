"""pandas and Polars frames and Arrow tables, and their single columns, through narwhals."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from vecsearch.batches import BATCH_ROWS
from vecsearch.errors import InputError, UsageError
from vecsearch.readers.columns import find_column
from vecsearch.readers.options import ReadOptions, Records
from vecsearch.readers.typed_columns import for_json, records_of
from vecsearch.runtime.arrays import Ints, slices

_LIBRARIES = {"pandas", "polars", "pyarrow"}


class GivenFrame:
    """A lazy one is collected once, since its rows could come in another order the next time."""

    def __init__(self, native: Any, rows: Any) -> None:
        self.native = native
        self.is_lazy = hasattr(type(rows), "collect")
        self.rows = rows.collect() if self.is_lazy else rows
        self.is_column = not hasattr(type(self.rows), "columns")

    @classmethod
    def of(cls, value: Any) -> "GivenFrame | None":
        """None for anything that is no frame."""
        homes = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
        if homes.isdisjoint(_LIBRARIES):
            return None
        import narwhals

        try:
            rows = narwhals.from_native(
                _as_table(value, homes), allow_series=True, pass_through=True
            )
        except narwhals.exceptions.DuplicateError as error:
            raise InputError("The frame has two columns with the same name; rename one.") from error
        is_frame = isinstance(rows, narwhals.DataFrame | narwhals.LazyFrame | narwhals.Series)
        return cls(value, rows) if is_frame else None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def table(self) -> Any:
        return self.rows.alias("text").to_frame() if self.is_column else self.rows

    def records(self) -> Iterator[Records]:
        table, named = self.table, self._named_index()
        columns = named | {str(name): table.get_column(name) for name in table.columns}
        for rows in slices(len(table), BATCH_ROWS):
            cells = {name: _cells(column[rows]) for name, column in columns.items()}
            yield records_of(cells, "row ", rows.start + 1)

    def reading(self, options: ReadOptions) -> ReadOptions:
        """A named index is the id, if there is no other and it can serve as one."""
        if options.id is not None or len(named := self._named_index()) != 1:
            return options
        [(name, keys)] = named.items()
        has_id = any(find_column(map(str, self.table.columns), id) for id in ("id", "id_str"))
        is_text = any(find_column([name], text) for text in options.text or ["text"])
        is_key = keys.dtype.is_integer() or keys.to_native().map(type).eq(str).all()
        is_id = is_key and not (has_id or is_text) and keys.is_unique().all()
        return replace(options, id=name) if is_id else options

    def check_rows(self, documents: int) -> None:
        if len(self) != documents:
            raise UsageError(
                f"The frame has {len(self):,} rows, but there were {documents:,} documents; "
                "give the frame whose rows they were."
            )

    def take(self, positions: Ints) -> Any:
        """Some rows, in the caller's own type."""
        return self._as_given(self.rows[positions])

    def with_columns(self, rows: Any, others: Any) -> Any:
        """Rows of this frame beside a native frame of as many. They keep their pandas index."""
        import narwhals

        if (index := narwhals.maybe_get_index(rows)) is not None:
            others.index = index
        added = narwhals.from_native(others, eager_only=True)
        return self._as_given(rows.with_columns(*added.iter_columns()))

    def _as_given(self, rows: Any) -> Any:
        return (rows.lazy() if self.is_lazy else rows).to_native()

    def _named_index(self) -> dict[str, Any]:
        import narwhals

        if (index := narwhals.maybe_get_index(self.rows)) is None:
            return {}
        columns = {str(name): name for name in self.table.columns}
        named = {}
        for level, label in enumerate(index.names):
            if label is not None:
                keys, name = index.get_level_values(level).to_series(), str(label)
                has_other = (
                    name in columns
                    and self.table.get_column(columns[name]).to_list() != keys.tolist()
                )
                named["index_" * has_other + name] = narwhals.from_native(keys, series_only=True)
        return named


def _as_table(value: Any, homes: set[str]) -> Any:
    """narwhals takes Arrow's chunked types only."""
    if "pyarrow" not in homes:
        return value
    import pyarrow as pa

    if isinstance(value, pa.RecordBatch | pa.RecordBatchReader):
        return pa.table(value)
    return pa.chunked_array([value]) if isinstance(value, pa.Array) else value


def _cells(column: Any) -> list[Any]:
    cells = column.to_list()
    if column.implementation.is_pandas_like():  # which has several markers for a gap
        for row in np.flatnonzero(column.is_null().to_numpy()).tolist():
            cells[row] = None
    native = column.to_native()
    return for_json(cells, native.type if column.implementation.is_pyarrow() else native.dtype)
