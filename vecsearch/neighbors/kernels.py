"""Inner loops that FAISS or numpy would run several times slower. See `runtime.jit`."""

from typing import Any

import numpy as np

from vecsearch.runtime.arrays import Array, Floats
from vecsearch.runtime.compiling import helper, kernel, reordering_helper

SKETCH_BITS = 256


@kernel("float32[][], float32[][][], out uint8[][]")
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


@reordering_helper
def _dot(values: Array, query: Floats) -> Any:
    total = np.float32(0)
    for d in range(len(values)):
        total += np.float32(values[d]) * query[d]
    return total


@helper
def products(values: Array, query: Floats, rows: Array, out: Floats) -> None:
    """Of a query with some one-byte rows."""
    # Touching the rows first lets the processor fetch many of them at once.
    for start in range(0, len(rows), 32):
        stop = min(start + 32, len(rows))
        for i in range(start, stop):
            out[i] = values[rows[i], 0] + values[rows[i], values.shape[1] // 2]
        for i in range(start, stop):
            out[i] = _dot(values[rows[i]], query)


@kernel("int8[][], float32[][], int64[][], out float32[][]")
def row_products(values: Array, queries: Floats, rows: Array, out: Floats) -> None:
    """Of each query with the rows on its own line of `rows`."""
    for q in range(len(queries)):
        products(values, queries[q], rows[q], out[q])


@helper
def count_bits(bits: Any) -> Any:
    """The usual sequence, which LLVM turns into one instruction."""
    bits = bits - ((bits >> np.uint64(1)) & np.uint64(0x5555555555555555))
    pairs = np.uint64(0x3333333333333333)
    bits = (bits & pairs) + ((bits >> np.uint64(2)) & pairs)
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (bits * np.uint64(0x0101010101010101)) >> np.uint64(56)


@helper
def lowest_bit(bits: Any) -> Any:
    """Its place."""
    return count_bits(~bits & (bits - np.uint64(1)))


@helper
def _differing_bits(sketches: Array, row: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    first = count_bits(sketches[0, row] ^ a) + count_bits(sketches[1, row] ^ b)
    return first + count_bits(sketches[2, row] ^ c) + count_bits(sketches[3, row] ^ d)


@helper
def _most_differing_bits(cosine: float) -> Any:
    """A random plane parts two vectors with probability angle / π; allow 2.5 deviations more."""
    chance = np.arccos(min(max(cosine - 0.003, -1.0), 1.0)) / np.pi
    return np.uint64(SKETCH_BITS * chance + 2.5 * np.sqrt(SKETCH_BITS * chance * (1 - chance)))


@helper
def _product(values: Array, one: int, other: int) -> Any:
    total = np.int32(0)
    for d in range(values.shape[1]):
        total = np.int32(total + np.int32(values[one, d]) * np.int32(values[other, d]))
    return np.float32(total)


@helper
def insert(found: Array, scores: Array, base: Any, score: Any) -> None:
    """Into a list that is kept in falling order; its last drops out."""
    place = len(scores) - 1
    while place > 0 and scores[place - 1] < score:
        scores[place], found[place] = scores[place - 1], found[place - 1]
        place -= 1
    scores[place], found[place] = score, base


@kernel(
    "int8[][], float32[], uint64[], uint64[][], int64[], int64[], float64, float64, "
    "out int64[][], out float32[][]"
)
def best_earlier(
    values: Array,
    scales: Floats,
    groups: Array,
    sketches: Array,
    queries: Array,
    bases: Array,
    threshold: float,
    slack: float,
    found: Array,
    scores: Floats,
) -> None:
    """For each query row, its best earlier base rows; see `join.near_pairs`.

    `sketches` is shaped (rows, 4), and only pairs with like sketches are scored. `found` and
    `scores` are shaped (queries, most), and start at -1 and -inf.
    """
    theirs = np.ascontiguousarray(sketches[bases].T)
    differing = np.empty(128, np.uint64)
    usual_bits, earlier = _most_differing_bits(threshold), 0
    for q in range(len(queries)):
        row, most_bits = queries[q], usual_bits
        while earlier < len(bases) and bases[earlier] < row:
            earlier += 1
        a, b, c, d = sketches[row, 0], sketches[row, 1], sketches[row, 2], sketches[row, 3]
        for start in range(0, earlier, len(differing)):
            first, count = np.uint64(start), np.uint64(min(len(differing), earlier - start))
            fewest = np.uint64(SKETCH_BITS)
            for j in range(count):
                differing[j] = bits = _differing_bits(theirs, first + j, a, b, c, d)
                fewest = min(fewest, bits)
            if fewest > most_bits:
                continue
            for j in range(count):
                if differing[j] <= most_bits and groups[bases[first + j]] == groups[row]:
                    base = bases[first + j]
                    score = _product(values, row, base) * scales[base] * scales[row]
                    is_near = score >= threshold - slack * (scales[base] + scales[row])
                    if is_near and score > scores[q, -1]:
                        insert(found[q], scores[q], base, score)
            if scores[q, -1] > 0.9995:
                break  # the list is full of rows as good as equal
            if scores[q, -1] > threshold:  # it is full, and only better rows can enter
                most_bits = _most_differing_bits(scores[q, -1])
