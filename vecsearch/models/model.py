"""A table of word vectors, in the one form that `WordEncoder` uses."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from vecsearch.arguments import check_dim
from vecsearch.models.merges import MERGE_SLOTS
from vecsearch.models.model_files import model_file, save_model_file
from vecsearch.runtime.arrays import Array, Floats, slices

Kind = Literal["words", "ngrams", "pieces", "tokenizer"]

# What vectors rest on is stored with each model, so that changing it here spares old indexes.
DAMPING = {"damping": 0.7}  # the power to which a word's length is raised
HASHING = {
    "hashed_rows": 4096,  # the last rows of a `pieces` table
    "number_length": 15.0,  # of a number's hashed share; a row of the default table is about 13
    "spelled_length": 9.0,  # of a word that is spelled by its trigrams
}
# Format 1 had these values built in.
_FORMAT_1 = {
    "damping": 0.7,
    "hashed_rows": 4096,
    "number_length": 15.0,
    "spelled_length": 9.0,
    "skips_markup": False,
}
_TRANSFORMED_AT_ONCE = 4096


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

    @property
    def skips_markup(self) -> bool:
        return bool(self.settings.get("skips_markup", True))

    def cut(self, dim: int) -> "Model":
        check_dim(dim, self.dim, self.name)
        return replace(self, vectors=np.ascontiguousarray(self.vectors[:, :dim]))

    @property
    def can_adapt(self) -> bool:
        """Whether it is the default model, with a weighting that nobody chose."""
        return bool(self.settings.get("can_adapt"))

    def with_own_rows(
        self, transform: Floats | None, words: Array, rows: Floats, pairs: Array | None = None
    ) -> "Model":
        """The table times a matrix, and finished rows for some words, then for some pairs of words.

        `words` and `pairs` are hashes. A word with a row of its own is neither spelled nor weighed.
        """
        # Hashed rows are counted from the table's end, so new ones go in front of them.
        hashed = {"pieces": "hashed_rows", "ngrams": "buckets"}.get(self.kind)
        first = len(self.vectors) - (int(self.settings[hashed]) if hashed else 0)
        table = np.empty((len(self.vectors) + len(rows), rows.shape[1]), np.float16)
        table[first : first + len(rows)] = rows
        for old, new in (
            (self.vectors[:first], table[:first]),
            (self.vectors[first:], table[first + len(rows) :]),
        ):
            for block in slices(len(old), _TRANSFORMED_AT_ONCE):
                new[block] = old[block] if transform is None else old[block] @ transform
        arrays, places = dict(self.arrays), first + np.arange(len(rows), dtype=np.int32)
        for name, keys, own in (
            ("own", words, places[: len(words)]),
            ("pair", words[:0] if pairs is None else pairs, places[len(words) :]),
        ):
            if len(keys):
                keys = np.append(keys, arrays.get(f"{name}_keys", keys[:0]))
                arrays[f"{name}_keys"], newest = np.unique(keys, return_index=True)
                arrays[f"{name}_rows"] = np.append(own, arrays.get(f"{name}_rows", own[:0]))[newest]
        return replace(self, vectors=table, arrays=arrays)

    def save(self, path: Path) -> None:
        about = {key: getattr(self, key) for key in ("name", "kind", "weighting", "settings")}
        about["settings"] = self.settings | {"skips_markup": self.skips_markup}
        save_model_file(path, {"vectors": self.vectors, **self.arrays}, about)

    @classmethod
    def open(cls, path: Path) -> "Model":
        with model_file(path) as (arrays, about):
            return cls.of(arrays, about)

    @classmethod
    def of(cls, arrays: dict[str, Array], about: dict[str, Any]) -> "Model":
        """From what `model_file` gives."""
        about["settings"] = _FORMAT_1 | about["settings"]
        model = cls(vectors=arrays.pop("vectors"), arrays=arrays, **about)
        if model.vectors.ndim != 2 or not model.vectors.size or not _fits_kernels(model):
            raise ValueError("its parts don't fit together")
        return model


def _fits_kernels(model: Model) -> bool:
    """Kernels don't check bounds, and the file may be anyone's."""
    arrays = model.arrays
    if model.vectors.dtype not in (np.float16, np.float32):
        return False
    for keys, rows in (("own_keys", "own_rows"), ("pair_keys", "pair_rows")):
        if keys in arrays and not (
            arrays[keys].shape == arrays[rows].shape == (arrays[rows].size,)
            and arrays[rows].dtype == np.int32
            and 0 <= arrays[rows].min() <= arrays[rows].max() < len(model.vectors)
        ):
            return False
    for keys, values in (("slip_keys", "slip_words"), ("keys", "rows")):
        if keys in arrays and arrays[keys].shape != arrays[values].shape:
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
            or merges.dtype != np.int64
            or arrays["letter_pieces"].dtype != np.int32
            or len(arrays["letter_pieces"]) <= ord("▁")
        ):
            return False
    return model.kind in get_args(Kind) and "keys" in arrays
