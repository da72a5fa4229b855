"""A word that an adapted model hasn't seen leans towards one that it has, if a slip parts them.

Two words are that close if leaving out a letter of either, or of both, makes them equal.
"""

from collections.abc import Sequence

import numpy as np

from vecsearch.encoding.pooling import Entries
from vecsearch.models.model import Model
from vecsearch.runtime.arrays import Array, Ints, Mask, hash_strings, locate, offsets

# These are part of the index format.
_LENGTHS = range(5, 31)  # shorter words are too often one letter from another
_SHARE = 0.5
_BASE = 0x9E3779B97F4A7C15
_POWERS = np.array([pow(_BASE, n, 1 << 64) for n in range(_LENGTHS.stop)], np.uint64)
_INVERSE = np.uint64(pow(_BASE, -1, 1 << 64))


def slip_arrays(words: Sequence[str]) -> dict[str, Array]:
    """For a model that has a row for each of these words, the commonest first."""
    keys, owners = _shortened(words, np.ones(len(words), bool))
    order = np.argsort(owners, kind="stable")
    keys, first = np.unique(keys[order], return_index=True)
    return {"slip_keys": keys, "slip_words": hash_strings(words)[owners[order][first]]}


def with_likely_words(model: Model, words: Sequence[str], doubtful: Mask, own: Entries) -> Entries:
    arrays = model.arrays
    if not len(arrays.get("slip_keys", ())) or not doubtful.any():
        return own
    keys, owners = _shortened(words, doubtful)
    places, found = locate(arrays["slip_keys"], keys)
    known, _ = locate(arrays["own_keys"], arrays["slip_words"][places[found]])
    none = np.iinfo(np.int32).max
    rows = np.full(len(words), none, np.int32)
    np.minimum.at(rows, owners[found], arrays["own_rows"][known])  # commoner words come first
    has = rows != none
    likely = Entries(offsets(has), rows[has], np.full(has.sum(), _SHARE, np.float32))
    return own.scaled(1 - _SHARE * has) + likely


def _shortened(words: Sequence[str], wanted: Mask) -> tuple[Array, Ints]:
    """A hash of each word, whole and without each letter, and whose each hash is."""
    rows = np.flatnonzero(wanted & [len(word) in _LENGTHS and word.isalpha() for word in words])
    chosen = [words[row] for row in rows.tolist()]
    counts = np.fromiter(map(len, chosen), np.int64, len(chosen))
    bounds = offsets(counts)
    letters = np.frombuffer("".join(chosen).encode("utf-32-le"), np.uint32)
    starts, ends = bounds[:-1].repeat(counts), bounds[1:].repeat(counts)
    sums = np.zeros(len(letters) + 1, np.uint64)
    np.cumsum(letters * _POWERS[np.arange(len(letters)) - starts], out=sums[1:])
    without = sums[:-1] - sums[starts] + (sums[ends] - sums[1:]) * _INVERSE
    return np.append(np.diff(sums[bounds]), without), np.append(rows, rows.repeat(counts))
