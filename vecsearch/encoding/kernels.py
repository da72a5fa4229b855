"""The encoder's inner loops. See `runtime.jit` for how and when they are compiled."""

from typing import Any

import numpy as np

from vecsearch.models.merges import MERGE_SLOTS, first_slot
from vecsearch.runtime.compiling import helper, kernel, reordering_helper
from vecsearch.text.words import LONGEST_WORD

Buffer = Any  # an array when compiled, a memoryview when interpreted

END_OF_TEXT = 0xFF  # never occurs in UTF-8

# What `find_chunks` does with each byte: keep it, trim it from a chunk's ends, or stop at it.
_ALPHANUMERIC, _KEEP, _TRIM_START, _TRIM, _STOP = range(5)
_ROLES = np.full(256, _KEEP, np.uint8)
_ROLES[[byte for byte in range(128) if chr(byte).isalnum()]] = _ALPHANUMERIC
_ROLES[list(b"#+;")] = _TRIM_START  # they can end a word or an entity: c#, c++, &lt;
_ROLES[list(b"!\"$%'()*,-./:<=>?@[\\]^_`{|}~")] = _TRIM
_ROLES[[*range(33), END_OF_TEXT]] = _STOP
ROLES = {True: _ROLES, False: _ROLES.copy()}  # by whether runs of Han characters stay whole
ROLES[False][0xE5:0xEA] = _STOP  # the first bytes of most of them
# Plain runs of letters and digits, where whatever is beyond ASCII counts as a letter.
RUN_ROLES = np.where(_ROLES == _ALPHANUMERIC, _ALPHANUMERIC, _STOP).astype(np.uint8)
RUN_ROLES[128:END_OF_TEXT] = _ALPHANUMERIC
_LOWER_CASE = np.frombuffer(bytes(range(256)).lower(), np.uint8)

_MIX = 0x9E3779B97F4A7C15
_NO_MERGE = 1 << 30
_BITS_31 = (1 << 31) - 1


@helper
def _is_link(text: Buffer, start: Any, stop: Any) -> bool:
    """Whether the bytes are one ASCII link and nothing else."""
    at = start + 4 + (text[start + 4] == 115)  # after "http" or "https"
    http = text[start] == 104 and text[start + 1] == text[start + 2] == 116
    if not (http and text[start + 3] == 112 and text[at] == 58):
        return False
    if not (text[at + 1] == text[at + 2] == 47 and 97 <= text[at + 3] <= 122):
        return False
    highest = 0
    for i in range(start, stop):
        highest = max(highest, text[i])
    return highest < 127


@kernel("uint8[], uint8[], uint64, out uint64[], out int32[][], out int64[]")
def find_chunks(
    text: Buffer, role_of: Buffer, seed: Any, keys: Buffer, spans: Buffer, bounds: Buffer
) -> None:
    """Hash the chunks (roughly, the runs between spaces) of texts that end in END_OF_TEXT.

    Text i has the chunks bounds[i]:bounds[i + 1]. A key's lowest bit says that the chunk is
    simple: one ASCII word. Lower-casing, trimming and dropping links only make more chunks
    alike; they never change the words that come out of them.
    """
    one = np.uint64(1)  # unsigned indices spare numba a check for negative ones
    at = found = np.uint64(0)
    texts = 0
    while at < len(text):
        byte = text[at]
        start = stop = at
        key = seed
        simple = False
        if role_of[byte] <= _KEEP:
            running = seed
            roles = seen = np.uint8(0)
            role = role_of[byte]
            while role != _STOP:
                running = (running ^ np.uint64(_LOWER_CASE[text[at]])) * np.uint64(_MIX)
                running ^= running >> np.uint64(32)
                seen = max(seen, role)
                at += one
                if role != _TRIM:
                    key, stop, roles = running, at, seen
                role = role_of[text[at]]
            simple = roles == _ALPHANUMERIC and bool(stop - start <= LONGEST_WORD)
            if not simple and stop - start > 8 and _is_link(text, np.int64(start), np.int64(stop)):
                continue
        elif 0xE5 <= byte <= 0xE9:
            at = stop = at + np.uint64(3)
            letter = byte * 65536 + text[start + one] * 256 + text[stop - one]
            key = (seed ^ np.uint64(letter << 8)) * np.uint64(_MIX)
            key ^= key >> np.uint64(32)
        else:
            at += one
            if byte == END_OF_TEXT:
                texts += 1
                bounds[texts] = found
            continue
        keys[found] = key << np.uint64(2) | np.uint64(2 + simple)  # never 0, the empty slot
        spans[found, 0], spans[found, 1] = start, stop
        found += one


