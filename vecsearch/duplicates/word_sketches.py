"""Kernels that sum up a text's words in a few hashes. See `runtime.jit`.

They read bytes, and know wrapping only roughly. That is enough to propose pairs for the judge.
"""

from typing import Any

import numpy as np

from vecsearch.neighbors.kernels import count_bits, insert
from vecsearch.runtime.arrays import Array
from vecsearch.runtime.compiling import helper, kernel

END_OF_TEXT = 0xFF  # never occurs in UTF-8
# Two texts share a band if three of their words' least hashes agree (MinHash). With half their
# words in common, they share one of 24 bands nineteen times in twenty.
_BANDS, _HASHES_PER_BAND = 24, 3
KEYS = _BANDS + 2  # and one for all its words, and one for its first few
SKETCH_WORDS = 5  # 256 bits for its words, and 64 for its numbers
OPENS_BUCKET = np.uint32(1 << 31)
_FIRST_WORDS = 5
_FEWEST_TELLING_WORDS = 2  # with fewer, the common words count too
_PLAIN_WORDS = 60  # later ones go by threes, since all long texts have many words in common
_STEM_BYTES = 5
_MIX = np.uint64(0x9E3779B97F4A7C15)
_FACTORS = (
    np.random.RandomState(0).randint(1 << 31, size=_BANDS * _HASHES_PER_BAND).astype(np.uint32) * 2
    + 1
)
_IS_LETTER = np.array([byte >= 0x80 or chr(byte).isalnum() for byte in range(255)] + [False])
_WINDOW = 48  # a row is compared with this many of its bucket's first rows, and as many before it


@helper
def _mixed(key: Any) -> Any:
    key = (key ^ (key >> np.uint64(32))) * _MIX
    return key ^ (key >> np.uint64(29))


@helper
def _is_sign(text: Array, at: int) -> bool:
    """Whether a character beyond ASCII is punctuation, a symbol or an emoji."""
    return text[at] in (0xC2, 0xE2, 0xEF, 0xF0) or (text[at] == 0xE3 and text[at + 1] == 0x80)


@helper
def _add_words(text: Array, at: int, stop: int, words: Array, count: int) -> int:
    """Hash the words of one chunk. A hash's lowest bit says that it is a number."""
    while at < stop:
        if not _IS_LETTER[text[at]] or 0x80 <= text[at] < 0xC0 or _is_sign(text, at):
            at += 1
            continue
        start, key, is_number = at, np.uint64(0), False
        is_unspaced = 0xE0 <= text[at] <= 0xE9  # Han, kana, Thai: two characters stand for a word
        while at < stop and _IS_LETTER[text[at]] and not _is_sign(text, at):
            is_number |= 48 <= text[at] <= 57
            if is_unspaced and at - start == 6:
                at -= 3
                break
            is_plural = text[at] == 115 and at - start > 2 and not _IS_LETTER[text[at + 1]]
            if is_number or text[start] >= 0x80 or (at - start < _STEM_BYTES and not is_plural):
                key = key * np.uint64(257) + np.uint64(text[at])
            at += 1
        words[count] = _mixed(key + np.uint64(1)) << np.uint64(1) | np.uint64(is_number)
        count += 1
    return count


@helper
def _read_words(text: Array, at: int, words: Array) -> tuple[int, int]:
    """Hash one text's words, but no link, handle, or tag that no word follows.

    Returns where the text ends, and how many words it has.
    """
    count = settled = 0  # the words from `settled` on are tags, or a counter after them
    while text[at] != END_OF_TEXT:
        start = at
        while text[at] > 32 and text[at] != END_OF_TEXT:
            at += 1
        if at == start:
            at += 1
            continue
        first = start
        while first < at - 1 and text[first] not in (35, 36, 64) and not _IS_LETTER[text[first]]:
            first += 1
        stop = first
        while stop < at and not (text[stop] == 104 and text[stop + 1] == text[stop + 2] == 116):
            stop += 1  # up to "htt"
        if text[first] != 64:  # @
            before, count = count, _add_words(text, first, stop, words, count)
            is_tag = text[first] == 35 or (text[first] == 36 and text[first + 1] > 57)
            is_counter = settled < before and count == before + 1 and words[before] & np.uint64(1)
            if count > before and not (is_tag or is_counter):
                settled = count
        if stop < at:
            count = settled or count  # a link ends a run of tags too
    return at, settled or count


