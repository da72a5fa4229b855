"""A transformer with its tokenizer, run by ONNX Runtime."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from vecsearch.errors import ModelError
from vecsearch.models.model_files import files_of_model
from vecsearch.models.transformer_settings import SETTINGS_FILES, TransformerSettings
from vecsearch.runtime import threads
from vecsearch.runtime.arrays import Array, Floats
from vecsearch.runtime.extras import require
from vecsearch.runtime.feedback import excerpt

DEFAULT_TRANSFORMER = "Xenova/all-MiniLM-L6-v2"
WEIGHTS = ("onnx/model.onnx", "model.onnx")
_FURTHER_WEIGHTS = tuple(f"{name}_data" for name in WEIGHTS)  # of a model over 2 GB
_OUTPUTS = ("sentence_embedding", "logits", "last_hidden_state", "token_embeddings")
_CHARACTERS_PER_TOKEN = 20  # at most, so that a long text isn't tokenised only to be cut
_BATCH_TOKENS = 256


@dataclass(frozen=True, eq=False)
class Transformer:
    """A sentence encoder or a cross-encoder. It is loaded when it is first run."""

    name: str
    weights: Path | Array  # the ONNX file, or its bytes
    tokenizer_json: bytes
    settings: TransformerSettings
    read_from: tuple[Path, ...] = ()

    @classmethod
    def named(cls, name: str) -> Transformer:
        """From a folder, or from Hugging Face."""
        from vecsearch.models import downloads  # a plain query has no need of HTTP

        _runtime()
        folder = Path(name).expanduser()
        if not folder.is_dir():
            if not downloads.is_hub_name(name):
                raise ModelError(f"{excerpt(name, 200)} is not a folder or a Hugging Face name.")
            needed = [WEIGHTS, ["tokenizer.json"]]
            folder = downloads.from_hub(name, needed, [*SETTINGS_FILES, *_FURTHER_WEIGHTS])
        weights = next((folder / w for w in WEIGHTS if (folder / w).is_file()), None)
        if weights is None or not (folder / "tokenizer.json").is_file():
            raise ModelError(f"{name} needs model.onnx and tokenizer.json.")
        tokenizer = (folder / "tokenizer.json").read_bytes()
        settings = TransformerSettings.read(folder, name)
        return cls(name, weights.absolute(), tokenizer, settings, files_of_model(folder))

    def packed_weights(self) -> Array | None:
        """The ONNX file's bytes, unless it refers to further files."""
        if not isinstance(self.weights, Path):
            return self.weights
        if any(self.weights.parent.glob("model.onnx?data")):
            return None
        return np.fromfile(self.weights, np.uint8)

    @cached_property
    def is_cross_encoder(self) -> bool:
        shape = self._shape
        is_judging = len(shape) < 3 and (self._output == "logits" or np.prod(shape) <= 2)
        if is_judging and np.prod(shape) > 2:
            raise ModelError(f"{self.name} tells {shape[1]} classes apart, and gives no one score.")
        if len(shape) == 3:
            self.settings.pool(self.name)  # so that one that we can't run is refused early
        return bool(is_judging)

    def encode(self, texts: list[str]) -> Floats:
        return self.run(texts, self.settings.document_prompt)

    def encode_query(self, texts: list[str]) -> Floats:
        return self.run(texts, self.settings.query_prompt)

    def run(self, items: Sequence[str | tuple[str, str]], prompt: str = "") -> Floats:
        """A vector for each text; from a cross-encoder, the logits of each pair."""
        encodings = [self._tokens(item, prompt) for item in items]
        skipped = 0
        if prompt and not self.settings.pools_prompt:
            specials = self._tokens("", prompt).special_tokens_mask
            skipped = len(specials) - specials[-1]
        groups = list(_batches([len(encoding) for encoding in encodings]))
        batches = ([encodings[i] for i in group] for group in groups)
        results = threads.each(partial(self._run_batch, skipped), batches)
        return np.concatenate(results)[np.argsort(np.concatenate(groups))]

    def _tokens(self, item: str | tuple[str, str], prompt: str) -> Any:
        most = _CHARACTERS_PER_TOKEN * self.settings.most_tokens
        texts = [prompt + text[:most] for text in ([item] if isinstance(item, str) else item)]
        return self._tokenizer.encode(*map(str.lower, texts) if self.settings.lower_case else texts)

    def _run_batch(self, skipped: int, encodings: list[Any]) -> Floats:
        output, mask = self._forward(encodings)
        if output.ndim < 3:
            return output
        mask[:, :skipped] = 0
        mask[~mask.any(axis=1), 0] = 1  # a text with no token must not divide by zero
        return self.settings.pool(self.name)(output, mask[:, :, None].astype(np.float32))

    def _forward(self, encodings: list[Any]) -> tuple[Floats, Array]:
        """The model's output, and which of its tokens aren't padding."""
        ids, mask, types = np.zeros((3, len(encodings), max(1, *map(len, encodings))), np.int64)
        for row, encoding in enumerate(encodings):
            own = row, slice(len(encoding))
            ids[own], mask[own], types[own] = encoding.ids, 1, encoding.type_ids
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
        feed["position_ids"] = np.maximum(mask.cumsum(axis=1) - 1, 0)
        session = self._session
        try:
            inputs = {item.name: feed[item.name] for item in session.get_inputs()}
            [output] = session.run([self._output], inputs)
        except Exception as error:
            raise ModelError(f"{self.name} can't read texts: {str(error)[:200]}") from error
        return output, mask

    @cached_property
    def _shape(self) -> tuple[int, ...]:
        """The shapes that a file declares can be symbols, so it is asked."""
        return self._forward([self._tokenizer.encode("a")])[0].shape

    @cached_property
    def _output(self) -> str:
        outputs = [item.name for item in self._session.get_outputs()]
        return next((name for name in _OUTPUTS if name in outputs), outputs[0])

    @cached_property
    def _session(self) -> Any:
        runtime = _runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # batches run side by side in our own pool
        options.log_severity_level = 4
        weights = self.weights if isinstance(self.weights, Path) else self.weights.tobytes()
        try:
            return runtime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors have no common base
            raise ModelError(f"Can't load {self.name}: {str(error)[:200]}") from error

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        try:
            tokenizer = Tokenizer.from_buffer(self.tokenizer_json)
        except ValueError as error:
            raise ModelError(f"Can't load {self.name}: {str(error)[:200]}") from error
        tokenizer.no_padding()
        tokenizer.enable_truncation(self.settings.most_tokens)
        return tokenizer

    def __reduce__(self) -> tuple[Any, ...]:
        return Transformer, tuple(getattr(self, field.name) for field in fields(self))


def _runtime() -> Any:
    runtime = require("onnxruntime", "onnx", "Running a transformer")
    runtime.disable_telemetry_events()
    return runtime


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Texts of like length go together, which saves padding; a few texts still use all cores."""
    budget = min(_BATCH_TOKENS, sum(lengths) // (2 * threads.cores()) + 1)
    batch: list[int] = []
    for i in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
        if batch and len(batch) * lengths[batch[0]] >= budget:
            yield batch
            batch = []
        batch.append(i)
    yield batch
