"""Making segments: the vectors, keywords and groups of some rows, in a file that never changes."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vecsearch.batches import BATCH_ROWS, NO_METADATA
from vecsearch.filters.groups import GroupsBuilder
from vecsearch.index.document_vectors import DocumentVectors, VectorBlock
from vecsearch.index.segment_files import Contents, write_segment
from vecsearch.keywords.postings import Postings, PostingsBuilder
from vecsearch.neighbors.codes import Codes
from vecsearch.neighbors.vectors import CompressedVectors, FlatVectors, SearchableVectors
from vecsearch.runtime import threads
from vecsearch.runtime.arrays import Floats, Ints, Mask, slices
from vecsearch.runtime.feedback import progress
from vecsearch.store.folder import new_vectors_name
from vecsearch.store.snapshot import Segment, Snapshot, decoded

EXACT_INDEX_ROWS = 20_000  # an index up to this size is all flat
FLAT_SEGMENT_ROWS = 2_000  # in a larger one, only segments this small are
SEGMENT_BYTES = 1 << 27
_QUEUED_BLOCKS = 40
_WORDS_WORTH_STORING = 100_000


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


class SegmentRows(NamedTuple):
    """What a segment is made of. It needs no database."""

    vectors: VectorBlock
    texts: list[str]  # as they are ranked
    metadata: list[str]  # JSON

    def part(self, rows: slice) -> "SegmentRows":
        return SegmentRows(self.vectors[rows], self.texts[rows], self.metadata[rows])


def rows_at(
    snapshot: Snapshot, source: DocumentVectors, positions: Ints
) -> Iterator[tuple[Ints, SegmentRows]]:
    """For any number of ascending positions: some of them at a time, with their rows."""
    start = 0
    for texts, metadata in snapshot.texts_and_metadata_at(positions):
        own, start = positions[start : start + len(texts)], start + len(texts)
        vectors = source.of_texts(snapshot, own, texts, len(own) / len(positions))
        yield own, SegmentRows(vectors, texts, metadata)


class Listings:
    """The postings and the groups of rows that come in order."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.postings, self.groups = PostingsBuilder(), GroupsBuilder()

    def add(self, texts: list[str], metadata: list[str]) -> None:
        self.postings.add(texts)
        if metadata.count(NO_METADATA) == len(metadata):
            self.groups.add([{}] * len(metadata))
        else:
            with threads.collector_paused():
                self.groups.add(decoded(self._folder, metadata))

    def with_vectors(self, vectors: SearchableVectors) -> Contents:
        """Little is soon listed again by a reader, and so leaves no trace of a deleted row."""
        postings = self.postings.result()
        kept = postings if postings.lengths.sum() > _WORDS_WORTH_STORING else None
        groups = self.groups.result() if len(vectors) > FLAT_SEGMENT_ROWS else {}
        return Contents(vectors, kept, groups)


def _standing_rows(
    snapshot: Snapshot, positions: Ints, stands: Mask
) -> Iterator[tuple[list[str], list[str]]]:
    """A segment's texts and metadata in blocks, with blanks for the rows that no longer stand."""
    places, start, done = np.flatnonzero(stands), 0, 0
    for own_texts, own_metadata in snapshot.texts_and_metadata_at(positions[places]):
        own, done = places[done : done + len(own_texts)] - start, done + len(own_texts)
        texts, metadata = (np.full(own[-1] + 1, blank, object) for blank in ("", NO_METADATA))
        texts[own], metadata[own], start = own_texts, own_metadata, start + own[-1] + 1
        yield texts.tolist(), metadata.tolist()
    yield [""] * (len(stands) - start), [NO_METADATA] * (len(stands) - start)


def postings_of(snapshot: Snapshot, positions: Ints, stands: Mask) -> Postings:
    builder = PostingsBuilder()
    for texts, _ in _standing_rows(snapshot, positions, stands):
        builder.add(texts)
    return builder.result()


def listings_of(snapshot: Snapshot, positions: Ints, stands: Mask) -> Listings:
    listings = Listings(snapshot.connection.folder)
    for texts, metadata in _standing_rows(snapshot, positions, stands):
        listings.add(texts, metadata)
    return listings


def rebuilt(snapshot: Snapshot, source: DocumentVectors, segment: Segment) -> Contents:
    """A segment's contents, made anew. Rows that no longer stand get zeros."""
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
    return listings_of(snapshot, segment.positions, stands).with_vectors(builder.take())


def save(folder: Path, contents: Contents, positions: Ints) -> Segment:
    name = new_vectors_name()
    checksum = write_segment(contents, folder / name)
    return Segment(name, checksum, positions, np.ones(len(positions), bool))


class SegmentWriter:
    """Turns the rows at ascending positions into segment files, on threads of its own."""

    def __init__(self, folder: Path, dim: int, index_rows: int, most: int | None) -> None:
        capacity = segment_rows(dim)
        self._folder = folder
        self._builder = VectorBuilder(dim, min(most or capacity, capacity), index_rows)
        self._listings = Listings(folder)
        self._thread = ThreadPoolExecutor(1, "vecsearch-segments")
        self._lister = ThreadPoolExecutor(1, "vecsearch-listings")
        self._listing: deque[Future[None]] = deque()
        self._queued: deque[Future[None]] = deque()
        self._positions: list[Ints] = []
        self._segments: list[Segment] = []
        self.blank = np.empty(0, np.int64)  # the positions of zero vectors

    def add(self, positions: Ints, block: SegmentRows) -> None:
        while self._queued and (len(self._queued) > _QUEUED_BLOCKS or self._queued[0].done()):
            self._queued.popleft().result()
        self._queued.append(self._thread.submit(self._gather, positions, block))

    def result(self) -> list[Segment]:
        """Once no more rows will come."""
        self._queued.append(self._thread.submit(self._seal))
        while self._queued:
            self._queued.popleft().result()
        return self._segments

    def close(self) -> None:
        """Wait for the thread, so that no file appears after the write lock is gone."""
        self._thread.shutdown(cancel_futures=True)
        self._lister.shutdown(cancel_futures=True)

    def _gather(self, positions: Ints, block: SegmentRows) -> None:
        while len(positions):
            fitting = min(len(positions), self._builder.room)
            vectors, texts, metadata = block.part(slice(fitting))
            self._listing.append(self._lister.submit(self._listings.add, texts, metadata))
            self._builder.add(vectors)
            self._await_listing(_QUEUED_BLOCKS)
            self._positions.append(positions[:fitting])
            positions, block = positions[fitting:], block.part(slice(fitting, None))
            if not self._builder.room:
                self._seal()

    def _await_listing(self, most_left: int) -> None:
        while len(self._listing) > most_left:
            self._listing.popleft().result()

    def _seal(self) -> None:
        if self._positions:
            positions, self._positions = np.concatenate(self._positions), []
            vectors = self._builder.take()
            self.blank = np.append(self.blank, positions[~vectors.nonzero])
            self._await_listing(0)
            contents, self._listings = self._listings.with_vectors(vectors), Listings(self._folder)
            self._segments.append(save(self._folder, contents, positions))