@kernel("uint8[], uint64[], out uint64[], out uint32[][], out uint64[][]")
def sketch_texts(text: Array, common: Array, words: Array, keys: Array, sketches: Array) -> None:
    """For lower-case texts that each end in END_OF_TEXT, with two more bytes after the last.

    `common` has the sorted hashes of words to leave out, and `words` is room for one text's.
    """
    least = np.empty(len(_FACTORS), np.uint32)
    at = 0
    for row in range(len(keys)):
        at, count = _read_words(text, at, words)
        at += 1
        telling = 0
        for i in range(count):
            if common[min(np.searchsorted(common, words[i]), len(common) - 1)] != words[i]:
                words[telling], words[i] = words[i], words[telling]
                telling += 1
        count = telling if telling >= _FEWEST_TELLING_WORDS else count
        least.fill(0xFFFFFFFF)
        opening = np.uint64(0)
        for i in range(count):
            word = words[i]
            if i >= _PLAIN_WORDS:
                word = _mixed(word + _mixed(words[i - 1] + _mixed(words[i - 2]))) << np.uint64(1)
            bit = word >> np.uint64(8)
            sketches[row, (bit >> np.uint64(6)) & np.uint64(3)] |= np.uint64(1) << (
                bit & np.uint64(63)
            )
            sketches[row, 4] |= (word & np.uint64(1)) << (bit & np.uint64(63))
            opening = _mixed(opening ^ word) if i < _FIRST_WORDS else opening
            short = np.uint32(word >> np.uint64(32))
            for h in range(len(least)):
                least[h] = min(least[h], np.uint32(short * _FACTORS[h]))
        everything = np.uint64(0)
        for band in range(_BANDS):
            key = np.uint64(0)
            for h in range(band * _HASHES_PER_BAND, (band + 1) * _HASHES_PER_BAND):
                key = _mixed(key + np.uint64(least[h]))
            keys[row, band] = key >> np.uint64(32)
            everything = _mixed(everything ^ key)
        keys[row, _BANDS], keys[row, _BANDS + 1] = (
            everything >> np.uint64(32),
            opening >> np.uint64(32),
        )


@kernel("uint8[], out uint64[]")
def hash_words(text: Array, words: Array) -> int:
    return _read_words(text, 0, words)[1]


@helper
def _likeness(sketches: Array, one: int, other: int) -> float:
    """The share of words in common, or 0 where the judge would surely object."""
    numbers = sketches[one, 4] & sketches[other, 4]
    if numbers != sketches[one, 4] and numbers != sketches[other, 4]:
        return 0.0
    own = theirs = shared = 0
    for part in range(4):
        own += int(count_bits(sketches[one, part]))
        theirs += int(count_bits(sketches[other, part]))
        shared += int(count_bits(sketches[one, part] & sketches[other, part]))
    fewer, more = min(own, theirs), max(own, theirs)
    # The shorter text must lie almost wholly in the longer, and a very short one fill most of it.
    if 4 * shared < 3 * fewer or (shared < 5 and 5 * shared < 3 * more) or not shared:
        return 0.0
    return shared / (own + theirs - shared)


@kernel("uint32[], boolean[], boolean[], uint64[][], uint64[], out int32[][], out float32[][]")
def best_in_buckets(
    members: Array,
    is_query: Array,
    is_base: Array,
    sketches: Array,
    groups: Array,
    found: Array,
    scores: Array,
) -> None:
    """For each row of the buckets, the few likest of its bucket's earlier bases.

    `members` has each bucket's ranks in order, with OPENS_BUCKET set in the first. `found` and
    `scores` have a line of zeros for each.
    """
    bases, count = np.empty(len(members), np.int64), 0
    for at in range(len(members)):
        rank = members[at] & (OPENS_BUCKET - 1)
        if members[at] & OPENS_BUCKET:
            count = 0
        for step in range(min(count, 2 * _WINDOW) if is_query[rank] else 0):
            base = bases[
                step if step < _WINDOW or count <= 2 * _WINDOW else count - 2 * _WINDOW + step
            ]
            score: Any = np.float32(_likeness(sketches, rank, base))
            if score > scores[at, -1] and groups[base] == groups[rank]:
                insert(found[at], scores[at], base, score)
        if is_base[rank]:
            bases[count] = rank
            count += 1


@kernel("uint32[], uint32[], uint32[], out uint8[], out uint64[]")
def likely_shared(keys: Array, salts: Array, ranks: Array, seen: Array, out: Array) -> int:
    """List `key << 32 | rank` for each row whose key another has too, and few others.

    That leaves far fewer to sort. `seen` is zeros, a power of two of them.
    """
    mask, count = np.uint64(len(seen) - 1), 0
    for row in range(len(keys)):
        slot = np.uint64(keys[row] ^ salts[row]) & mask
        seen[slot] = min(seen[slot] + 1, 2)
    for row in range(len(keys)):
        key = np.uint64(keys[row] ^ salts[row])
        out[count] = key << np.uint64(32) | np.uint64(ranks[row])
        count += seen[key & mask] >> 1
    return count


KERNELS = hash_words, sketch_texts, likely_shared, best_in_buckets  # in the order of their use
