"""FAISS's scan of four-bit codes, but faster, where the processor has AVX2 or AVX-512.

It reads FAISS's own layout: blocks of 32 rows, in which each group of dimensions has 16 bytes,
whose low halves are the codes of the first 16 rows and whose high halves those of the rest.
"""

from typing import Any

import numpy as np

from vecsearch.neighbors.bounds import likely_error, unlisted_ceiling
from vecsearch.neighbors.kernels import lowest_bit, products
from vecsearch.runtime import lanes
from vecsearch.runtime.arrays import Array, Floats
from vecsearch.runtime.compiling import helper, kernel

BLOCK_ROWS, GROUPS_AT_ONCE = 32, 4
RUN_ROWS = 4 * BLOCK_ROWS  # they are unpacked once for all the queries
_AHEAD = 4096  # bytes


@helper
def _fill_table(query: Floats, centroids: Floats, table: Array) -> None:
    """For each group and code, a byte that grows with the distance, on one scale."""
    groups, width, codes = centroids.shape
    distances, widest = np.zeros((groups, codes), np.float32), np.float32(1e-30)
    for group in range(groups):
        for d in range(width):
            for code in range(codes):
                gap = query[group * width + d] - centroids[group, d, code]
                distances[group, code] += gap * gap
        least = most = distances[group, 0]
        for code in range(codes):
            least, most = min(least, distances[group, code]), max(most, distances[group, code])
        for code in range(codes):
            distances[group, code] -= least
        widest = max(widest, most - least)
    scale = np.float32(lanes.largest_entry()) / widest
    for group in range(groups):
        for code in range(codes):
            table[group * codes + code] = np.int32(distances[group, code] * scale + np.float32(0.5))


@helper
def _start_of(codes: Array, block: int, steps: int) -> int:
    """The last run may lack some blocks. Those rows aren't allowed, so any block will do."""
    return min(block * 64 * steps, len(codes) - 64 * steps)


@helper
def _step_at(codes: Array, place: int) -> tuple[Any, Any]:
    """Four groups' codes of a block's first 16 rows, and of the rest, as places in a table."""
    lanes.prefetch(codes, place + _AHEAD)
    both = lanes.by_row(lanes.load(codes, place))
    return lanes.nibbles(both, False), lanes.nibbles(both, True)


@helper
def _unpack(codes: Array, run: int, steps: int, out: Array) -> None:
    for block in range(4):
        for step in range(steps):
            low, high = _step_at(codes, _start_of(codes, 4 * run + block, steps) + 64 * step)
            lanes.store(out, 512 * step + 128 * block, low)
            lanes.store(out, 512 * step + 128 * block + 64, high)


@helper
def _both_added(one: Any, other: Any, table: Any, unpacked: Array, at: int) -> tuple[Any, Any]:
    low, high = lanes.load(unpacked, at), lanes.load(unpacked, at + 64)
    return lanes.add_entries(one, table, low), lanes.add_entries(other, table, high)


@helper
def _block_sums(codes: Array, block: int, steps: int, tables: Array) -> tuple[Any, Any]:
    """For a lone query, to which unpacking would add more than it saves."""
    a = b = lanes.repeated(0)
    for step in range(steps):
        table = lanes.load(tables, 64 * step)
        low, high = _step_at(codes, _start_of(codes, block, steps) + 64 * step)
        a, b = lanes.add_entries(a, table, low), lanes.add_entries(b, table, high)
    return a, b


@helper
def _passing(a: Any, b: Any, c: Any, d: Any, limit: int) -> Any:
    low = lanes.below(a, limit) | lanes.below(b, limit) << np.uint64(16)
    return low | lanes.below(c, limit) << np.uint64(32) | lanes.below(d, limit) << np.uint64(48)


@helper
def _keep_least(sums: Array, rows: Array, count: int, wanted: int, limit: Any) -> int:
    """Move the least of the first `count` to the front, earlier ties first. Gives the greatest."""
    low: Any = 0
    fewer: Any = 0  # that many are below `low`, and enough are below `limit`
    while limit - low > 1:
        middle, less = np.int32((low + limit) >> 1), np.int32(0)
        for i in range(count):
            less = np.int32(less + (sums[i] < middle))
        if less < wanted:
            low, fewer = middle, less
        else:
            limit = middle
    ties, kept = wanted - fewer, 0
    for i in range(count):
        value = sums[i]
        sums[kept], rows[kept] = value, rows[i]
        is_tie = (value == low) & (ties > 0)
        kept += (value < low) | is_tie
        ties -= is_tie
    return low


