"""Pairs of rows that share most of their words, or their first few."""

from functools import cache, partial

import numpy as np

from vecsearch.duplicates import word_sketches
from vecsearch.duplicates.copies import Copies
from vecsearch.duplicates.corpus import Corpus
from vecsearch.duplicates.options import DedupeOptions
from vecsearch.duplicates.shards import Shard, rows_at_once, texts_at
from vecsearch.neighbors.join import Pairs
from vecsearch.runtime import threads
from vecsearch.runtime.arrays import Array, Ints, Mask, rank_in_group, slices
from vecsearch.runtime.feedback import progress
from vecsearch.text.markup import unescaped, without_tags
from vecsearch.text.normalising import without
from vecsearch.text.word_classes import FUNCTION_WORDS

_TEXTS_AT_ONCE = 1 << 13
_FROM_EACH_BUCKET = 4
# Short texts share half their words with many others by chance, so only a row's likest such
# pair is judged.
_STRONG, _WEAK_PAIRS = 0.7, 1
_END = bytes([word_sketches.END_OF_TEXT])


class WordCandidates:
    """It knows a row by its rank: its place in the order of keeping."""

    def __init__(self, corpus: Corpus, copies: Copies) -> None:
        self._order, self._groups = copies.order, copies.groups[copies.order]
        ranks = np.argsort(copies.order)
        with progress("Reading words"):
            tasks = corpus.on_rows(_sketch, copies.order[ranks], corpus.options)
            keys, sketches = map(list, zip(*corpus.workers.gather(tasks), strict=True))
        self._sketches = np.empty((len(ranks), word_sketches.SKETCH_WORDS), np.uint64)
        self._sketches[ranks] = np.concatenate(sketches) if sketches[1:] else sketches[0]
        del sketches
        salts, ranks = self._groups[ranks].astype(np.uint32), ranks.astype(np.uint32)

        def buckets(column: int) -> tuple[Array, Array]:
            """The keys that several rows have, in order, and those rows."""
            own = np.concatenate([part.pop(column) for part in keys])
            seen, packed = (
                np.zeros(4 << len(own).bit_length(), np.uint8),
                np.empty(len(own), np.uint64),
            )
            packed = packed[: word_sketches.likely_shared(own, salts, ranks, seen, packed)]
            packed.sort()
            own = (packed >> 32).astype(np.uint32)
            is_shared = np.zeros(len(own), bool)
            is_shared[1:] = own[1:] == own[:-1]
            is_shared[:-1] |= is_shared[1:].copy()
            return own[is_shared], packed[is_shared].astype(np.uint32)

        self._buckets = threads.each(buckets, range(word_sketches.KEYS))

    def pairs(self, queries: Mask, bases: Mask, threshold: float, most: int) -> tuple[Pairs, Mask]:
        search = partial(self._search, queries[self._order], bases[self._order])
        best = Pairs.best([], most)
        with progress("Comparing"):
            for found in threads.stream(search, self._buckets):
                best = Pairs.best([best, found], most)
        best = best.take((best.scores >= _STRONG) | (rank_in_group(best.queries) < _WEAK_PAIRS))
        # Sharing words says nothing about the cosine, which may be as high as 1.
        return Pairs(self._order[best.queries], self._order[best.bases], 1 + best.scores), bases

    def _search(self, queries: Mask, bases: Mask, buckets: tuple[Array, Array]) -> Pairs:
        keys, ranks = buckets
        found = np.full((len(keys), _FROM_EACH_BUCKET), -1, np.int64)
        scores = np.zeros(found.shape, np.float32)
        word_sketches.best_in_buckets(
            keys, ranks, queries, bases, self._sketches, self._groups, found, scores
        )
        listed = found >= 0
        return Pairs(ranks[listed.nonzero()[0]].astype(np.int64), found[listed], scores[listed])


def _sketch(shard: Shard, rows: Ints, options: DedupeOptions) -> tuple[dict[int, Array], Array]:
    """Each key's column is an array of its own, to be let go of once it has been used."""
    keys = {column: np.empty(len(rows), np.uint32) for column in range(word_sketches.KEYS)}
    sketches = np.zeros((len(rows), word_sketches.SKETCH_WORDS), np.uint64)
    common = _common_hashes()

    def sketch(block: slice) -> None:
        texts = texts_at(shard, rows[block])
        if options.ignore:
            texts = [without(text, options.ignored) for text in texts]
        texts = [unescaped(without_tags(t)) if "<" in t or "&" in t else t for t in texts]
        words = np.empty(2 * max(map(len, texts)) + 1, np.uint64)
        own = np.empty((len(texts), len(keys)), np.uint32)
        word_sketches.sketch_texts(_as_bytes(texts), common, words, own, sketches[block])
        for column, values in keys.items():
            values[block] = own[:, column]

    size = rows_at_once(_TEXTS_AT_ONCE, len(shard.texts), shard.characters)
    threads.each(sketch, slices(len(rows), size))
    return keys, sketches


def _as_bytes(texts: list[str]) -> Array:
    return np.frombuffer(
        _END.join([*map(str.encode, map(str.lower, texts)), b"", b"", b""]), np.uint8
    )


@cache
def _common_hashes() -> Array:
    common = " ".join([*FUNCTION_WORDS, "rt mt via re ve ll m d t"])
    words = np.empty(len(common), np.uint64)
    return np.sort(words[: word_sketches.hash_words(_as_bytes([common]), words)])
