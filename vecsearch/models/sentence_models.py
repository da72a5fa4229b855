"""Models that read whole texts: ONNX files, sentence-transformers, and callers' own objects."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

from vecsearch.documents import Vector
from vecsearch.errors import MissingExtraError, ModelError
from vecsearch.models.transformer import DEFAULT_TRANSFORMER, Transformer
from vecsearch.runtime.extras import require

DEFAULT_FOR_TORCH = "sentence-transformers/all-MiniLM-L6-v2"  # the same weights


class SentenceModel(Protocol):
    """Any object that gives a vector for each text.

    If it has `encode_query` or `encode_document`, as sentence-transformers has, those are used.
    """

    def encode(self, texts: list[str], /) -> Iterable[Vector]:
        """An array of shape (texts, dim), or what numpy can make one of."""


@dataclass(frozen=True)
class TorchModel:
    """A sentence-transformers model by name or folder. It is loaded when it is first run."""

    name: str

    @cached_property
    def _model(self) -> Any:
        library = require("sentence_transformers", "sentence-transformers", f"Running {self.name}")
        try:
            return library.SentenceTransformer(self.name, trust_remote_code=False)
        except Exception as error:  # from the hub, torch or transformers
            raise ModelError(f"Can't load {self.name}: {str(error)[:200]}") from error

    @property
    def tokenizer(self) -> Any:
        return self._model.tokenizer

    def encode(self, texts: list[str]) -> Iterable[Vector]:
        return self._model.encode_document(texts, show_progress_bar=False)

    def encode_query(self, texts: list[str]) -> Iterable[Vector]:
        return self._model.encode_query(texts, show_progress_bar=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return TorchModel, (self.name,)


def sentence_model(name: str) -> Transformer | TorchModel:
    """ONNX where the model comes in that form, since it starts in a fraction of torch's time."""
    folder = Path(name).expanduser()
    name = str(folder.resolve()) if folder.is_dir() else name
    try:
        model = Transformer.named(name)
        is_cross_encoder = model.is_cross_encoder
    except (ModelError, MissingExtraError) as error:
        if find_spec("sentence_transformers"):
            return TorchModel(DEFAULT_FOR_TORCH if name == DEFAULT_TRANSFORMER else name)
        raise type(error)(
            f"{str(error).rstrip('.')}. To run it with torch instead of ONNX: "
            'pip install "vecsearch[sentence-transformers]"'
        ) from error
    if is_cross_encoder:
        raise ModelError(f"{name} scores pairs and gives no vectors; use it as `rerank=MODEL`.")
    return model


def tokenizer_json_of(model: SentenceModel) -> bytes | None:
    """The description of its tokenizer, if it has one of the `tokenizers` library."""
    if isinstance(model, Transformer):
        return model.tokenizer_json
    tokenizer = getattr(model, "tokenizer", None)
    described = getattr(getattr(tokenizer, "backend_tokenizer", tokenizer), "to_str", None)
    return described().encode() if described else None
