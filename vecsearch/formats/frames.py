"""Parquet files, and pandas and Polars frames."""

import math
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vecsearch.batches import BATCH_ROWS, Places
from vecsearch.errors import InputError
from vecsearch.formats.options import Records
from vecsearch.runtime.extras import require

_PARQUET_ROWS = 2048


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
            rows = frame.slice(start, BATCH_ROWS).to_dicts()
        else:
            part = frame.iloc[start : start + BATCH_ROWS].rename(columns=str)
            rows = part.astype(object).where(part.notna(), None).to_dict("records")
        yield numbered(rows, "row ", start + 1)


@contextmanager
def _parquet(path: Path, name: str) -> Iterator[Any]:
    arrow = require("pyarrow", "parquet", "Parquet")
    parquet = require("pyarrow.parquet", "parquet", "Parquet")
    try:
        with parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            yield file
    except (arrow.ArrowException, UnicodeError) as error:
        raise InputError(f"{name} is not a readable Parquet file: {error}") from error


def parquet_records(path: Path, name: str) -> Iterator[Records]:
    with _parquet(path, name) as file:
        first = 1
        for batch in file.iter_batches(_PARQUET_ROWS):
            yield numbered(batch.to_pylist(), f"{name}, row ", first)
            first += len(batch)


def copy_parquet(path: Path, name: str, target: Path, dropped: Container[int]) -> None:
    with _parquet(path, name) as file:
        parquet = require("pyarrow.parquet", "parquet", "Parquet")
        with parquet.ParquetWriter(target, file.schema_arrow) as writer:
            first = 1
            for batch in file.iter_batches():
                rows = range(first, first + len(batch))
                writer.write_batch(batch.filter([row not in dropped for row in rows]))
                first += len(batch)