@helper
def _scan(
    codes: Array, tables: Array, allowed: Array, depth: int, sums: Array, rows: Array
) -> None:
    """Start each query's line of `rows` with its `depth` nearest, in the rows' order."""
    queries, steps = len(tables), tables.shape[1] // 64
    unpacked, latest = lanes.aligned_bytes(512 * steps), np.empty(RUN_ROWS, np.int32)
    counts, limits = np.zeros(queries, np.int64), np.full(queries, 1 << 17, np.int64)
    for run in range(len(allowed) // 2):
        if not allowed[2 * run] | allowed[2 * run + 1]:
            continue
        if queries > 1:
            _unpack(codes, run, steps, unpacked)
        for q in range(queries):
            a = b = c = d = e = f = g = h = lanes.repeated(0)
            if queries == 1:
                a, b = _block_sums(codes, 4 * run, steps, tables)
                c, d = _block_sums(codes, 4 * run + 1, steps, tables)
                e, f = _block_sums(codes, 4 * run + 2, steps, tables)
                g, h = _block_sums(codes, 4 * run + 3, steps, tables)
            for step in range(steps if queries > 1 else 0):
                table, at = lanes.load(tables, 64 * (q * steps + step)), 512 * step
                a, b = _both_added(a, b, table, unpacked, at)
                c, d = _both_added(c, d, table, unpacked, at + 128)
                e, f = _both_added(e, f, table, unpacked, at + 256)
                g, h = _both_added(g, h, table, unpacked, at + 384)
            a, b, c, d = lanes.totals(a), lanes.totals(b), lanes.totals(c), lanes.totals(d)
            e, f, g, h = lanes.totals(e), lanes.totals(f), lanes.totals(g), lanes.totals(h)
            first = _passing(a, b, c, d, limits[q]) & allowed[2 * run]
            second = _passing(e, f, g, h, limits[q]) & allowed[2 * run + 1]
            if not first | second:
                continue
            for place, value in enumerate((a, b, c, d, e, f, g, h)):
                lanes.store(latest, 64 * place, value)
            count = counts[q]
            while first | second:
                lane = np.int64(lowest_bit(first if first else second)) + (0 if first else 64)
                sums[q, count], rows[q, count] = latest[lane], run * RUN_ROWS + lane
                second &= second - np.uint64(first == 0)
                first &= first - np.uint64(1)
                count += 1
            if count > sums.shape[1] - RUN_ROWS:
                limits[q], count = _keep_least(sums[q], rows[q], count, depth, limits[q]), depth
            counts[q] = count
    for q in range(queries):
        _keep_least(sums[q], rows[q], counts[q], depth, limits[q])


@kernel(
    "uint8[], float32[][][], int8[][], float32[], uint64[], float32[][], float64, "
    "out int64[][], out float32[][], out float32[][], out float64[]",
    needs=lanes.FEATURES,
)
def probe(
    codes: Array,
    centroids: Floats,
    values: Array,
    scales: Floats,
    allowed: Array,
    queries: Floats,
    surprise: float,
    found: Array,
    lower: Floats,
    upper: Floats,
    ceilings: Array,
) -> None:
    """Fill in `Candidates`, all in one call, so that threads don't take turns at the GIL.

    `centroids` is shaped (groups, dimensions in a group, 16). `allowed` has a bit for each row, in
    whole runs, and more are set than a query has candidates.
    """
    count, depth = found.shape
    tables = np.empty((count, 16 * len(centroids)), np.uint8)
    for q in range(count):
        _fill_table(queries[q], centroids, tables[q])
    shape = count, depth * 3 // 2 + 2 * RUN_ROWS
    sums, rows = np.empty(shape, np.int32), np.empty(shape, np.int32)
    _scan(codes, tables, allowed, depth, sums, rows)
    for q in range(count):
        products(values, queries[q], rows[q, :depth], upper[q])
        x = y = xx = xy = yy = last = 0.0
        for i in range(depth):
            row = found[q, i] = rows[q, i]
            estimate, score = -float(sums[q, i]), float(upper[q, i] * scales[row])
            error = likely_error(scales[row])
            lower[q, i], upper[q, i], last = score - error, score + error, min(last, estimate)
            x, y = x + estimate / depth, y + score / depth
            xx, yy = xx + estimate**2 / depth, yy + score**2 / depth
            xy += estimate * score / depth
        ceilings[q] = unlisted_ceiling(x, y, xx, xy, yy, last, surprise)
