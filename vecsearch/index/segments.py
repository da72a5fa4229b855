"""Making segments: sets of vectors, each in a file that never changes."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from vecsearch.batches import BATCH_ROWS
from vecsearch.index.document_vectors import DocumentVectors, VectorBlock
from vecsearch.neighbors.codes import Codes
from vecsearch.neighbors.vector_files import write_vectors
from vecsearch.neighbors.vectors import CompressedVectors, FlatVectors, SearchableVectors
from vecsearch.runtime.arrays import Floats, Ints, slices
from vecsearch.runtime.feedback import progress
from vecsearch.store.folder import new_vectors_name
from vecsearch.store.snapshot import Segment, Snapshot

EXACT_INDEX_ROWS = 20_000  # an index up to this size is all flat
FLAT_SEGMENT_ROWS = 2_000  # in a larger one, only segments this small are
SEGMENT_BYTES = 1 << 27
_QUEUED_BLOCKS = 40


def segment_rows(dim: int) -> int:
    return SEGMENT_BYTES // max(dim, 256)


class VectorBuilder:
    """Gathers up to `capacity` vectors into one searchable set, and can then start another."""

    def __init__(self, dim: int, capacity: int, index_rows: int) -> None:
        flat_rows = index_rows if index_rows <= EXACT_INDEX_ROWS else FLAT_SEGMENT_ROWS
        self._codes = Codes.empty(capacity, dim)
        self._full = np.empty((min(capacity, flat_rows), dim), np.float32)
        self.rows = 0

    @property
    def room(self) -> int:
        return len(self._codes) - self.rows

    def add(self, block: VectorBlock) -> None:
        block.each(lambda rows, vectors: self._store(self.rows + rows.start, vectors))
        self.rows += len(block)

    def add_array(self, vectors: Floats) -> None:
        self._store(self.rows, vectors)
        self.rows += len(vectors)

    def _store(self, start: int, vectors: Floats) -> None:
        rows = slice(start, start + len(vectors))
        if rows.stop <= len(self._full):
            self._full[rows] = vectors
        self._codes[rows].fill(vectors)

    def take(self) -> SearchableVectors:
        """The vectors so far, valid until the next `add`."""
        rows, self.rows = self.rows, 0
        if rows <= len(self._full):
            return FlatVectors.build(self._full[:rows])
        return CompressedVectors.build(self._codes[:rows])


def rebuilt(snapshot: Snapshot, source: DocumentVectors, segment: Segment) -> SearchableVectors:
    """A segment's vectors, made anew. Rows that no longer stand get zeros."""
    builder = VectorBuilder(source.dim, len(segment.positions), snapshot.state.documents)
    stands = segment.live & ~np.isin(segment.positions, snapshot.changes())
    with progress("Rebuilding vectors", len(stands)) as advance:
        for rows in slices(len(stands), BATCH_ROWS):
            places = np.flatnonzero(stands[rows])
            vectors = np.zeros((rows.stop - rows.start, source.dim), np.float32)
            for some, block in source.at(snapshot, segment.positions[rows][places]):
                vectors[places[some]] = block.array()
            builder.add_array(vectors)
            advance(len(vectors))
    return builder.take()


def save(folder: Path, vectors: SearchableVectors, positions: Ints) -> Segment:
    name = new_vectors_name()
    checksum = write_vectors(vectors, folder / name)
    return Segment(name, checksum, positions, np.ones(len(positions), bool))


class SegmentWriter:
    """Turns the vectors of ascending positions into segment files, on a thread of its own."""

    def __init__(self, folder: Path, dim: int, index_rows: int, most: int | None) -> None:
        capacity = segment_rows(dim)
        self._folder = folder
        self._builder = VectorBuilder(dim, min(most or capacity, capacity), index_rows)
        self._thread = ThreadPoolExecutor(1, "vecsearch-segments")
        self._queued: deque[Future[None]] = deque()
        self._positions: list[Ints] = []
        self._segments: list[Segment] = []
        self.blank = np.empty(0, np.int64)  # the positions of zero vectors

    def add(self, positions: Ints, block: VectorBlock) -> None:
        while self._queued and (len(self._queued) > _QUEUED_BLOCKS or self._queued[0].done()):
            self._queued.popleft().result()
        self._queued.append(self._thread.submit(self._gather, positions, block))

    def end(self) -> None:
        """No more vectors will come."""
        self._queued.append(self._thread.submit(self._seal))

    def result(self) -> list[Segment]:
        while self._queued:
            self._queued.popleft().result()
        return self._segments

    def close(self) -> None:
        """Wait for the thread, so that no file appears after the write lock is gone."""
        self._thread.shutdown(cancel_futures=True)

    def _gather(self, positions: Ints, block: VectorBlock) -> None:
        while len(block):
            fitting = min(len(block), self._builder.room)
            self._builder.add(block[:fitting])
            self._positions.append(positions[:fitting])
            positions, block = positions[fitting:], block[fitting:]
            if not self._builder.room:
                self._seal()

    def _seal(self) -> None:
        if self._positions:
            positions, self._positions = np.concatenate(self._positions), []
            vectors = self._builder.take()
            self.blank = np.append(self.blank, positions[~vectors.nonzero])
            self._segments.append(save(self._folder, vectors, positions))
