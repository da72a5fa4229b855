"""Pairs of neighbouring words, for which a distilled model has rows of their own."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from vecsearch.encoding.lexicon import Bags
from vecsearch.models.model import Model
from vecsearch.models.vocabulary import hash_pairs
from vecsearch.runtime.arrays import (
    Array,
    Floats,
    Ints,
    Mask,
    hash_strings,
    locate,
    merged_runs,
    offsets,
    ranges,
)


def pairs_in(hashes: Array, bounds: Ints) -> tuple[Array, Mask]:
    """For the words of texts in a row: each one's pair with the next, and if they share a text."""
    is_inside = np.ones(len(hashes) + 1, bool)
    is_inside[bounds] = False
    return hash_pairs(hashes, np.roll(hashes, -1)), is_inside[1:]


def with_pairs(model: Model, bags: Bags) -> tuple[Array, Ints]:
    """The bags' ids and bounds, with each text's known pairs after its words."""
    if "pair_keys" not in model.arrays:
        return bags.ids, bags.bounds
    first = bags.hash_starts[bags.ids]
    counts = bags.hash_starts[bags.ids + 1] - first
    bounds = offsets(counts)[bags.bounds]
    keys, is_inside = pairs_in(bags.hashes[ranges(first, counts)], bounds)
    places, is_known = locate(model.arrays["pair_keys"], keys)
    is_known &= is_inside
    pair_bounds = offsets(is_known)[bounds]
    ids = np.concatenate(
        [bags.ids, places[is_known]], dtype=np.int32
    )  # the lexicon's first entries
    return ids[merged_runs(bags.bounds, pair_bounds)], bags.bounds + pair_bounds


def known_pairs(model: Model, words: Sequence[str]) -> tuple[list[str], Floats]:
    """The distinct pairs among one text's words, and what each adds to its sum."""
    hashes = hash_strings(words)
    keys = model.arrays.get("pair_keys", hashes[:0])
    places, is_known = locate(keys, hash_pairs(hashes[:-1], hashes[1:]))
    starts = np.flatnonzero(is_known).tolist()
    counts = Counter((f"{words[i]} {words[i + 1]}", places[i]) for i in starts)
    vectors = np.empty((len(counts), model.dim), np.float32)
    for row, ((_, place), count) in enumerate(counts.items()):
        vectors[row] = count * model.vectors[model.arrays["pair_rows"][place]].astype(np.float32)
    return [pair for pair, _ in counts], vectors
