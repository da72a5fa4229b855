"""Inner loops that FAISS or numpy would run several times slower. See `runtime.jit`."""

from typing import Any

import numpy as np

from vecsearch.runtime.arrays import Array, Floats
from vecsearch.runtime.jit import Kernel, helper


@Kernel
def product_codes(vectors: Floats, centroids: Floats, out: Array) -> None:
    """FAISS's four-bit product codes, working across all groups of a vector at once.

    `centroids` is shaped (16, dimensions in a group, groups).
    """
    choices, width, groups = centroids.shape
    vector = np.empty((width, groups), np.float32)
    distance, least = np.empty(groups, np.float32), np.empty(groups, np.float32)
    nearest = np.zeros(groups + 1, np.int32)
    for row in range(len(vectors)):
        for group in range(groups):
            for d in range(width):
                vector[d, group] = vectors[row, group * width + d]
        least.fill(np.inf)
        for choice in range(choices):
            distance.fill(0)
            for d in range(width):
                for group in range(groups):
                    gap = vector[d, group] - centroids[choice, d, group]
                    distance[group] += gap * gap
            for group in range(groups):
                nearest[group] = choice if distance[group] < least[group] else nearest[group]
                least[group] = min(distance[group], least[group])
        for byte in range(out.shape[1]):
            out[row, byte] = nearest[2 * byte] | nearest[2 * byte + 1] << 4


@helper
def _count_bits(bits: Any) -> Any:
    """The usual sequence, which LLVM turns into one instruction."""
    bits = bits - ((bits >> np.uint64(1)) & np.uint64(0x5555555555555555))
    pairs = np.uint64(0x3333333333333333)
    bits = (bits & pairs) + ((bits >> np.uint64(2)) & pairs)
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (bits * np.uint64(0x0101010101010101)) >> np.uint64(56)


@helper
def _differing_bits(sketches: Array, row: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    first = _count_bits(sketches[0, row] ^ a) + _count_bits(sketches[1, row] ^ b)
    return first + _count_bits(sketches[2, row] ^ c) + _count_bits(sketches[3, row] ^ d)


@Kernel
def best_earlier(
    values: Array,
    scales: Floats,
    groups: Array,
    sketches: Array,
    queries: Array,
    bases: Array,
    most_bits: Any,
    threshold: float,
    slack: float,
    found: Array,
    scores: Floats,
    touched: Array,
) -> None:
    """For each query row, its best earlier base rows; see `join.near_pairs`.

    `sketches` is shaped (4, rows). Only pairs whose sketches differ in at most `most_bits`
    are scored. `found` and `scores` are shaped (queries, most), and start at -1 and -inf.
    """
    theirs = np.empty((4, len(bases)), np.uint64)
    for word in range(4):
        for j in range(len(bases)):
            theirs[word, j] = sketches[word, bases[j]]
    differing = np.empty(128, np.uint64)
    last, earlier = found.shape[1] - 1, 0
    for q in range(len(queries)):
        row = queries[q]
        while earlier < len(bases) and bases[earlier] < row:
            earlier += 1
        a, b, c, d = sketches[0, row], sketches[1, row], sketches[2, row], sketches[3, row]
        for start in range(0, earlier, len(differing)):
            first, count = np.uint64(start), np.uint64(min(len(differing), earlier - start))
            fewest = np.uint64(256)
            for j in range(count):
                differing[j] = bits = _differing_bits(theirs, first + j, a, b, c, d)
                fewest = min(fewest, bits)
            if fewest > most_bits:
                continue
            for j in range(count):
                if differing[j] > most_bits:
                    continue
                base = bases[first + j]
                if groups[base] != groups[row]:
                    continue
                product = np.int32(0)
                for i in range(values.shape[1]):
                    product = np.int32(
                        product + np.int32(values[row, i]) * np.int32(values[base, i])
                    )
                score = np.float32(product) * scales[base] * scales[row]
                if score < threshold - slack * (scales[base] + scales[row]):
                    continue
                touched[base] = True
                if score > scores[q, last]:
                    place = last
                    while place > 0 and scores[q, place - 1] < score:
                        scores[q, place], found[q, place] = (
                            scores[q, place - 1],
                            found[q, place - 1],
                        )
                        place -= 1
                    scores[q, place], found[q, place] = score, base
            if scores[q, last] > 0.9995:  # as good as equal; more of them could tell us nothing
                touched[row] = True
                break
