"""A map from words to numbers that opens instantly, however large."""

from collections.abc import Iterable, Sequence

import numpy as np

from vecsearch.runtime.arrays import Array, hash_strings, locate
from vecsearch.text.words import fold


def build(words: Iterable[str], values: Array) -> tuple[Array, Array]:
    """The words' sorted 64-bit hashes, and their values. A repeated word keeps its first."""
    keys, first = np.unique(hash_strings(words), return_index=True)
    return keys, values[first]


def build_rows(words: Sequence[str]) -> tuple[Array, Array]:
    """`build` from each word to its row.

    Texts are case-folded, so where a table lacks "paris", its first (most frequent) word
    that folds to "paris" stands in.
    """
    rows = np.arange(len(words), dtype=np.int32)
    return build([*words, *map(fold, words)], np.concatenate([rows, rows]))


def look_up(keys: Array, values: Array, words: Sequence[str], missing: float) -> Array:
    places, found = locate(keys, hash_strings(words))
    result = np.full(len(words), missing, values.dtype)
    result[found] = values[places[found]]
    return result


def hash_pairs(first: Array, second: Array) -> Array:
    """From the hashes of words to those of ordered pairs of them."""
    return first * np.uint64(0x9E3779B97F4A7C15) + second
