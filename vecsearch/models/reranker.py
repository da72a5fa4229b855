"""A second opinion from a sentence transformer, run by ONNX Runtime on a few texts at a time."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from vecsearch.errors import UsageError
from vecsearch.models.transformer import DEFAULT_TRANSFORMER, Transformer
from vecsearch.models.transformer_settings import USUAL_TOKENS
from vecsearch.runtime.arrays import Array, Doubles, as_scores, paired_scores, unit
from vecsearch.runtime.extras import require
from vecsearch.runtime.feedback import excerpt
from vecsearch.runtime.safe_files import StrPath

TRANSFORMER_SHARE = 0.8


def blend(cosines: Array, opinions: Array) -> Array:
    """The two together rank better than either alone."""
    return as_scores((1 - TRANSFORMER_SHARE) * cosines + TRANSFORMER_SHARE * opinions)


class Reranker:
    """An ONNX sentence encoder, or a cross-encoder, with its tokenizer."""

    def __init__(self, name: str) -> None:
        require("onnxruntime", "rerank", "Reranking")
        whole = Transformer.named(name)
        most_tokens = min(whole.settings.most_tokens, USUAL_TOKENS)  # a query waits for it
        self._model = replace(
            whole, settings=msgspec.structs.replace(whole.settings, most_tokens=most_tokens)
        )
        self.name, self.read_from = name, whole.read_from
        self._is_cross_encoder = self._model.is_cross_encoder

    @staticmethod
    def load(model: RerankerLike = True) -> Reranker:
        """The default model for True, or one by name or folder. It is loaded once."""
        if isinstance(model, Reranker):
            return model
        if model is not True and not isinstance(model, str | os.PathLike):
            raise UsageError(f"rerank takes True, a name or a folder, not {excerpt(model)}.")
        return _load(DEFAULT_TRANSFORMER if model is True else str(model))

    def score(self, query: str, texts: Sequence[str]) -> Doubles:
        """The query against each text."""
        return self.score_pairs([query] * len(texts), texts)

    def score_pairs(self, left: Sequence[str], right: Sequence[str]) -> Doubles:
        """The model's own cosine for each pair; for a cross-encoder, a probability."""
        if not len(left):
            return np.empty(0)
        if self._is_cross_encoder:
            classes = self._model.run(list(zip(left, right, strict=True))).reshape(len(left), -1)
            logits = classes[:, -1] - classes[:, :-1].sum(axis=1)  # of two, the second is "alike"
            return as_scores(0.5 + 0.5 * np.tanh(logits / 2))
        row = {text: i for i, text in enumerate(dict.fromkeys([*left, *right]))}
        vectors = unit(self._model.run(list(row)))
        return paired_scores(*(vectors[[row[text] for text in side]] for side in (left, right)))

    def score_all(self, texts: Sequence[str]) -> Doubles:
        """Every text against every other."""
        if self._is_cross_encoder or not texts:
            return np.array([self.score(text, texts) for text in texts]).reshape(
                len(texts), len(texts)
            )
        vectors = unit(self._model.run(texts))
        return as_scores(vectors @ vectors.T)

    def __reduce__(self) -> tuple[Any, ...]:
        return _load, (self.name,)


type RerankerLike = bool | StrPath | Reranker
"""True for the default transformer; another's name or folder; a Reranker; or False for none."""


@lru_cache(maxsize=2)
def _load(name: str) -> Reranker:
    return Reranker(name)