@kernel("uint8[], uint64[], int32[][], boolean, out uint64[][], int64, out int32[], out uint8[]")
def intern_chunks(
    text: Buffer,
    keys: Buffer,
    spans: Buffer,
    simple: bool,
    slots: Buffer,
    known: int,
    ids: Buffer,
    fresh: Buffer,
) -> int:
    """Give ids to the simple chunks, or to the others. `slots` maps keys to ids.

    New chunks are numbered from `known` and written to `fresh`, one a line; the result is
    that buffer's length.
    """
    mask = np.uint64(len(slots) - 1)
    room = len(slots) * 3 // 4
    written = 0
    for chunk in range(len(keys)):
        key = keys[chunk]
        if key & np.uint64(1) != simple:
            continue
        slot = (key >> np.uint64(2)) & mask
        while slots[slot, 0] != key and slots[slot, 0] != 0:
            slot = (slot + np.uint64(1)) & mask
        if slots[slot, 0] == key:
            ids[chunk] = slots[slot, 1]
            continue
        if known < room:
            slots[slot, 0] = key
            slots[slot, 1] = known
        ids[chunk] = known
        known += 1
        for i in range(spans[chunk, 0], spans[chunk, 1]):
            fresh[written] = _LOWER_CASE[text[i]]
            written += 1
        fresh[written] = 10
        written += 1
    return written


@reordering_helper
def _length(vector: Buffer) -> float:
    total = 0.0  # in float64, so that the order of the sum doesn't reach the float32 result
    for d in range(len(vector)):
        total += np.float64(vector[d]) * np.float64(vector[d])
    return np.sqrt(total)


@helper
def _number(value: Any) -> Any:
    """A table's float32 as it is, or its float16, which numba lacks, from the same bits as int16.

    Moved into a float32's place, those bits are the number times 2**-112.
    """
    if isinstance(value, np.int16):
        return np.int32(np.int32(value) << 13 & -0x70000001).view(np.float32) * np.float32(2.0**112)
    return value


_POOLED = "int64[], int32[], float32[], int32[], int64[], boolean, out float32[][], out float32[]"


def _pool(
    table: Buffer,
    starts: Buffer,
    rows: Buffer,
    weights: Buffer,
    ids: Buffer,
    bounds: Buffer,
    normalize: bool,
    out: Buffer,
    lengths: Buffer,
) -> None:
    """Sum the weighted table rows of each text's entries; see `pooling.pool`."""
    # The terms are listed first, each text's padded to a multiple of four with weights of zero.
    # Four rows can then be fetched from memory at once.
    count = 4 * len(bounds)
    for entry in ids:
        count += starts[entry + 1] - starts[entry]
    listed, factors = np.zeros(count, np.uint32), np.zeros(count, np.float32)
    ends, count = np.zeros(len(bounds), np.int64), 0
    for text in range(len(bounds) - 1):
        for at in range(bounds[text], bounds[text + 1]):
            for term in range(starts[ids[at]], starts[ids[at] + 1]):
                listed[count], factors[count] = rows[term], weights[term]
                count += 1
        ends[text + 1] = count = (count + 3) // 4 * 4

    total = np.empty(table.shape[1], np.float32)
    for text in range(len(bounds) - 1):
        total.fill(0)
        for at in range(ends[text], ends[text + 1], 4):
            a, b, c, e = listed[at], listed[at + 1], listed[at + 2], listed[at + 3]
            u, v, w, x = factors[at], factors[at + 1], factors[at + 2], factors[at + 3]
            for d in range(len(total)):
                half = total[d] + u * _number(table[a, d]) + v * _number(table[b, d])
                total[d] = half + w * _number(table[c, d]) + x * _number(table[e, d])
        length = np.float32(_length(total))
        lengths[text] = length
        if len(out):
            scale = np.float32(1) / length if normalize and length > 0 else np.float32(1)
            for d in range(len(total)):
                out[text, d] = total[d] * scale


# By the table's type, so that a process compiles only the one that it uses.
POOL = {
    np.dtype(np.float16): kernel(f"int16[][], {_POOLED}")(_pool),
    np.dtype(np.float32): kernel(f"float32[][], {_POOLED}")(_pool),
}


@helper
def _merged(merges: Buffer, left: int, right: int) -> int:
    """An entry of the table is `left << 32 | right << 16 | merged`, or 0."""
    pair = left << 16 | right
    slot = first_slot(pair)
    while merges[slot] >> 16 != pair:
        if merges[slot] == 0:
            return _NO_MERGE
        slot = (slot + 1) & (MERGE_SLOTS - 1)
    return merges[slot] & 0xFFFF


