"""How each kind of model writes a word as a sum of its rows. An unknown word has no rows."""

from collections.abc import Callable, Sequence
from functools import lru_cache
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

Spelling = tuple[Array, Array, Array]  # how many rows each word has; the rows; their weights


def spell(model: Model, words: Sequence[str], compiled: bool) -> Entries:
    counts, rows, weights = _SPELLERS[model.kind](model, words, compiled)
    # Kernels don't check bounds, and a model may come from someone else's index.
    if len(rows) and not 0 <= rows.min() <= rows.max() < len(model.vectors):
        raise ModelError(f"{model.name} is damaged: it refers to rows that it doesn't have.")
    return Entries(offsets(counts), rows.astype(np.int32, copy=False), weights)


def _lengths(items: Sequence[Any]) -> Array:
    return np.fromiter(map(len, items), np.int64, len(items))


def _by_look_up(
    rest: Callable[[Model, Sequence[str], bool], Spelling] | None,
) -> Callable[[Model, Sequence[str], bool], Spelling]:
    """A speller that takes a word's own row if it has one, and leaves the others to `rest`."""

    def speller(model: Model, words: Sequence[str], compiled: bool) -> Spelling:
        own = vocabulary.look_up(model.arrays["keys"], model.arrays["rows"], words, -1)
        unknown = own < 0
        counts = (~unknown).astype(np.int64)
        others = list(compress(words, unknown.tolist())) if rest else []
        if rest is None or not others:
            rows = own[~unknown]
            return counts, rows, np.ones(len(rows), np.float32)
        counts[unknown], other_rows, other_weights = rest(model, others, compiled)
        rows = own.repeat(counts)
        weights, gaps = np.ones(len(rows), np.float32), rows < 0
        rows[gaps], weights[gaps] = other_rows, other_weights
        return counts, rows, weights

    return speller


def _by_pieces(model: Model, words: Sequence[str], compiled: bool) -> Spelling:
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
        (len(model.vectors) - hashed_rows, hashed_rows),
        float(model.settings["number_length"]),
        float(model.settings["spelled_length"]),
        np.empty(2 * (LONGEST_WORD + 2), np.int64),
        counts,
        rows,
        weights,
        compiled=compiled,
    )
    return counts, rows[:written], weights[:written]


def _by_pieces_or_look_up(model: Model, words: Sequence[str], compiled: bool) -> Spelling:
    """A word that is one piece merges into it anyway; looking it up first only pays in Python."""
    return (_by_pieces if compiled else _by_look_up(_by_pieces))(model, words, compiled)


def _by_ngrams(model: Model, words: Sequence[str], compiled: bool) -> Spelling:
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
    return counts, rows[:written] + (len(model.vectors) - buckets), weights


@lru_cache(maxsize=4)
def _tokenizer(model: Model) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_buffer(model.arrays["tokenizer"].tobytes())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def _by_tokenizer(model: Model, words: Sequence[str], compiled: bool) -> Spelling:
    prefix, unknown = model.settings["prefix"], model.settings["unknown"]
    encoded = _tokenizer(model).encode_batch_fast(
        [prefix + word for word in words], add_special_tokens=False
    )
    tokens = [[token for token in word.ids if token != unknown] for word in encoded]
    flat = np.fromiter(chain.from_iterable(tokens), np.int64)
    return _lengths(tokens), model.arrays["token_rows"][flat], model.arrays["token_weights"][flat]


_SPELLERS = {
    "words": _by_look_up(None),
    "ngrams": _by_look_up(_by_ngrams),
    "pieces": _by_pieces_or_look_up,
    "tokenizer": _by_tokenizer,
}
