"""From a transformer's vector for each token to one for the text, as the model's files ask."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from vecsearch.errors import ModelError
from vecsearch.runtime.arrays import Array, Floats

MODULES, POOLING = "modules.json", "1_Pooling/config.json"

# Each takes (texts, tokens, dim) and a (texts, tokens, 1) mask; padding is at the end.
Pool = Callable[[Floats, Array], Floats]


def _last(tokens: Floats, mask: Array) -> Floats:
    return tokens[np.arange(len(tokens)), mask.sum(axis=(1, 2)).astype(int) - 1]


def _weighted_mean(tokens: Floats, mask: Array) -> Floats:
    weights = mask * mask.cumsum(axis=1)
    return (tokens * weights).sum(axis=1) / weights.sum(axis=1)


# By sentence-transformers' name: the flag in its older files, and the pooling.
_MODES: dict[str, tuple[str, Pool]] = {
    "cls": ("cls_token", lambda tokens, mask: tokens[:, 0]),
    "max": ("max_tokens", lambda tokens, mask: np.where(mask, tokens, -np.inf).max(axis=1)),
    "mean": ("mean_tokens", lambda tokens, mask: (tokens * mask).sum(axis=1) / mask.sum(axis=1)),
    "mean_sqrt_len_tokens": (
        "mean_sqrt_len_tokens",
        lambda tokens, mask: (tokens * mask).sum(axis=1) / np.sqrt(mask.sum(axis=1)),
    ),
    "weightedmean": ("weightedmean_tokens", _weighted_mean),
    "lasttoken": ("lasttoken", _last),
}


def pooling_of(folder: Path, name: str) -> Pool:
    """The mean if the folder doesn't say, and an error if it asks for what we can't do."""
    try:
        modules, config = _settings(folder / MODULES) or [], _settings(folder / POOLING) or {}
        layers = {module["type"].rpartition(".")[2] for module in modules}
        named = config.get("pooling_mode") or []
        modes = named.split("+") if isinstance(named, str) else list(map(str, named))
        modes = modes or [
            m for m, (flag, _) in _MODES.items() if config.get(f"pooling_mode_{flag}")
        ]
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise ModelError(f"Can't read how {name} pools its tokens: {error}.") from error
    if unknown := (layers - {"Transformer", "Pooling", "Normalize"}) | (set(modes) - set(_MODES)):
        raise ModelError(
            f"{name} ends in {min(unknown)!r}, which its ONNX file leaves out; "
            "export the whole model, with a sentence_embedding output."
        )
    pools = [_MODES[mode][1] for mode in modes or ["mean"]]
    return lambda tokens, mask: np.concatenate([pool(tokens, mask) for pool in pools], axis=1)


def _settings(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else None
