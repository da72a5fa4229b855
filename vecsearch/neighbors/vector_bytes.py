"""Vectors as bytes: a FAISS index, followed by the one-byte codes and scales if compressed."""

import faiss
import numpy as np

from vecsearch.neighbors.codes import Codes
from vecsearch.neighbors.vectors import CompressedVectors, FlatVectors, SearchableVectors
from vecsearch.runtime.arrays import Array

# FAISS can be made to open other files by other kinds of index, so only these are read.
_FLAT, _COMPRESSED = b"IxFI", b"IPfs"


def pieces_of(vectors: SearchableVectors) -> list[Array]:
    pieces: list[Array] = [faiss.serialize_index(vectors.index)]
    if isinstance(vectors, CompressedVectors):
        pieces += [vectors.codes.values, vectors.codes.scales.astype("<f4")]
    return pieces


def vectors_from(data: Array, rows: int, dim: int) -> SearchableVectors:
    kind = data[:4].tobytes()
    if kind == _FLAT:
        index = faiss.deserialize_index(data)
        if (index.ntotal, index.d, index.codes.size()) == (rows, dim, 4 * rows * dim):
            return FlatVectors(index)
    elif kind == _COMPRESSED:
        head, values, scales = np.split(data, [-rows * (dim + 4), -rows * 4])
        index = faiss.deserialize_index(head)
        fits = index.codes.size() == index.ntotal2 * index.M2 // 2 and index.ntotal2 >= rows
        if fits and index.ntotal == rows and dim <= index.d == index.pq.d < 2 * dim + 4:
            codes = Codes(values.view(np.int8).reshape(rows, dim), scales.view("<f4").copy())
            return CompressedVectors(index, codes)
    raise ValueError("these are other vectors")
