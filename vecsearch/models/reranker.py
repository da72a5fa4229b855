"""A second opinion from a sentence transformer, run by ONNX Runtime on a few texts at a time."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from vecsearch.errors import ModelError, UsageError
from vecsearch.models.model import files_of_model
from vecsearch.models.token_pooling import MODULES, POOLING, pooling_of
from vecsearch.runtime import threads
from vecsearch.runtime.arrays import Array, Doubles, Floats, as_scores, paired_scores, unit
from vecsearch.runtime.extras import require
from vecsearch.runtime.feedback import excerpt
from vecsearch.runtime.safe_files import StrPath

DEFAULT_RERANKER = "Xenova/all-MiniLM-L6-v2"
TRANSFORMER_SHARE = 0.8
_MOST_TOKENS = 256  # what the MiniLM models were trained to read
_MOST_CHARACTERS = 20 * _MOST_TOKENS
_BATCH_TOKENS = 256
_WEIGHTS = ("onnx/model.onnx", "model.onnx")
_OUTPUTS = ("sentence_embedding", "logits", "last_hidden_state", "token_embeddings")


def blend(cosines: Array, opinions: Array) -> Array:
    """The two together rank better than either alone."""
    return as_scores((1 - TRANSFORMER_SHARE) * cosines + TRANSFORMER_SHARE * opinions)


class Reranker:
    """An ONNX sentence encoder, or a cross-encoder, with its tokenizer."""

    def __init__(self, name: str) -> None:
        from tokenizers import Tokenizer

        from vecsearch.models import downloads  # a plain query has no need of HTTP

        runtime = require("onnxruntime", "rerank", "Reranking")
        runtime.disable_telemetry_events()
        self.name = name
        folder = Path(name).expanduser()
        if not folder.is_dir():
            if not downloads.is_hub_name(name):
                raise ModelError(f"{excerpt(name, 200)} is not a folder or a Hugging Face name.")
            folder = downloads.from_hub(name, [_WEIGHTS, ["tokenizer.json"]], [POOLING, MODULES])
        weights = next((folder / w for w in _WEIGHTS if (folder / w).is_file()), None)
        if weights is None or not (folder / "tokenizer.json").is_file():
            raise ModelError(f"To rerank, {name} needs model.onnx and tokenizer.json.")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # batches run side by side in our own pool
        options.log_severity_level = 4
        try:
            self._session = runtime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        except Exception as error:  # neither library has a common base for its errors
            raise ModelError(f"Can't load {name}: {str(error)[:200]}") from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        self.read_from = files_of_model(folder)
        self._inputs = [item.name for item in self._session.get_inputs()]
        outputs = [item.name for item in self._session.get_outputs()]
        self._output = next((name for name in _OUTPUTS if name in outputs), outputs[0])
        # The shapes that a file declares can be symbols, so it is asked.
        shape = self._forward([self._tokenizer.encode("a")])[0].shape
        self._pool = pooling_of(folder, name) if len(shape) == 3 else None
        self._is_cross_encoder = len(shape) < 3 and (
            self._output == "logits" or np.prod(shape) <= 2
        )
        if self._is_cross_encoder and np.prod(shape) > 2:
            raise ModelError(f"{name} tells {shape[1]} classes apart; reranking needs one score.")

    @staticmethod
    def load(model: RerankerLike = True) -> Reranker:
        """The default model for True, or one by name or folder. It is loaded once."""
        if isinstance(model, Reranker):
            return model
        if model is not True and not isinstance(model, str | os.PathLike):
            raise UsageError(f"rerank takes True, a name or a folder, not {excerpt(model)}.")
        return _load(DEFAULT_RERANKER if model is True else str(model))

    def score(self, query: str, texts: Sequence[str]) -> Doubles:
        """The query against each text."""
        return self.score_pairs([query] * len(texts), texts)

    def score_pairs(self, left: Sequence[str], right: Sequence[str]) -> Doubles:
        """The model's own cosine for each pair; for a cross-encoder, a probability."""
        if not len(left):
            return np.empty(0)
        left, right = ([text[:_MOST_CHARACTERS] for text in side] for side in (left, right))
        if self._is_cross_encoder:
            classes = self._run(list(zip(left, right, strict=True))).reshape(len(left), -1)
            logits = classes[:, -1] - classes[:, :-1].sum(axis=1)  # of two, the second is "alike"
            return as_scores(0.5 + 0.5 * np.tanh(logits / 2))
        row = {text: i for i, text in enumerate(dict.fromkeys([*left, *right]))}
        vectors = unit(self._run(list(row)))
        return paired_scores(*(vectors[[row[text] for text in side]] for side in (left, right)))

    def score_all(self, texts: Sequence[str]) -> Doubles:
        """Every text against every other."""
        if self._is_cross_encoder or not texts:
            return np.array([self.score(text, texts) for text in texts]).reshape(
                len(texts), len(texts)
            )
        vectors = unit(self._run([text[:_MOST_CHARACTERS] for text in texts]))
        return as_scores(vectors @ vectors.T)

    def _run(self, items: Sequence[Any]) -> Floats:
        encodings = [
            self._tokenizer.encode(*i) if isinstance(i, tuple) else self._tokenizer.encode(i)
            for i in items
        ]
        groups = list(_batches([len(encoding) for encoding in encodings]))
        results = threads.each(self._run_batch, ([encodings[i] for i in group] for group in groups))
        return np.concatenate(results)[np.argsort(np.concatenate(groups))]

    def _run_batch(self, encodings: list[Any]) -> Floats:
        output, mask = self._forward(encodings)
        return self._pool(output, mask[:, :, None].astype(np.float32)) if self._pool else output

    def _forward(self, encodings: list[Any]) -> tuple[Floats, Array]:
        """The model's output, and which of its tokens aren't padding."""
        ids, mask, types = np.zeros((3, len(encodings), max(map(len, encodings))), np.int64)
        for row, encoding in enumerate(encodings):
            size = len(encoding)
            ids[row, :size], mask[row, :size], types[row, :size] = (
                encoding.ids,
                1,
                encoding.type_ids,
            )
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
        feed["position_ids"] = np.maximum(mask.cumsum(axis=1) - 1, 0)
        try:
            [output] = self._session.run(
                [self._output], {name: feed[name] for name in self._inputs}
            )
        except Exception as error:
            raise ModelError(f"{self.name} can't score texts: {str(error)[:200]}") from error
        return output, mask

    def __reduce__(self) -> tuple[Any, ...]:
        return _load, (self.name,)


RerankerLike: TypeAlias = bool | StrPath | Reranker
"""True for the default transformer; another's name or folder; a Reranker; or False for none."""


@lru_cache(maxsize=2)
def _load(name: str) -> Reranker:
    return Reranker(name)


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
