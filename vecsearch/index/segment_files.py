"""A segment on disk: its vectors, and then named arrays for keywords and filters."""

import mmap
import os
import weakref
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from xxhash import xxh3_64, xxh3_64_hexdigest

from vecsearch.keywords.postings import Postings
from vecsearch.neighbors.vector_bytes import pieces_of, vectors_from
from vecsearch.neighbors.vectors import SearchableVectors
from vecsearch.runtime.arrays import Array
from vecsearch.runtime.safe_files import replacing

# As a float this is NaN, so a file of format 1, which ends in its vectors, never has it.
_HAS_ARRAYS = b"vecs\xff\xff\xff\xff"
_Listing = tuple[int, dict[str, tuple[int, int, int]]]  # see docs/format.md


class Contents(NamedTuple):
    """What is derived from a segment's rows. Where a part is lacking, readers go to the rows."""

    vectors: SearchableVectors
    postings: Postings | None
    groups: dict[str, Array]


class SegmentFileError(Exception):
    """The file is missing, or is not the one that was written."""


def write_segment(contents: Contents, path: Path) -> str:
    """Write durably, and return the checksum."""
    checksum, listed = xxh3_64(), {}
    with replacing(path) as draft, draft.open("wb") as file:

        def write(data: bytes | memoryview) -> None:
            checksum.update(data)
            file.write(data)

        for piece in pieces_of(contents.vectors):
            write(piece.data)
        vectors_end = file.tell()
        postings = contents.postings._asdict() if contents.postings else {}
        for name, array in (postings | contents.groups).items():
            write(bytes(-file.tell() % 8))
            listed[name] = file.tell(), array.itemsize, len(array)
            write(array.data)
        listing = msgspec.json.encode((vectors_end, listed))
        write(listing + len(listing).to_bytes(8, "little") + _HAS_ARRAYS)
    return checksum.hexdigest()


class SegmentFile:
    """An open, verified file."""

    def __init__(self, path: Path, checksum: str, rows: int, dim: int) -> None:
        try:
            if path.is_symlink() or not path.is_file():
                raise SegmentFileError("missing")
            self._descriptor = os.open(path, os.O_RDONLY)
            weakref.finalize(self, os.close, self._descriptor)
            self._stamp = self._current_stamp()
            data = np.frombuffer(mmap.mmap(self._descriptor, 0, access=mmap.ACCESS_READ), np.uint8)
            if xxh3_64_hexdigest(data.data) != checksum:
                raise SegmentFileError("damaged")
            self.contents = _parse(data, rows, dim)
        except (OSError, RuntimeError, ValueError, TypeError, KeyError, MemoryError) as error:
            raise SegmentFileError("unreadable") from error

    def _current_stamp(self) -> tuple[int, int]:
        status = os.fstat(self._descriptor)
        return status.st_size, status.st_mtime_ns

    def is_intact(self) -> bool:
        """False once something has written to it. Reading a cut mapping would crash."""
        return self._current_stamp() == self._stamp


def _parse(data: Array, rows: int, dim: int) -> Contents:
    if data[-8:].tobytes() != _HAS_ARRAYS:
        return Contents(vectors_from(data, rows, dim), None, {})
    size = int.from_bytes(data[-16:-8].tobytes(), "little")
    end, listed = msgspec.json.decode(data[-16 - size : -16].tobytes(), type=_Listing)
    arrays = {
        name: np.frombuffer(data, f"<u{width}", length, start)
        for name, (start, width, length) in listed.items()
    }
    postings = Postings(*map(arrays.pop, Postings._fields)) if "terms" in arrays else None
    # Kernels don't check bounds, and an index may be someone else's.
    by_row = [*arrays.values(), *(postings[3:] if postings else ())]
    if any(len(array) != rows for array in by_row) or (
        postings and postings.starts.max() != len(postings.entries)
    ):
        raise ValueError("these are another segment's arrays")
    return Contents(vectors_from(data[:end], rows, dim), postings, arrays)
