"""A model in the one form that the encoder uses, and the file that holds it."""

import glob
import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from vecsearch.arguments import check_count
from vecsearch.errors import ModelError, StorageError, UsageError
from vecsearch.models.merges import MERGE_SLOTS
from vecsearch.runtime.arrays import Array, read_only

Kind = Literal["words", "ngrams", "pieces", "tokenizer"]

MAPPED_FROM = 128 << 20  # bytes; smaller files are read, which is safe against truncation
# What vectors rest on is stored with each model, so that changing it here spares old indexes.
DAMPING = {"damping": 0.7}  # the power to which a word's length is raised
HASHING = {
    "hashed_rows": 4096,  # the last rows of a `pieces` table
    "number_length": 15.0,  # of a number's hashed share; a row of the default table is about 13
    "spelled_length": 9.0,  # of a word that is spelled by its trigrams
}
# Format 1 had these values built in.
_FORMAT_1 = {"damping": 0.7, "hashed_rows": 4096, "number_length": 15.0, "spelled_length": 9.0}
_DTYPES = {
    "F16": "<f2", "F32": "<f4", "F64": "<f8", "I8": "i1",
    "I32": "<i4", "I64": "<i8", "U8": "u1", "U64": "<u8",
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Model:
    """A table of vectors, with what it takes to spell a word in its rows.

    `arrays` and `settings` depend on the kind (see `spelling`) and on the weighting.
    """

    name: str
    kind: Kind
    vectors: Array
    arrays: dict[str, Array]
    weighting: str = "mean"
    settings: dict[str, Any] = field(default_factory=dict)
    read_from: tuple[Path, ...] = ()  # the user's files, which no output may overwrite

    @property
    def dim(self) -> int:
        return int(self.vectors.shape[1])

    @property
    def whole_runs(self) -> bool:
        """Whether runs of Han and kana reach the model in one piece."""
        return bool(self.settings.get("whole_runs"))

    def cut(self, dim: int) -> "Model":
        check_count("dim", dim)
        if dim > self.dim:
            raise UsageError(f"dim is {dim}, but {self.name} has only {self.dim} dimensions.")
        return replace(self, vectors=np.ascontiguousarray(self.vectors[:, :dim]))

    def save(self, path: Path) -> None:
        from safetensors import SafetensorError
        from safetensors.numpy import save_file

        about = {key: getattr(self, key) for key in ("name", "kind", "weighting", "settings")}
        arrays = {"vectors": self.vectors, **self.arrays}
        try:
            save_file(
                {name: np.ascontiguousarray(array) for name, array in arrays.items()},
                path,
                {"vecsearch": json.dumps(about)},
            )
        except SafetensorError as error:
            raise StorageError(f"Can't write the model to {path.parent}: {error}.") from error

    @classmethod
    def open(cls, path: Path) -> "Model":
        arrays, metadata = read_safetensors(path)
        try:
            about = json.loads(metadata["vecsearch"])
            about["settings"] = _FORMAT_1 | about["settings"]
            model = cls(vectors=arrays.pop("vectors"), arrays=arrays, **about)
            if model.vectors.ndim != 2 or not model.vectors.size or not _fits_kernels(model):
                raise ValueError("its parts don't fit together")
            return model
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{path} is not a vecsearch model.") from error


def files_of_model(path: Path) -> tuple[Path, ...]:
    """A model's file with the arrays that gensim keeps beside it, or those of its folder."""
    path = path.absolute()
    if not path.is_dir():
        return (path, *path.parent.glob(glob.escape(path.name) + ".*.npy"))
    patterns = ("model.*", "tokenizer*.json", "config*.json", "modules.json")
    return tuple(file for p in patterns for file in (*path.glob(p), *path.glob("*/" + p)))


def _fits_kernels(model: Model) -> bool:
    """Kernels don't check bounds, and the file may be anyone's."""
    arrays = model.arrays
    if model.vectors.dtype not in (np.float16, np.float32):
        return False
    if model.kind == "tokenizer":
        return len(arrays["token_rows"]) <= len(arrays["token_weights"]) and "tokenizer" in arrays
    if model.kind == "ngrams" and not (
        model.settings["buckets"] > 0 and model.settings["max_n"] < 64
    ):
        return False
    if model.kind == "pieces":
        merges = arrays["merges"]
        if (
            merges.shape != (MERGE_SLOTS,)
            or not 0 < model.settings["hashed_rows"] <= len(model.vectors)
            or merges.all()
            or len(arrays["letter_pieces"]) <= ord("▁")
        ):
            return False
    return model.kind in get_args(Kind) and arrays["keys"].shape == arrays["rows"].shape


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
