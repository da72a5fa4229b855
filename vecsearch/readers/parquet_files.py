"""Parquet files."""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from uuid import UUID

from vecsearch.errors import InputError
from vecsearch.readers.options import Records
from vecsearch.readers.typed_columns import for_json, records_of
from vecsearch.runtime.extras import require

_PARQUET_ROWS = 2048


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
            columns: dict[str, list[Any]] = {k: [v] * len(batch) for k, v in partition.items()}
            for key, column in zip(batch.schema.names, batch.columns, strict=True):
                columns[key] = for_json(column.to_pylist(), column.type)
            for key in uuids:
                columns[key] = [UUID(bytes=v) if isinstance(v, bytes) else v for v in columns[key]]
            yield records_of(columns, f"{name}, row ", first)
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
