"""A table of word vectors from a multilingual teacher's own vocabulary.

The teacher gives a word and its translation close vectors, so their averages are close too.
"""

from contextlib import suppress
from typing import Any

import numpy as np
from tokenizers import Tokenizer
from xxhash import xxh3_128_hexdigest

from vecsearch import __version__
from vecsearch.encoding.encoder import Encoder
from vecsearch.encoding.sentence_encoder import SentenceEncoder
from vecsearch.errors import ModelError, StorageError
from vecsearch.models import vocabulary
from vecsearch.models.model import DAMPING, Model
from vecsearch.models.sentence_models import tokenizer_json_of
from vecsearch.models.static_models import inspect_tokenizer
from vecsearch.runtime.arrays import Array, sample_of, slices
from vecsearch.runtime.feedback import log, progress
from vecsearch.runtime.safe_files import cache_folder, replacing
from vecsearch.text.words import fold, has_word

_OTHER_LETTERS = 0.2  # the share of tokens beyond ASCII; English tokenizers have under a tenth
_ROWS_AT_ONCE = 4096
_COMMON_TOKENS = 100_000


def multilingual_table(teacher: Encoder) -> Model | None:
    """None for a teacher whose vocabulary is English, or can't be seen. It is made only once."""
    if not isinstance(teacher, SentenceEncoder):
        return None
    description = tokenizer_json_of(teacher.model)
    if description is None or not _is_multilingual(tokenizer := Tokenizer.from_buffer(description)):
        return None
    identity = repr((teacher.name, teacher.dim, __version__)).encode() + description
    key = xxh3_128_hexdigest(identity + teacher.probes.astype(np.float16).tobytes())
    cached = cache_folder("models") / f"{key}.safetensors"
    with suppress(ModelError):
        return Model.open(cached)
    log.info("%s reads its own vocabulary once, which can take minutes.", teacher.name)
    model = _table(teacher, tokenizer, description)
    with suppress(StorageError), replacing(cached) as draft:
        model.save(draft)
    return model


def _spellings(tokenizer: Any, tokens: list[int]) -> list[str]:
    """Without the marks of a word's start or inside; empty for a token that is no word."""
    decoded = tokenizer.decode_batch([[token] for token in tokens])
    bare = (text.strip().removeprefix("##") for text in decoded)
    return [text if has_word(fold(text)) else "" for text in bare]


def _is_multilingual(tokenizer: Any) -> bool:
    words = list(
        filter(None, _spellings(tokenizer, sample_of(tokenizer.get_vocab_size(), 2000).tolist()))
    )
    return sum(not word.isascii() for word in words) > _OTHER_LETTERS * len(words)


def _table(teacher: SentenceEncoder, tokenizer: Any, description: bytes) -> Model:
    tokens, settings = inspect_tokenizer(description, teacher.name)
    spellings = _spellings(tokenizer, list(range(tokens)))
    # Tokenizers list common tokens first, so a row's number stands for how rare its word is.
    row_of = {word: row for row, word in enumerate(dict.fromkeys(filter(None, spellings)))}
    words = list(row_of)
    table = np.empty((len(words), teacher.dim), np.float16)
    with progress("Reading the teacher's vocabulary", len(words)) as advance:
        for block in slices(len(words), _ROWS_AT_ONCE):
            table[block] = teacher.encode(words[block])
            advance(block.stop - block.start)
    _spread_and_weigh(table)

    # Texts are case-folded, which the tokenizer doesn't expect: it has "Haus", and splits "haus".
    tokenizer.no_padding()
    split = tokenizer.encode_batch_fast(
        [settings["prefix"] + w for w in words], add_special_tokens=False
    )
    whole = [row for row, encoding in enumerate(split) if len(encoding) == 1]
    keys, rows = vocabulary.build((fold(words[row]) for row in whole), np.array(whole, np.int32))
    arrays: dict[str, Array] = {
        "tokenizer": np.frombuffer(description, np.uint8),
        "token_rows": np.array([row_of.get(word, 0) for word in spellings], np.int32),
        "token_weights": np.array(list(map(bool, spellings)), np.float32),
        "keys": keys,
        "rows": rows,
    }
    name = f"the vocabulary of {teacher.name.rpartition('/')[2]}"
    return Model(name, "tokenizer", table, arrays, "damped", settings | DAMPING)


def _spread_and_weigh(table: Array) -> None:
    """Lone words all look alike to a transformer, and more so within a language: whiten them."""
    common = table[:_COMMON_TOKENS].astype(np.float32)
    centre = common.mean(axis=0)
    common -= centre
    amounts, directions = np.linalg.eigh(common.T @ common)
    whitening = directions / np.sqrt(np.maximum(amounts, 0) / amounts.mean() + 0.1)
    for block in slices(len(table), _ROWS_AT_ONCE):
        rows = (table[block] - centre) @ whitening
        rarity = np.log(np.arange(block.start, block.stop) + 10)
        table[block] = rows * (rarity / np.sqrt(np.linalg.norm(rows, axis=1) + 1e-6))[:, None]
