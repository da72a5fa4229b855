"""Records from columns that have types, as those of frames and Parquet files."""

import math
import re
from collections.abc import Mapping
from itertools import repeat
from typing import Any

import numpy as np

from vecsearch.batches import Places
from vecsearch.readers.options import Records

# As Arrow, pandas and Polars name the types, also inside lists and structs.
_FLOAT_TYPE = re.compile(r"\b(?:halffloat|float(?:16|32|64)?|double)\b(?!'?:)")
_NARROW = {
    "halffloat": np.float16,
    "float16": np.float16,
    "float": np.float32,
    "float32": np.float32,
}


def records_of(columns: Mapping[str, list[Any]], prefix: str, first: int) -> Records:
    rows = list(map(dict, map(zip, repeat(list(columns)), zip(*columns.values(), strict=True))))
    return Records(rows, Places(prefix, range(first, first + len(rows))))


def for_json(cells: list[Any], column_type: object) -> list[Any]:
    """A float32 0.1 stays 0.1: Python's float of it is 0.10000000149, which no filter names."""
    widths = set(_FLOAT_TYPE.findall(str(column_type).lower()))
    # A column that nests several widths is left, so that no wide number loses digits.
    if len(widths) == 1 and (narrow := _NARROW.get(widths.pop())):
        cells = [_as_written(cell, narrow) for cell in cells]
    kinds = set(map(type, cells)) - {type(None)}
    is_finite = kinds == {float} and math.isfinite(sum(filter(None, cells)))
    is_plain = is_finite or kinds.isdisjoint((float, dict, list))
    return cells if is_plain else list(map(without_nan, cells))


def without_nan(value: Any) -> Any:
    """Frames mark a missing value with NaN, which JSON spells null. It has no infinity."""
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, dict):
        return {key: without_nan(item) for key, item in value.items()}
    return [without_nan(item) for item in value] if isinstance(value, list) else value


def _as_written(value: Any, narrow: type) -> Any:
    if isinstance(value, float):
        return float(str(narrow(value)))
    if isinstance(value, dict):
        return {key: _as_written(item, narrow) for key, item in value.items()}
    return [_as_written(v, narrow) for v in value] if isinstance(value, list | tuple) else value
