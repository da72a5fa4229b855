"""How each kind of model writes a word as a sum of its rows. An unknown word has no rows."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import chain, compress
from typing import Any

import numpy as np

from vecsearch.encoding import kernels
from vecsearch.encoding.pooling import Entries
from vecsearch.errors import ModelError
from vecsearch.models import vocabulary
from vecsearch.models.model import Model
from vecsearch.runtime.arrays import Array, offsets
from vecsearch.text.words import LONGEST_WORD

_ACCENTS = re.compile("[\u0300-\u036f]")


def spell(model: Model, words: Sequence[str], compiled: bool) -> Entries:
    speller = _SPELLERS[model.kind]
    rest = speller and partial(speller, model, compiled=compiled)
    # A word that is one piece merges into it anyway; looking it up first only pays in Python.
    is_direct = model.kind == "pieces" and compiled
    spelled = rest(words) if rest and is_direct else own_rows_or(rest, model, words)
    rows = spelled.rows
    # Kernels don't check bounds, and a model may come from someone else's index.
    if len(rows) and not 0 <= rows.min() <= rows.max() < len(model.vectors):
        raise ModelError(f"{model.name} is damaged: it refers to rows that it doesn't have.")
    return Entries(spelled.starts, rows.astype(np.int32, copy=False), spelled.weights)


def spell_trigrams(model: Model, words: Sequence[str]) -> Entries:
    """A vector of about unit length for each word's spelling, without accents: hashed rows."""
    bare = [
        word if word.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFD", word))
        for word in words
    ]
    counts = _lengths(bare)
    letters = np.frombuffer("".join(bare).encode("utf-32-le"), np.uint32).astype(np.uint64)
    is_inside = np.ones(len(letters) + 1, np.uint64)
    is_inside[offsets(counts)] = 0
    before, after = np.roll(letters, 1) * is_inside[:-1], np.roll(letters, -1) * is_inside[1:]
    keys = (before << 42 | letters << 21 | after) * np.uint64(0x9E3779B97F4A7C15)
    keys = ((keys ^ keys >> 32) * np.uint64(0x9E3779B97F4A7C15) >> 32).astype(np.int64)
    hashed_rows = int(model.settings["hashed_rows"])
    rows = len(model.vectors) - hashed_rows + (keys >> 1) % hashed_rows
    weights = (2 * (keys & 1) - 1) / np.sqrt(counts.repeat(counts))
    return Entries(offsets(counts), rows.astype(np.int32), weights.astype(np.float32))


def _lengths(items: Sequence[Any]) -> Array:
    return np.fromiter(map(len, items), np.int64, len(items))


def own_rows_or(
    rest: Callable[[Sequence[str]], Entries] | None,
    model: Model,
    words: Sequence[str],
    keys: str = "keys",
    rows: str = "rows",
) -> Entries:
    """Takes a word's own row if the arrays so named have one, and leaves the others to `rest`."""
    if rest and keys not in model.arrays:
        return rest(words)
    own = vocabulary.look_up(model.arrays[keys], model.arrays[rows], words, -1)
    unknown = own < 0
    counts = (~unknown).astype(np.int64)
    others = list(compress(words, unknown.tolist())) if rest else []
    if rest is None or not others:
        return Entries(offsets(counts), own[~unknown], np.ones(counts.sum(), np.float32))
    spelled = rest(others)
    counts[unknown] = np.diff(spelled.starts)
    listed = own.repeat(counts)
    weights, gaps = np.ones(len(listed), np.float32), listed < 0
    listed[gaps], weights[gaps] = spelled.rows, spelled.weights
    return Entries(offsets(counts), listed, weights)


def _by_pieces(model: Model, words: Sequence[str], compiled: bool) -> Entries:
    letters = np.frombuffer("".join(words).encode("utf-32-le"), np.int32)
    counts = np.empty(len(words), np.int64)
    room = 2 * (len(letters) + len(counts))
    rows, weights = np.empty(room, np.int32), np.empty(room, np.float32)
    hashed_rows = int(model.settings["hashed_rows"])
    written = kernels.spell_pieces(
        letters,
        offsets(_lengths(words)),
        model.arrays["letter_pieces"],
        model.arrays["merges"],
        len(model.vectors) - hashed_rows,
        hashed_rows,
        float(model.settings["number_length"]),
        float(model.settings["spelled_length"]),
        np.empty(2 * (LONGEST_WORD + 2), np.int64),
        counts,
        rows,
        weights,
        compiled=compiled,
    )
    return Entries(offsets(counts), rows[:written], weights[:written])


def _by_ngrams(model: Model, words: Sequence[str], compiled: bool) -> Entries:
    least, most, buckets = (int(model.settings[key]) for key in ("min_n", "max_n", "buckets"))
    wrapped = [f"<{word}>".encode() for word in words]
    text = np.frombuffer(b"".join(wrapped), np.uint8)
    counts = np.empty(len(words), np.int64)
    rows = np.empty(len(text) * max(most, 0), np.int32)
    bounds = offsets(_lengths(wrapped))
    written = kernels.spell_ngrams(
        text, bounds, least, most, buckets, counts, rows, compiled=compiled
    )
    weights = (1 / np.maximum(counts, 1)).astype(np.float32).repeat(counts)
    return Entries(offsets(counts), rows[:written] + (len(model.vectors) - buckets), weights)


@lru_cache(maxsize=4)
def _tokenizer(model: Model) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_buffer(model.arrays["tokenizer"].tobytes())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def _by_tokenizer(model: Model, words: Sequence[str], compiled: bool) -> Entries:
    prefix, unknown = model.settings["prefix"], model.settings["unknown"]
    encoded = _tokenizer(model).encode_batch_fast(
        [prefix + word for word in words], add_special_tokens=False
    )
    tokens = [[token for token in word.ids if token != unknown] for word in encoded]
    flat = np.fromiter(chain.from_iterable(tokens), np.int64)
    rows, weights = model.arrays["token_rows"][flat], model.arrays["token_weights"][flat]
    return Entries(offsets(_lengths(tokens)), rows, weights)


_SPELLERS = {"words": None, "ngrams": _by_ngrams, "pieces": _by_pieces, "tokenizer": _by_tokenizer}
