"""The safetensors file in which any model is kept, and the files that a user's model came from."""

import glob
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from vecsearch.errors import ModelError, StorageError
from vecsearch.runtime.arrays import Array, read_only

MAPPED_FROM = 128 << 20  # bytes; smaller files are read, which is safe against truncation
_DTYPES = {
    "F16": "<f2", "F32": "<f4", "F64": "<f8", "I8": "i1",
    "I32": "<i4", "I64": "<i8", "U8": "u1", "U64": "<u8",
}  # fmt: skip


def save_model_file(path: Path, arrays: dict[str, Array], about: dict[str, Any]) -> None:
    from safetensors import SafetensorError
    from safetensors.numpy import save_file

    try:
        save_file(
            {name: np.ascontiguousarray(array) for name, array in arrays.items()},
            path,
            {"vecsearch": json.dumps(about)},
        )
    except SafetensorError as error:
        raise StorageError(f"Can't write the model to {path.parent}: {error}.") from error


@contextmanager
def model_file(path: Path) -> Iterator[tuple[dict[str, Array], dict[str, Any]]]:
    """What was saved. If the block can't make sense of it, the file is at fault."""
    arrays, metadata = read_safetensors(path)
    try:
        yield arrays, json.loads(metadata["vecsearch"])
    except (KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{path} is not a vecsearch model.") from error


def files_of_model(path: Path) -> tuple[Path, ...]:
    """A model's file with the arrays that gensim keeps beside it, or those of its folder."""
    path = path.absolute()
    if not path.is_dir():
        return (path, *path.parent.glob(glob.escape(path.name) + ".*.npy"))
    patterns = ("model.*", "tokenizer*.json", "config*.json", "modules.json")
    return tuple(file for p in patterns for file in (*path.glob(p), *path.glob("*/" + p)))


def read_safetensors(path: Path) -> tuple[dict[str, Array], dict[str, str]]:
    """A file's arrays and metadata. The library would copy them; this maps a large file."""
    try:
        large = path.stat().st_size >= MAPPED_FROM
        data = read_only(np.memmap(path, np.uint8, "r") if large else np.fromfile(path, np.uint8))
        body = 8 + int(data[:8].view("<u8")[0])
        header = json.loads(data[8:body].tobytes())
        metadata = header.pop("__metadata__", None) or {}
        arrays = {}
        for name, entry in header.items():
            if entry["dtype"] not in _DTYPES:
                raise ModelError(f"{path} holds {entry['dtype']} numbers; save it as float32.")
            start, stop = entry["data_offsets"]
            flat = data[body + start : body + stop].view(_DTYPES[entry["dtype"]])
            arrays[name] = flat.reshape(entry["shape"])
    except OSError as error:
        raise ModelError(f"Can't read {path}: {error.strerror}.") from error
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{path} is cut short, or is not a safetensors file.") from error
    return arrays, metadata