@helper
def _merge_pieces(merges: Buffer, pieces: Buffer, count: int, pairs: Buffer) -> int:
    """Byte-pair encoding in place. A merged piece's id is also the rank of its merge."""
    for i in range(count - 1):
        pairs[i] = _merged(merges, pieces[i], pieces[i + 1])
    while count > 1:
        best = 0
        for i in range(1, count - 1):
            if pairs[i] < pairs[best]:
                best = i
        if pairs[best] == _NO_MERGE:
            break
        pieces[best] = pairs[best]
        count -= 1
        for i in range(best + 1, count):
            pieces[i] = pieces[i + 1]
            pairs[i] = pairs[i + 1]
        if best > 0:
            pairs[best - 1] = _merged(merges, pieces[best - 1], pieces[best])
        if best < count - 1:
            pairs[best] = _merged(merges, pieces[best], pieces[best + 1])
    return count


@helper
def _add_hashed(
    key: int, hashed: tuple[int, int], weight: float, rows: Buffer, weights: Buffer, at: int
) -> int:
    """Append two signed random rows, so that different keys almost never share both."""
    for _ in range(2):
        key = (key * 1640531527 + 12345) & _BITS_31
        key ^= key >> 15
        rows[at] = hashed[0] + key % hashed[1]
        weights[at] = weight if key // hashed[1] & 1 else -weight
        at += 1
    return at


@kernel(
    "int32[], int64[], int32[], int64[], int64, int64, float64, float64, "
    "out int64[], out int64[], out int32[], out float32[]"
)
def spell_pieces(
    letters: Buffer,
    bounds: Buffer,
    letter_pieces: Buffer,
    merges: Buffer,
    first_hashed: int,
    hashed_rows: int,
    number_length: float,
    spelled_length: float,
    scratch: Buffer,
    counts: Buffer,
    rows: Buffer,
    weights: Buffer,
) -> int:
    """Write each word as rows of a subword table, and return how many were written.

    Word i is the code points letters[bounds[i]:bounds[i + 1]]. Pieces that are bare letters
    say nothing about meaning, and make all texts in a script look alike; such a word is
    spelled by its hashed trigrams instead. Digits are bare pieces in any order, so a word
    with one also gets a hashed share of its own, from the model's random rows.
    """
    half, hashed = len(scratch) // 2, (first_hashed, hashed_rows)
    pieces, pairs = scratch[:half], scratch[half:]
    word_start = letter_pieces[0x2581]
    at = 0
    for word in range(len(bounds) - 1):
        start, size, first = bounds[word], bounds[word + 1] - bounds[word], at
        pieces[0] = word_start
        key = highest = 0
        has_digit = False
        unknown = size > LONGEST_WORD  # only a caller's own token can be; merging is quadratic
        for i in range(0 if unknown else size):
            letter = letters[start + i]
            piece = letter_pieces[letter] if letter < len(letter_pieces) else 0
            pieces[i + 1] = piece
            key = (key * 1000003 + letter) & _BITS_31
            highest = max(highest, letter)
            has_digit |= 48 <= letter <= 57
            unknown |= piece == 0
        count = 0 if unknown else _merge_pieces(merges, pieces, size + 1, pairs)
        skip = 1 if pieces[0] == word_start else 0
        if unknown or (highest >= 0x370 and size > 1 and 4 * (count - skip) >= 3 * size):
            weight = spelled_length / (2 * size) ** 0.5
            for i in range(size):
                before = letters[start + i - 1] if i > 0 else 0
                after = letters[start + i + 1] if i < size - 1 else 0
                trigram = ((before * 1000003 + letters[start + i]) * 1000003 + after) % _BITS_31
                at = _add_hashed(trigram, hashed, weight, rows, weights, at)
        else:
            for i in range(skip, count):
                rows[at] = pieces[i]
                weights[at] = 1.0
                at += 1
            if has_digit:
                at = _add_hashed(key, hashed, number_length / 2**0.5, rows, weights, at)
        counts[word] = at - first
    return at


@kernel("uint8[], int64[], int64, int64, int64, out int64[], out int32[]")
def spell_ngrams(
    text: Buffer, bounds: Buffer, least: int, most: int, buckets: int, counts: Buffer, rows: Buffer
) -> int:
    """fastText's buckets for the character n-grams of UTF-8 words already wrapped in <>."""
    at = 0
    for word in range(len(bounds) - 1):
        first, stop = at, bounds[word + 1]
        for start in range(bounds[word], stop):
            if text[start] & 0xC0 == 0x80:
                continue
            key, end, size = 2166136261, start, 0
            while end < stop and size < most:
                byte = text[end]
                # FNV-1a, over bytes that fastText takes as signed.
                key = ((key ^ (byte | 0xFFFFFF00 if byte > 127 else byte)) * 16777619) & 0xFFFFFFFF
                end += 1
                if end == stop or text[end] & 0xC0 != 0x80:
                    size += 1
                    if size >= least and (size > 1 or (start > bounds[word] and end < stop)):
                        rows[at] = key % buckets
                        at += 1
        counts[word] = at - first
    return at
