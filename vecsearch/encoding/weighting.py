"""How much each word counts in the average."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from vecsearch.arguments import check_choice
from vecsearch.encoding.pooling import Entries, pool
from vecsearch.errors import UsageError
from vecsearch.models import vocabulary
from vecsearch.models.model import DAMPING, Model
from vecsearch.option_values import WEIGHTINGS

_FITTED = ("idf", "sif")
_SIF_SMOOTHING = 1e-3


def with_weighting(model: Model, weighting: str) -> Model:
    check_choice("weighting", weighting, WEIGHTINGS)
    if weighting == model.weighting:
        return model
    arrays = {name: a for name, a in model.arrays.items() if not name.startswith("fitted_")}
    return replace(model, weighting=weighting, arrays=arrays, settings=DAMPING | model.settings)


def needs_fitting(model: Model) -> bool:
    return model.weighting in _FITTED and "fitted_keys" not in model.arrays


def fit_weights(model: Model, documents: Iterable[Sequence[str]]) -> Model:
    """The model with the statistics of these documents' words, if its weighting uses any."""
    if model.weighting not in _FITTED:
        return model
    seen: Counter[str] = Counter()
    total = 0
    for words in documents:
        seen.update(set(words) if model.weighting == "idf" else words)
        total += 1
    counts = np.array([*seen.values(), 0], np.float64)  # the last stands for unseen words
    if model.weighting == "idf":
        weights = np.log((1 + total) / (1 + counts)) + 1
    else:
        weights = _SIF_SMOOTHING / (_SIF_SMOOTHING + counts / max(counts.sum(), 1))
    keys, values = vocabulary.build(seen, weights.astype(np.float32))
    return replace(
        model,
        arrays=model.arrays | {"fitted_keys": keys, "fitted_weights": values},
        settings=model.settings | {"unseen_weight": float(weights[-1])},
    )


def weigh(model: Model, words: Sequence[str], spelled: Entries, compiled: bool) -> Entries:
    """Scale each word's entry by its weight."""
    if model.weighting == "mean":
        return spelled
    if model.weighting == "damped":
        each = np.arange(len(words) + 1)
        ids = each[:-1].astype(np.int32)
        lengths = pool(model.vectors, spelled, ids, each, compiled=compiled)
        factors = np.maximum(lengths, 1e-20, dtype=np.float64) ** (model.settings["damping"] - 1)
    elif needs_fitting(model):
        raise UsageError(
            f"The {model.weighting} weighting needs a corpus: use encoder.fit(texts) first."
        )
    else:
        keys, values = model.arrays["fitted_keys"], model.arrays["fitted_weights"]
        factors = vocabulary.look_up(keys, values, words, model.settings["unseen_weight"])
    counts = spelled.starts[1:] - spelled.starts[:-1]
    weights = spelled.weights * factors.astype(np.float32).repeat(counts)
    return Entries(spelled.starts, spelled.rows, weights)
