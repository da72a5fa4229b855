"""An encoder that reads whole texts. It is too slow to run twice, so indexes store its vectors."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from vecsearch.arguments import as_list, check_dim, check_texts
from vecsearch.encoding.encoder import Consume, Encoder
from vecsearch.errors import ModelError, UsageError, VecsearchError
from vecsearch.models.model_files import save_model_file
from vecsearch.models.sentence_models import SentenceModel, TorchModel, sentence_model
from vecsearch.models.transformer import Transformer
from vecsearch.models.transformer_settings import TransformerSettings
from vecsearch.own_vectors import check_length
from vecsearch.runtime import threads
from vecsearch.runtime.arrays import Array, Floats, slices, unit
from vecsearch.runtime.feedback import progress
from vecsearch.text.markup import without_tags
from vecsearch.text.words import Text

KIND = "sentences"  # in its file
OWN_VECTORS = "own vectors"
# A model is known by its vectors for these unrelated texts. They are part of the index format.
PROBES = [
    "How do I reset my password?",
    "The river froze early that winter, and nobody could reach the mill.",
    "Quarterly revenue rose 12% on strong demand for chips",
    "Zwei Hunde spielen im Garten",
    "今天的会议取消了",
]
_SAME_MODEL = 0.06  # the most by which rounding, or another runtime, moves a unit vector
_TEXTS_AT_ONCE = 512


class SentenceEncoder(Encoder):
    """The model may be absent: it was a caller's object, or the vectors were the caller's own."""

    def __init__(self, name: str, dim: int, probes: Floats, model: SentenceModel | str | None):
        """A string names a model to load when it is first needed."""
        self._name, self._dim, self.probes, self._model = name, dim, probes, model
        self._lock = threads.ForkSafeLock()

    @classmethod
    def of(cls, model: SentenceModel) -> SentenceEncoder:
        name = model.name if isinstance(model, Transformer | TorchModel) else type(model).__name__
        probes = unit(_vectors(model, name, PROBES, "encode_document"))
        return cls(name, probes.shape[1], probes, model)

    @property
    def name(self) -> str:
        return self._name

    @property
    def dim(self) -> int:
        return self._dim

    @property
    def read_from(self) -> tuple[Path, ...]:
        return self._model.read_from if isinstance(self._model, Transformer) else ()

    @property
    def has_model(self) -> bool:
        return self._model is not None

    @property
    def is_callers_object(self) -> bool:
        return not isinstance(self._model, Transformer | TorchModel | str | None)

    @property
    def model(self) -> SentenceModel:
        with self._lock:
            if self._model is None:
                made_by = f"an object, {self.name}" if len(self.probes) else "no model that we know"
                raise ModelError(
                    f"The vectors come from {made_by}, so a text can't be encoded: give its "
                    "vector with `vectors=`, or in Python, Index.open(path, model=...)."
                )
            if isinstance(self._model, str):
                self._model = self.run_by(SentenceEncoder.of(sentence_model(self._model))).model
            return self._model

    def cut(self, dim: int) -> SentenceEncoder:
        check_dim(dim, self.dim, self.name)
        return SentenceEncoder(self.name, dim, self.probes, self._model)

    def is_like(self, other: Encoder) -> bool:
        """Whether the two make vectors that can be compared."""
        return (
            isinstance(other, SentenceEncoder)
            and other.dim == self.dim
            and are_alike(self.probes, other.probes)
        )

    def run_by(self, other: Encoder) -> SentenceEncoder:
        """This encoder with its model supplied again. Of own vectors, only the length is known."""
        theirs = other if isinstance(other, SentenceEncoder) else SentenceEncoder.of(other)
        if not (
            are_alike(self.probes, theirs.probes) if len(self.probes) else theirs.dim == self.dim
        ):
            raise different_model(other, self)
        return SentenceEncoder(self.name, self.dim, self.probes, theirs._model)

    def encode(self, texts: Iterable[Text], normalize: bool = True) -> Floats:
        return self._encode(as_list(texts, "texts"), "encode_document", normalize)

    def encode_queries(self, texts: Iterable[Text]) -> Floats:
        return self._encode(as_list(texts, "texts"), "encode_query", normalize=True)

    def encode_each(
        self, texts: Sequence[Text], consume: Consume, *, share: float = 1.0, normalize: bool = True
    ) -> None:
        for block in slices(len(texts), _TEXTS_AT_ONCE):
            consume(block, self.encode(texts[block], normalize))

    def _encode(self, texts: list[Text], method: str, normalize: bool) -> Floats:
        items = check_texts([" ".join(t) if isinstance(t, list | tuple) else t for t in texts])
        items = list(map(without_tags, items))
        rows = {text: row for row, text in enumerate(dict.fromkeys(filter(str.strip, items)))}
        distinct = list(rows)
        vectors = np.zeros((len(rows) + 1, self.dim), np.float32)  # the last is a blank text's
        with progress(f"Encoding with {self.name}", len(rows)) as advance:
            for block in slices(len(rows), _TEXTS_AT_ONCE):
                vectors[block] = self._run(distinct[block], method)
                advance(block.stop - block.start)
        return (unit(vectors) if normalize else vectors)[[rows.get(text, -1) for text in items]]

    def _run(self, texts: list[str], method: str) -> Floats:
        model = self.model
        if isinstance(model, Transformer):
            vectors = _vectors(model, self.name, texts, method)
        else:
            with self._lock:  # few others are safe on several threads
                vectors = _vectors(model, self.name, texts, method)
        if vectors.shape[1] != self.probes.shape[1]:
            raise ModelError(f"{self.name} gives vectors of different lengths.")
        return vectors[:, : self.dim]

    def save(self, path: Path) -> None:
        model, arrays = self._model, dict[str, Array](probes=self.probes)
        about: dict[str, Any] = {"name": self.name, "kind": KIND, "dim": self.dim}
        if isinstance(model, Transformer) and (weights := model.packed_weights()) is not None:
            arrays |= {"onnx": weights, "tokenizer": np.frombuffer(model.tokenizer_json, np.uint8)}
            about["settings"] = msgspec.to_builtins(model.settings)
        elif isinstance(model, Transformer | TorchModel | str):
            about["source"] = model if isinstance(model, str) else model.name
        save_model_file(path, arrays, about)

    @classmethod
    def saved(cls, arrays: dict[str, Array], about: dict[str, Any]) -> SentenceEncoder:
        """From what `model_file` gives."""
        name, dim, probes = str(about["name"]), int(about["dim"]), arrays["probes"]
        if probes.ndim != 2 or not 0 < dim <= probes.shape[1]:
            raise ValueError("its parts don't fit together")
        if "onnx" not in arrays:
            return cls(name, dim, probes, msgspec.convert(about.get("source"), str | None))
        settings = msgspec.convert(about["settings"], TransformerSettings)
        model = Transformer(name, arrays["onnx"], arrays["tokenizer"].tobytes(), settings)
        return cls(name, dim, probes, model)

    def __reduce__(self) -> tuple[Any, ...]:
        return SentenceEncoder, (self.name, self.dim, self.probes, self._model)


def encoder_of_vectors(vectors: Array, encoder: Encoder | None) -> SentenceEncoder:
    """What stands for a caller's vectors: the model that is said to have made them, if any."""
    if encoder is None:
        dim = vectors.shape[1]
        return SentenceEncoder(OWN_VECTORS, dim, np.empty((0, dim), np.float32), None)
    if not isinstance(encoder, SentenceEncoder):
        raise UsageError(
            f"{encoder.name} averages words, and makes every vector itself; use `vectors=` with "
            "no model, or with the transformer that made them."
        )
    check_length(vectors, encoder.dim, encoder.name)
    return encoder


def are_alike(probes: Floats, others: Floats) -> bool:
    if probes.shape != others.shape:
        return False
    return bool((np.linalg.norm(probes - others, axis=1) <= _SAME_MODEL).all())


def different_model(given: Encoder, stored: Encoder) -> ModelError:
    return ModelError(
        f"{given.name} ({given.dim} dimensions) is not the model that made the index's vectors "
        f"({stored.name}, {stored.dim} dimensions); to switch to it, use reencode."
    )


def _vectors(model: SentenceModel, name: str, texts: list[str], method: str) -> Floats:
    try:
        vectors = np.asarray(getattr(model, method, model.encode)(list(texts)), np.float32)
    except VecsearchError:
        raise
    except Exception as error:  # it is anyone's code
        raise ModelError(f"{name} can't encode texts: {error!r:.200}") from error
    if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
        raise ModelError(
            f"{name} must give one vector for each text, and gave the shape {vectors.shape} "
            f"for {len(texts)}."
        )
    if not np.isfinite(vectors).all():
        raise ModelError(f"{name} gave NaN or infinite numbers.")
    return vectors
