"""Vectors on disk: a FAISS index, followed by the one-byte codes and scales if compressed."""

import mmap
import os
import weakref
from pathlib import Path

import faiss
import numpy as np
from xxhash import xxh3_64, xxh3_64_hexdigest

from vecsearch.neighbors.codes import Codes
from vecsearch.neighbors.vectors import CompressedVectors, FlatVectors, SearchableVectors
from vecsearch.runtime.arrays import Array
from vecsearch.runtime.safe_files import replacing

# FAISS can be made to open other files by other kinds of index, so only these are read.
_FLAT, _COMPRESSED = b"IxFI", b"IPfs"


class VectorFileError(Exception):
    """The file is missing, or is not the one that was written."""


def write_vectors(vectors: SearchableVectors, path: Path) -> str:
    """Write durably, and return the checksum."""
    pieces: list[Array] = [faiss.serialize_index(vectors.index)]
    if isinstance(vectors, CompressedVectors):
        pieces += [vectors.codes.values, vectors.codes.scales.astype("<f4")]
    checksum = xxh3_64()
    with replacing(path) as draft, draft.open("wb") as file:
        for piece in pieces:
            checksum.update(piece.data)
            file.write(piece.data)
    return checksum.hexdigest()


class VectorFile:
    """An open, verified file of vectors."""

    def __init__(self, path: Path, checksum: str, rows: int, dim: int) -> None:
        try:
            if path.is_symlink() or not path.is_file():
                raise VectorFileError("missing")
            self._descriptor = os.open(path, os.O_RDONLY)
            weakref.finalize(self, os.close, self._descriptor)
            self._stamp = self._current_stamp()
            data = np.frombuffer(mmap.mmap(self._descriptor, 0, access=mmap.ACCESS_READ), np.uint8)
            if xxh3_64_hexdigest(data.data) != checksum:
                raise VectorFileError("damaged")
            self.vectors = _parse(data, rows, dim)
        except (OSError, RuntimeError, ValueError, MemoryError) as error:
            raise VectorFileError("unreadable") from error

    def _current_stamp(self) -> tuple[int, int]:
        status = os.fstat(self._descriptor)
        return status.st_size, status.st_mtime_ns

    def is_intact(self) -> bool:
        """False once something has written to it. Reading a cut mapping would crash."""
        return self._current_stamp() == self._stamp


def _parse(data: Array, rows: int, dim: int) -> SearchableVectors:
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
    raise VectorFileError("not this index's")
