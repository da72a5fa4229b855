"""How much each word counts in the average."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from vecsearch.arguments import check_choice
from vecsearch.encoding.misspellings import with_likely_words
from vecsearch.encoding.pooling import Entries, pool
from vecsearch.encoding.spelling import spell_trigrams
from vecsearch.errors import UsageError
from vecsearch.models import vocabulary
from vecsearch.models.model import DAMPING, Model
from vecsearch.option_values import WEIGHTINGS

ADAPTED = "adapted"
_FITTED = ("idf", "sif")
_SIF_SMOOTHING = 1e-3


def with_weighting(model: Model, weighting: str) -> Model:
    """A weighting that was asked for stays: the model no longer adapts by itself."""
    check_choice("weighting", weighting, WEIGHTINGS)
    if weighting != model.weighting:
        if "teacher" in model.settings:
            raise UsageError("A distilled model's weights are part of it; leave `weighting=` out.")
        if weighting == ADAPTED and model.kind != "pieces":
            raise UsageError('Only the default model can be adapted; try `weighting="idf"`.')
        model = unadapted(model) if model.weighting == ADAPTED else model
        arrays = {name: a for name, a in model.arrays.items() if not name.startswith("fitted_")}
        model = replace(model, weighting=weighting, arrays=arrays)
    return replace(model, settings=DAMPING | model.settings | {"can_adapt": False})


def unadapted(model: Model) -> Model:
    """The default model that an adapted one was made from."""
    from vecsearch.models.default_model import default_model  # a query has no need of it

    default = default_model()
    return default if model.dim == default.dim else default.cut(model.dim)


def needs_fitting(model: Model) -> bool:
    if model.weighting == ADAPTED:
        return "trigram_shares" not in model.settings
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
    if model.weighting in _FITTED:
        keys, values = model.arrays["fitted_keys"], model.arrays["fitted_weights"]
        unseen = model.settings["unseen_weight"]
        return spelled.scaled(vocabulary.look_up(keys, values, words, unseen))
    each = np.arange(len(words) + 1)
    lengths = pool(model.vectors, spelled, each[:-1].astype(np.int32), each, compiled=compiled)
    lengths = np.maximum(lengths, 1e-20, dtype=np.float64)
    if model.weighting != ADAPTED:
        return spelled.scaled(lengths ** (model.settings["damping"] - 1))
    # The pieces say what a word means, and its trigrams how it is spelled.
    is_one_piece = np.diff(spelled.starts) == 1
    shares = np.where(is_one_piece, *model.settings["trigram_shares"])
    wanted = lengths ** model.settings["damping"] / np.hypot(1, shares)
    both = spelled.scaled(wanted / lengths) + spell_trigrams(model, words).scaled(wanted * shares)
    return with_likely_words(model, words, ~is_one_piece, both)
