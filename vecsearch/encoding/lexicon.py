"""The words seen so far, each spelled and weighted once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from vecsearch.encoding import kernels
from vecsearch.encoding.chunks import SLOTS, ChunkTable
from vecsearch.encoding.pooling import Entries
from vecsearch.encoding.spelling import own_rows_or, spell
from vecsearch.encoding.weighting import weigh
from vecsearch.models.model import Model
from vecsearch.runtime.arrays import Array, Growing, Ints, hash_strings, offsets
from vecsearch.text.words import split_lines


@dataclass(frozen=True)
class Bags:
    """Texts ready to pool: text i is the entries ids[bounds[i]:bounds[i + 1]]."""

    entries: Entries
    known_words: Array  # for each entry
    ids: Array
    bounds: Ints
    # For a model with word pairs: entry i's words are hashes[hash_starts[i]:hash_starts[i + 1]].
    hashes: Array
    hash_starts: Ints


class Lexicon:
    """Numbers words, and chunks of words, as entries. Not thread-safe; its `Bags` are."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._starts = Growing(np.int64, size=1)
        self._rows = Growing(np.int32)
        self._weights = Growing(np.float32)
        self._known_words = Growing(np.int32)
        self._word_ids: dict[str, int] = {}
        self._chunks: ChunkTable | None = None
        self._hashes, self._hash_starts = Growing(np.uint64), Growing(np.int64, size=1)
        if (pairs := model.arrays.get("pair_rows")) is not None:  # an entry for each comes first
            rows = Entries(np.arange(len(pairs) + 1), pairs, np.ones(len(pairs), np.float32))
            self._append(rows, np.zeros(len(pairs), np.int32))
            self._hash_starts.extend(np.zeros(len(pairs), np.int64))

    @property
    def is_full(self) -> bool:
        return self._known_words.size > SLOTS // 2 or self._rows.size > 8 * SLOTS

    def bag_words(self, texts: Sequence[Sequence[str]], compiled: bool) -> Bags:
        """Texts that are already split into words."""
        word_ids = self._word_ids
        words = list(chain.from_iterable(texts))
        if new := list(set(words).difference(word_ids)):
            first = self._known_words.size
            self._learn(new, np.arange(len(new) + 1), compiled)
            word_ids.update(zip(new, range(first, first + len(new)), strict=True))
        ids = np.fromiter(map(word_ids.__getitem__, words), np.int32, len(words))
        return self._bags(ids, offsets(np.fromiter(map(len, texts), np.int64, len(texts))))

    def bag_texts(self, texts: Sequence[str]) -> Bags:
        """The same from whole texts: a kernel finds the chunks, and only new ones are split."""
        self._chunks = self._chunks or ChunkTable(kernels.ROLES[self._model.whole_runs])
        ids, bounds, plain, others = self._chunks.number(texts, self._known_words.size)
        words = plain.split()
        word_bounds = np.arange(len(words) + 1)
        if others:
            tokens = np.array(split_lines(others, self._model.whole_runs), object)
            is_break = tokens == "\n"
            breaks = is_break.nonzero()[0]
            word_bounds = np.concatenate(
                [word_bounds, len(words) + breaks - np.arange(len(breaks))]
            )
            words += tokens[~is_break].tolist()
        if len(word_bounds) > 1:
            self._learn(words, word_bounds, compiled=True)
        return self._bags(ids, bounds)

    def _learn(self, words: list[str], bounds: Ints, compiled: bool) -> None:
        """Add one entry for each run words[bounds[i]:bounds[i + 1]]."""
        model = self._model

        def weighed(others: Sequence[str]) -> Entries:
            return weigh(model, others, spell(model, others, compiled), compiled)

        spelled = own_rows_or(weighed, model, words, "own_keys", "own_rows")
        known_before = offsets(spelled.starts[1:] > spelled.starts[:-1])[bounds]
        self._append(
            Entries(spelled.starts[bounds], spelled.rows, spelled.weights), np.diff(known_before)
        )
        if "pair_rows" in model.arrays:
            self._hash_starts.extend(bounds[1:] + self._hashes.size)
            self._hashes.extend(hash_strings(words))

    def _append(self, entries: Entries, known_words: Array) -> None:
        self._starts.extend(entries.starts[1:] + self._rows.size)
        self._rows.extend(entries.rows)
        self._weights.extend(entries.weights)
        self._known_words.extend(known_words)

    def _bags(self, ids: Array, bounds: Ints) -> Bags:
        entries = Entries(self._starts.values, self._rows.values, self._weights.values)
        hashes = self._hashes.values, self._hash_starts.values
        return Bags(entries, self._known_words.values, ids, bounds, *hashes)
