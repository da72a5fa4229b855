"""The best rows by BM25, without scoring most of them. See `runtime.jit`.

This is MaxScore: only the rarer terms propose rows, and a row is scored only if it could still
enter the list. The result is the same as scoring everything.
"""

from typing import Any

import numpy as np

from vecsearch.keywords.formula import share_of
from vecsearch.keywords.postings import COUNT_BITS, MOST_COUNTED
from vecsearch.neighbors.kernels import insert, lowest_bit
from vecsearch.runtime.arrays import Array, Doubles, Ints, Mask
from vecsearch.runtime.compiling import helper, kernel

_WINDOW = 1 << 11  # rows
_ROUNDING = 1.001  # a bound is raised by this, for its sums in float32


@helper
def _seek(entries: Array, at: int, stop: int, row: Any) -> int:
    """The first entry from `at` on that is of this row or a later one."""
    wanted, step = row << COUNT_BITS, 1
    while at + step < stop and entries[np.uint64(at + step)] < wanted:
        at, step = at + step, 4 * step
    while step > 1:
        step >>= 1
        at += step * ((at + step < stop) & (entries[np.uint64(min(at + step, stop - 1))] < wanted))
    return at + (at < stop and entries[at] < wanted)


@kernel(
    "uint32[], uint32[], uint8[], boolean[], int64[][], float64[], float64, float64, "
    "out int64[], out int64[], out int64[]"
)
def best_rows(
    entries: Array,
    lengths: Array,
    reach: Array,
    allowed: Mask,
    spans: Ints,
    most: Doubles,
    slope: float,
    stretch: float,
    bar: Ints,
    rows: Ints,
    scores: Ints,
) -> int:
    """List the best rows in falling order, and count them.

    The terms come rarest first. No share of a row is over its `reach` times `stretch`. `bar` holds
    a score that a row must beat, which calls on other segments raise too.
    """
    terms, found = len(most), 0
    rest = np.zeros(terms + 1)  # the most that the terms from each on can add
    walked, sought = np.empty(terms, np.int64), np.empty(terms, np.int64)
    for term in range(terms - 1, -1, -1):
        rest[term] = rest[term + 1] + most[term]
        walked[term] = sought[term] = spans[term, 0]
    # For a window's rows: the most that their leading terms give, and a bit for each of those.
    weights, having = np.zeros(_WINDOW, np.float32), np.zeros(_WINDOW, np.uint32)
    hopeful, leading = np.zeros(_WINDOW // 64, np.uint64), terms
    for first in range(0, len(allowed), _WINDOW):
        least = bar[0] = max(bar[0], scores[-1] - 1)  # a tie elsewhere can be an earlier row
        while leading and rest[leading - 1] <= least:
            leading -= 1
        size = np.uint64(min(_WINDOW, len(allowed) - first))
        limit, others = np.float32(least / stretch), np.float32(rest[leading] * _ROUNDING)
        for i in range(_WINDOW):
            weights[i] = having[i] = 0
        for term in range(leading):
            sought[term] = walked[term]
            at, stop = np.uint64(walked[term]), np.uint64(spans[term, 1])
            weight, bit = np.float32(most[term] * _ROUNDING), np.uint32(1 << (term & 31))
            while at < stop:
                own = np.uint64(entries[at] >> COUNT_BITS)
                place = own - np.uint64(first)
                if place >= size:
                    break
                weights[place] += weight
                having[place] |= bit
                if (weights[place] + others) * np.float32(reach[own]) > limit:
                    hopeful[place >> np.uint64(6)] |= np.uint64(1) << (place & np.uint64(63))
                at += np.uint64(1)
            walked[term] = at
        for word in range(len(hopeful)):
            bits, hopeful[word] = hopeful[word], 0
            while bits:
                row = first + 64 * word + np.int64(lowest_bit(bits))
                bits &= bits - np.uint64(1)
                total, share = 0, reach[row] * stretch * _ROUNDING
                for term in range(terms if allowed[row] else 0):
                    if term < leading and not having[row - first] >> (term & 31) & 1:
                        continue
                    if total + share * rest[term] <= least:
                        break
                    end = walked[term] if term < leading else spans[term, 1]
                    i = sought[term] = _seek(entries, sought[term], end, row)
                    if i < end and entries[i] >> COUNT_BITS == row:
                        count = entries[i] & MOST_COUNTED
                        total += int(most[term] * share_of(count, lengths[row], slope))
                if total > max(least, scores[-1]):
                    insert(rows, scores, row, total)
                    found, least = found + 1, max(least, scores[-1])
    return min(found, len(rows))
