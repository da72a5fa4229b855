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
from vecsearch.runtime.arrays import Array, Floats, Ints, Mask, run_edges, slices
from vecsearch.runtime.feedback import progress
from vecsearch.text.markup import unescaped, without_tags
from vecsearch.text.normalising import without
from vecsearch.text.word_classes import FUNCTION_WORDS

_TEXTS_AT_ONCE = 1 << 13
_FROM_EACH_BUCKET = 4
# Short texts share half their words with many others by chance, so only a row's likest such
# pair is judged.
_STRONG = 0.7
_END = bytes([word_sketches.END_OF_TEXT])


class WordCandidates:
    """It knows a row by its rank: its place in the order of keeping."""

    def __init__(self, corpus: Corpus, copies: Copies) -> None:
        self._order, self._groups = copies.order, copies.groups[copies.order]
        ranks = np.argsort(copies.order)
        with progress("Reading words"):
            tasks = corpus.on_rows(_sketch, copies.order[ranks], corpus.options)
            keys, sketches = map(list, zip(*corpus.workers.gather(tasks), strict=True))
        self._sketches = np.concatenate(sketches) if sketches[1:] else sketches[0]
        del sketches
        for words in self._sketches.T:  # one at a time, to need no second copy
            words[ranks] = words.copy()
        salts, ranks = self._groups[ranks].astype(np.uint32), ranks.astype(np.uint32)

        def buckets(column: int) -> Array:
            """The rows that share their key with another, by key."""
            own = np.concatenate([part.pop(column) for part in keys])
            seen, packed = (
                np.zeros(4 << len(own).bit_length(), np.uint8),
                np.empty(len(own), np.uint64),
            )
            packed = packed[: word_sketches.likely_shared(own, salts, ranks, seen, packed)]
            packed.sort()
            is_first = run_edges((packed >> 32).astype(np.uint32))
            members = packed.astype(np.uint32) | is_first[:-1] * word_sketches.OPENS_BUCKET
            return members[~(is_first[:-1] & is_first[1:])]

        self._buckets = threads.each(buckets, range(word_sketches.KEYS))

    def pairs(self, queries: Mask, bases: Mask, threshold: float, most: int) -> tuple[Pairs, Mask]:
        search = partial(self._search, queries[self._order], bases[self._order])
        strong, likest = [Pairs.best([], most)], np.zeros(len(self._order), np.uint64)
        with progress("Comparing"):
            for found, ranks, firsts in threads.stream(search, self._buckets, threads.cores()):
                likest[ranks] = np.maximum(likest[ranks], firsts)
                strong.append(found)
                if sum(len(pairs.queries) for pairs in strong) > 3 * len(strong[0].queries):
                    strong = [Pairs.best(strong, most)]
        ranks = np.flatnonzero(likest)
        best = Pairs.best([*strong, Pairs(ranks, *_unpacked(likest[ranks]))], most)
        # Sharing words says nothing about the cosine, which may be as high as 1.
        return Pairs(self._order[best.queries], self._order[best.bases], 1 + best.scores), bases

    def _search(self, queries: Mask, bases: Mask, members: Array) -> tuple[Pairs, Array, Array]:
        """The strong pairs; and the rows that have any pair, each with its likest."""
        found = np.zeros((len(members), _FROM_EACH_BUCKET), np.int32)
        scores = np.zeros(found.shape, np.float32)
        word_sketches.best_in_buckets(
            members, queries, bases, self._sketches, self._groups, found, scores
        )
        listed = np.flatnonzero(scores[:, 0])
        ranks, found, scores = (
            members[listed] & ~word_sketches.OPENS_BUCKET,
            found[listed],
            scores[listed],
        )
        is_strong = scores >= _STRONG
        later, earlier = ranks[is_strong.nonzero()[0]], found[is_strong]
        strong = Pairs(later.astype(np.int64), earlier.astype(np.int64), scores[is_strong])
        return strong, ranks, _packed(found[:, 0], scores[:, 0])


def _packed(bases: Array, scores: Floats) -> Array:
    """One number that rises with a positive score, and among equals falls with the base."""
    return scores.view(np.uint32).astype(np.uint64) << 32 | ~bases.view(np.uint32)


def _unpacked(packed: Array) -> tuple[Ints, Floats]:
    bases, scores = ~packed.astype(np.uint32), (packed >> 32).astype(np.uint32)
    return bases.astype(np.int64), scores.view(np.float32)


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
