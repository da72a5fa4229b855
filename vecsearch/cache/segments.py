"""Making segments from texts."""

from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from vecsearch.embedding.encoder import Encoder
from vecsearch.neighbors.codes import Codes
from vecsearch.neighbors.vector_files import write_vectors
from vecsearch.neighbors.vectors import CompressedVectors, FlatVectors, Vectors
from vecsearch.runtime.arrays import Floats, Ints, slices
from vecsearch.store import folder as files
from vecsearch.store.snapshot import Segment

EXACT_INDEX_ROWS = 20_000  # an index up to this size is all flat
FLAT_SEGMENT_ROWS = 2_000  # in a larger one, only segments this small are
SEGMENT_BYTES = 1 << 27
_QUEUED_BLOCKS = 40


def segment_rows(dim: int) -> int:
    return SEGMENT_BYTES // max(dim, 256)


class VectorBuilder:
    """Encodes up to `capacity` texts into one set of vectors, and can then start another."""

    def __init__(self, encoder: Encoder, capacity: int, index_rows: int) -> None:
        self._encoder = encoder
        self._flat_rows = index_rows if index_rows <= EXACT_INDEX_ROWS else FLAT_SEGMENT_ROWS
        self._codes = Codes.empty(capacity, encoder.dim)
        self._full = np.empty((min(capacity, self._flat_rows), encoder.dim), np.float32)
        self.rows = 0

    @property
    def room(self) -> int:
        return len(self._codes) - self.rows

    def add(self, texts: Sequence[str]) -> None:
        def store(block: slice, vectors: Floats) -> None:
            rows = slice(self.rows + block.start, self.rows + block.stop)
            if rows.stop <= len(self._full):
                self._full[rows] = vectors
            self._codes[rows].fill(vectors)

        self._encoder.encode_each(texts, store)
        self.rows += len(texts)

    def take(self) -> Vectors:
        """The vectors so far, valid until the next `add`."""
        rows, self.rows = self.rows, 0
        if rows <= len(self._full):
            return FlatVectors.build(self._full[:rows])
        return CompressedVectors.build(self._codes[:rows])


def save(folder: Path, vectors: Vectors, positions: Ints) -> Segment:
    name = files.new_vectors_name()
    checksum = write_vectors(vectors, folder / name)
    return Segment(name, checksum, positions, np.ones(len(positions), bool))


class SegmentWriter:
    """Turns texts at ascending positions into segment files, on a thread of its own."""

    def __init__(self, folder: Path, encoder: Encoder, index_rows: int, most: int | None) -> None:
        capacity = segment_rows(encoder.dim)
        self._folder = folder
        self._builder = VectorBuilder(encoder, min(most or capacity, capacity), index_rows)
        self._thread = ThreadPoolExecutor(1, "vecsearch-segments")
        self._queued: deque[Future[None]] = deque()
        self._positions: list[Ints] = []
        self._segments: list[Segment] = []
        self.blank: list[Ints] = []  # the positions of texts with no known word

    def add(self, positions: Ints, texts: list[str]) -> None:
        while self._queued and (len(self._queued) > _QUEUED_BLOCKS or self._queued[0].done()):
            self._queued.popleft().result()
        self._queued.append(self._thread.submit(self._encode, positions, texts))

    def add_all(self, positions: Ints, blocks: Iterable[list[str]]) -> None:
        start = 0
        for texts in blocks:
            self.add(positions[start : start + len(texts)], texts)
            start += len(texts)

    def end(self) -> None:
        """No more texts will come."""
        self._queued.append(self._thread.submit(self._seal))

    def result(self) -> list[Segment]:
        while self._queued:
            self._queued.popleft().result()
        return self._segments

    def close(self) -> None:
        """Wait for the thread, so that no file appears after the write lock is gone."""
        self._thread.shutdown(cancel_futures=True)

    def _encode(self, positions: Ints, texts: list[str]) -> None:
        while texts:
            block = next(slices(len(texts), self._builder.room))
            self._builder.add(texts[block])
            self._positions.append(positions[block])
            positions, texts = positions[block.stop :], texts[block.stop :]
            if not self._builder.room:
                self._seal()

    def _seal(self) -> None:
        if self._positions:
            positions, self._positions = np.concatenate(self._positions), []
            vectors = self._builder.take()
            self.blank.append(positions[~vectors.nonzero])
            self._segments.append(save(self._folder, vectors, positions))
