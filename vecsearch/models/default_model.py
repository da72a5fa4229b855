"""The default model: WordLlama's table, read from the files that its package installs."""

from functools import cache
from hashlib import shake_256
from importlib.util import find_spec
from pathlib import Path

import msgspec
import numpy as np
from safetensors.numpy import load
from xxhash import xxh3_128_hexdigest

from vecsearch.errors import ModelError
from vecsearch.models import vocabulary
from vecsearch.models.merges import MERGE_SLOTS, first_slot
from vecsearch.models.model import DAMPING, HASHING, Model
from vecsearch.runtime.arrays import Array, read_only

DEFAULT_MODEL = "wordllama"
_WORD_START = "▁"
_INSTALL = "pip install --force-reinstall --no-deps wordllama==0.2.2.post0"
_TABLE_HASH = "321b2639e22cd581ad709a9342b32fcc"  # XXH3-128; thresholds rest on this very table


class _Pieces(msgspec.Struct):
    vocab: dict[str, int]
    merges: list[str]


class _TokenizerFile(msgspec.Struct):
    model: _Pieces


@cache
def default_model() -> Model:
    weights = _installed("weights/l2_supercat_256.safetensors")
    if xxh3_128_hexdigest(weights) != _TABLE_HASH:
        raise ModelError(f"The default model's table is damaged or has changed: {_INSTALL}")
    table = load(weights)["embedding.weight"]
    tokenizer = _installed("tokenizers/l2_supercat_tokenizer_config.json")
    pieces = msgspec.json.decode(tokenizer, type=_TokenizerFile).model

    words = {p[1:]: row for p, row in pieces.vocab.items() if p[0] == _WORD_START and p[1:]}
    keys, rows = vocabulary.build(words, np.array(list(words.values()), np.int32))
    letters = {ord(piece): row for piece, row in pieces.vocab.items() if len(piece) == 1}
    letter_pieces = np.zeros(max(letters) + 1, np.int32)
    letter_pieces[list(letters)] = list(letters.values())
    arrays = {"keys": keys, "rows": rows, "letter_pieces": letter_pieces, "merges": _merges(pieces)}
    return Model(
        name=DEFAULT_MODEL,
        kind="pieces",
        vectors=np.concatenate([table, _random_rows(table.shape[1])]),
        arrays={name: read_only(array) for name, array in arrays.items()},
        weighting="damped",
        settings=HASHING | DAMPING | {"can_adapt": True},
    )


def _installed(name: str) -> bytes:
    # Importing wordllama would be slow, and would configure the root logger.
    package = find_spec("wordllama")
    path = package and package.origin and Path(package.origin).parent / name
    if not path or not path.is_file():
        raise ModelError(f"The default model is missing: {_INSTALL}")
    return path.read_bytes()


def _merges(pieces: _Pieces) -> Array:
    """The hash table, filled a probe at a time for all entries together."""
    text = "\n".join(pieces.merges)
    sides, joined = (
        np.fromiter(map(pieces.vocab.__getitem__, text.replace(" ", gap).split("\n")), np.int64)
        for gap in ("\n", "")
    )
    entries = sides[0::2] << 32 | sides[1::2] << 16 | joined
    table, slots = np.zeros(MERGE_SLOTS, np.int64), first_slot(entries >> 16)
    while len(entries):
        free = table[slots] == 0
        table[slots[free]] = entries[free]
        waiting = table[slots] != entries
        entries, slots = entries[waiting], (slots[waiting] + 1) % len(table)
    return table


def _random_rows(dim: int) -> Array:
    """Unit rows for hashed words, from a hash so that they never vary with numpy's version."""
    noise = shake_256(b"vecsearch").digest(int(HASHING["hashed_rows"]) * dim // 8)
    values = np.array([-(dim**-0.5), dim**-0.5], np.float16)
    return values[np.unpackbits(np.frombuffer(noise, np.uint8))].reshape(-1, dim)
