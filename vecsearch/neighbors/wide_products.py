"""Many queries times many one-byte rows in whole numbers, where the processor has AVX2."""

from typing import Any

import numpy as np

from vecsearch.runtime import lanes
from vecsearch.runtime.arrays import Array, Floats, Ints
from vecsearch.runtime.compiling import helper, kernel

_ROWS = 64  # at a time: four values


@helper
def _add(sums: Any, turned: Array, at: int, four_numbers: int) -> Any:
    query = lanes.repeated(four_numbers)
    return (
        lanes.add_products(sums[0], lanes.load(turned, at), query),
        lanes.add_products(sums[1], lanes.load(turned, at + 64), query),
        lanes.add_products(sums[2], lanes.load(turned, at + 128), query),
        lanes.add_products(sums[3], lanes.load(turned, at + 192), query),
    )


@kernel(
    "uint32[][], float32[], int64[], uint32[][], int32[], float32[], float32[], out float32[][]",
    needs=lanes.FEATURES,
)
def multiply(
    values: Array,
    scales: Floats,
    rows: Ints,
    queries: Array,
    totals: Array,
    steps: Floats,
    slack: Floats,
    out: Floats,
) -> None:
    """`values` and `queries` are int8, seen four at a time. `totals` has each query's sum, `steps`
    what its 1 stands for, and `slack` how many of a row's scales to add.
    """
    width, zero = values.shape[1], lanes.repeated(0)
    turned = lanes.aligned_bytes(4 * _ROWS * width).view(np.uint32)
    sums, own_scales = np.empty((2, _ROWS), np.int32), np.empty(_ROWS, np.float32)
    for start in range(0, len(rows), _ROWS):
        count = min(_ROWS, len(rows) - start)
        for i in range(count):
            row, own_scales[i] = values[rows[start + i]], scales[rows[start + i]]
            for d in range(width):  # 128 more, since one side must be unsigned
                turned[np.uint64(d * _ROWS + i)] = row[d] ^ 0x80808080
        for q in range(0, len(queries), 2):
            other = min(q + 1, len(queries) - 1)
            first = second = zero, zero, zero, zero
            for d in range(width):
                first = _add(first, turned, 4 * _ROWS * d, queries[q, d])
                second = _add(second, turned, 4 * _ROWS * d, queries[other, d])
            for place, value in enumerate(first + second):
                lanes.store(sums, 64 * place, value)
            for own in range(q, other + 1):
                excess, step, more = np.int32(128 * totals[own]), steps[own], slack[own]
                line, found = out[own, start:], sums[own - q]
                for i in range(count):
                    product = np.float32(np.int32(found[i] - excess))
                    line[i] = (product * step + more) * own_scales[i]
