"""Parquet files, and pandas and Polars frames."""

import math
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from uuid import UUID

import numpy as np

from vecsearch.batches import BATCH_ROWS, Places
from vecsearch.errors import InputError
from vecsearch.readers.options import Records
from vecsearch.runtime.extras import require

_PARQUET_ROWS = 2048
# As Arrow, pandas and Polars name the types, also inside lists and structs.
_FLOAT_TYPE = re.compile(r"\b(?:halffloat|float(?:16|32|64)?|double)\b(?!'?:)")
_NARROW = {
    "halffloat": np.float16,
    "float16": np.float16,
    "float": np.float32,
    "float32": np.float32,
}


def without_nan(value: Any) -> Any:
    """Frames mark a missing value with NaN, which JSON spells null. It has no infinity."""
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, dict):
        return {key: without_nan(item) for key, item in value.items()}
    return [without_nan(item) for item in value] if isinstance(value, list) else value


def numbered(rows: list[dict[str, Any]], prefix: str, first: int) -> Records:
    for row in rows:
        if not set(map(type, row.values())).isdisjoint((float, dict, list)):
            row.update(without_nan(row))
    return Records(rows, Places(prefix, range(first, first + len(rows))))


def is_frame(value: Any) -> bool:
    return type(value).__module__.partition(".")[0] in ("pandas", "polars") and hasattr(
        value, "to_numpy"
    )


def frame_records(frame: Any) -> Iterator[Records]:
    if not hasattr(frame, "columns"):
        frame = frame.to_frame(name="text")
    if len(set(frame.columns)) != len(frame.columns):
        raise InputError("The frame has two columns with the same name; rename one.")
    for start in range(0, len(frame), BATCH_ROWS):
        if hasattr(frame, "to_dicts"):
            part = frame.slice(start, BATCH_ROWS)
            rows = part.to_dicts()
        else:
            part = frame.iloc[start : start + BATCH_ROWS].rename(columns=str)
            rows = part.astype(object).where(part.notna(), None).to_dict("records")
        _widen_floats(rows, zip(part.columns, part.dtypes, strict=True))
        yield numbered(rows, "row ", start + 1)


def _widen_floats(rows: list[dict[str, Any]], types: Iterable[tuple[str, object]]) -> None:
    """Store a float32 0.1 as 0.1. Python's float of it is 0.10000000149, which no filter names."""
    for name, kind in types:
        widths = set(_FLOAT_TYPE.findall(str(kind).lower()))
        # A column that nests several widths is left, so that no wide number loses digits.
        if len(widths) == 1 and (narrow := _NARROW.get(widths.pop())):
            for row in rows:
                row[name] = _as_written(row[name], narrow)


def _as_written(value: Any, narrow: type) -> Any:
    if isinstance(value, float):
        return float(str(narrow(value)))
    if isinstance(value, dict):
        return {key: _as_written(item, narrow) for key, item in value.items()}
    return [_as_written(v, narrow) for v in value] if isinstance(value, list | tuple) else value


@contextmanager
def _parquet(path: Path, name: str) -> Iterator[Any]:
    arrow = require("pyarrow", "parquet", "Parquet")
    parquet = require("pyarrow.parquet", "parquet", "Parquet")
    try:
        with parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            yield file
    except (arrow.ArrowException, UnicodeError) as error:
        raise InputError(f"{name} is not a readable Parquet file: {error}") from error


def partition_of(path: str) -> dict[str, str | None]:
    """The columns that Hive's layout keeps in the names of folders, such as year=2024."""
    pairs = (folder.partition("=") for folder in Path(path).parent.parts)
    return {
        unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, sign, value in pairs
        if key and sign
    }


def parquet_records(path: Path, name: str, partition: dict[str, str | None]) -> Iterator[Records]:
    with _parquet(path, name) as file:
        first = 1
        uuids = [c.name for c in file.schema if c.logical_type.type == "UUID" and c.path == c.name]
        for batch in file.iter_batches(_PARQUET_ROWS):
            rows = batch.to_pylist()
            _widen_floats(rows, zip(batch.schema.names, batch.schema.types, strict=True))
            rows = [partition | row for row in rows] if partition else rows
            for column in uuids:
                for row in (row for row in rows if isinstance(row[column], bytes)):
                    row[column] = UUID(bytes=row[column])
            yield numbered(rows, f"{name}, row ", first)
            first += len(batch)


def copy_parquet(path: Path, name: str, target: Path, dropped: Container[int]) -> None:
    with _parquet(path, name) as file:
        arrow, parquet = (require(m, "parquet", "Parquet") for m in ("pyarrow", "pyarrow.parquet"))
        with parquet.ParquetWriter(target, file.schema_arrow) as writer:
            first = 1
            for batch in file.iter_batches():
                # Arrow can slice every type, but can't filter its views.
                cuts = [-1, *(n for n in range(len(batch)) if first + n in dropped), len(batch)]
                runs = [batch[start + 1 : stop] for start, stop in pairwise(cuts)]
                writer.write_table(arrow.Table.from_batches(runs).combine_chunks())
                first += len(batch)
