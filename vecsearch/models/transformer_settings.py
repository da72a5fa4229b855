"""How a transformer is meant to be run, as sentence-transformers' files beside it say."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from vecsearch.errors import ModelError
from vecsearch.runtime.arrays import Array, Floats

SETTINGS_FILES = (
    "modules.json",
    "1_Pooling/config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
)
USUAL_TOKENS = 256  # what the MiniLM models were trained to read

# Each takes (texts, tokens, dim) and a (texts, tokens, 1) mask; padding is at the end.
Pool = Callable[[Floats, Array], Floats]


def _last(tokens: Floats, mask: Array) -> Floats:
    return tokens[np.arange(len(tokens)), mask[:, :, 0].cumsum(axis=1).argmax(axis=1)]


def _weighted_mean(tokens: Floats, mask: Array) -> Floats:
    weights = mask * np.arange(1, mask.shape[1] + 1, dtype=np.float32)[:, None]
    return (tokens * weights).sum(axis=1) / weights.sum(axis=1)


# By sentence-transformers' name: the flag in its older files, and the pooling.
_MODES: dict[str, tuple[str, Pool]] = {
    "cls": ("cls_token", lambda tokens, mask: tokens[:, 0]),
    "max": ("max_tokens", lambda tokens, mask: np.where(mask, tokens, -np.inf).max(axis=1)),
    "mean": ("mean_tokens", lambda tokens, mask: (tokens * mask).sum(axis=1) / mask.sum(axis=1)),
    "mean_sqrt_len_tokens": (
        "mean_sqrt_len_tokens",
        lambda tokens, mask: (tokens * mask).sum(axis=1) / mask.sum(axis=1) ** 0.5,
    ),
    "weightedmean": ("weightedmean_tokens", _weighted_mean),
    "lasttoken": ("lasttoken", _last),
}


class TransformerSettings(msgspec.Struct, frozen=True):
    pooling: list[str]
    later_layers: list[str]  # after the pooling
    pools_prompt: bool
    most_tokens: int
    lower_case: bool
    query_prompt: str
    document_prompt: str

    @classmethod
    def read(cls, folder: Path, name: str) -> "TransformerSettings":
        """Without the files: the mean of all tokens, and no prompts."""
        try:
            modules, pooling, reading, usage = (_settings(folder / f) or {} for f in SETTINGS_FILES)
            layers = {module["type"].rpartition(".")[2] for module in modules}
            named = pooling.get("pooling_mode") or []
            modes = named.split("+") if isinstance(named, str) else list(map(str, named))
            flagged = [m for m, (flag, _) in _MODES.items() if pooling.get(f"pooling_mode_{flag}")]
            prompts = usage.get("prompts") or {}

            def prompt(*roles: str) -> str:
                found = map(prompts.get, (*roles, usage.get("default_prompt_name")))
                return str(next(filter(None, found), ""))

            return cls(
                modes or flagged or ["mean"],
                sorted(layers - {"Transformer", "Pooling", "Normalize"}),
                bool(pooling.get("include_prompt", True)),
                int(reading.get("max_seq_length") or USUAL_TOKENS),
                bool(reading.get("do_lower_case")),
                prompt("query"),
                prompt("document", "passage", "corpus"),
            )
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise ModelError(f"Can't read the settings of {name}: {error}.") from error

    def pool(self, name: str) -> Pool:
        """From a vector for each token to one for the text."""
        if unknown := {*self.later_layers, *self.pooling} - set(_MODES):
            raise ModelError(
                f"{name} ends in {min(unknown)!r}, which its ONNX file leaves out; "
                "export the whole model, with a sentence_embedding output."
            )
        pools = [_MODES[mode][1] for mode in self.pooling]
        return lambda tokens, mask: np.concatenate([pool(tokens, mask) for pool in pools], axis=1)


def _settings(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else None
