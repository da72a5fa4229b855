"""Model2Vec and sentence-transformers static models: a table and a tokenizer in a folder."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from vecsearch.errors import ModelError
from vecsearch.models.model import Model
from vecsearch.models.model_files import read_safetensors
from vecsearch.models.transformer import WEIGHTS

_TABLE_NAMES = ("embeddings", "embedding.weight")


def is_transformer(folder: Path) -> bool:
    """Static models can come with an ONNX file too, so their table counts first."""
    if (folder / "0_StaticEmbedding").is_dir():
        return False
    if (folder / "model.safetensors").is_file():
        with suppress(SafetensorError), safe_open(folder / "model.safetensors", "numpy") as file:
            return set(file.keys()).isdisjoint(_TABLE_NAMES)
        return False
    return any((folder / name).is_file() for name in (*WEIGHTS, "modules.json", "config.json"))


def from_folder(folder: Path, name: str) -> Model:
    if (folder / "0_StaticEmbedding").is_dir():
        folder = folder / "0_StaticEmbedding"
    for file in ("model.safetensors", "tokenizer.json"):
        if not (folder / file).is_file():
            raise ModelError(f"{name} is not a model: it has no {file}.")
    arrays = read_safetensors(folder / "model.safetensors")[0]
    table = next((arrays[key] for key in _TABLE_NAMES if key in arrays), None)
    if table is None or table.ndim != 2 or not table.size:
        raise ModelError(f"{name} is not a static model: it has no table of embeddings.")
    if not np.isfinite(table).all():
        raise ModelError(f"{name} holds NaN or infinite numbers.")
    description = (folder / "tokenizer.json").read_bytes()
    tokens, settings = inspect_tokenizer(description, name)
    # Model2Vec can share rows between tokens, and keep their weights apart.
    rows = arrays.get("mapping", np.arange(len(table)))
    weights = arrays.get("weights", np.ones(len(rows)))
    if min(len(rows), len(weights)) < tokens:
        raise ModelError(f"{name} has {tokens:,} tokens but vectors for only {len(rows):,}.")
    return Model(
        name=name,
        kind="tokenizer",
        vectors=table if table.dtype == np.float16 else table.astype(np.float32),
        arrays={
            "tokenizer": np.frombuffer(description, np.uint8),
            "token_rows": rows.astype(np.int32),
            "token_weights": weights.astype(np.float32).ravel(),
        },
        settings=settings,
    )


def inspect_tokenizer(description: bytes, name: str) -> tuple[int, dict[str, Any]]:
    from tokenizers import Tokenizer

    try:
        tokenizer = Tokenizer.from_buffer(description)
    except ValueError as error:
        raise ModelError(f"The tokenizer.json of {name} can't be read: {error}.") from error
    parsed = json.loads(description)
    unknown = parsed["model"].get("unk_id")
    if token := parsed["model"].get("unk_token"):
        unknown = tokenizer.token_to_id(token)
    # Byte-level tokenizers make the space before a word part of its first token.
    prefix = " " if "ByteLevel" in json.dumps(parsed.get("pre_tokenizer")) else ""
    return tokenizer.get_vocab_size(), {"prefix": prefix, "unknown": unknown, "whole_runs": True}
