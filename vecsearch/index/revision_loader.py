"""Keeps a handle at the newest revision, and rebuilds vector files that fail."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

import numpy as np

from vecsearch.encoding.encoder import Encoder
from vecsearch.errors import IndexDamagedError, StorageError
from vecsearch.index.document_vectors import DocumentVectors
from vecsearch.index.reader import RevisionReader
from vecsearch.index.revision import Part, Revision
from vecsearch.index.segment_files import Contents, SegmentFile, SegmentFileError
from vecsearch.index.segments import rebuilt, save
from vecsearch.index.stored_model import StoredModel
from vecsearch.neighbors.vectors import FlatVectors
from vecsearch.runtime import threads
from vecsearch.runtime.arrays import Floats, Ints, cleared
from vecsearch.runtime.feedback import log
from vecsearch.store import folder
from vecsearch.store.database import Database
from vecsearch.store.snapshot import Row, Segment, Snapshot


class _Superseded(Exception):
    """A writer removed a file between our reading its name and opening it."""


@dataclass(frozen=True)
class _Opened:
    part: Part
    file: SegmentFile | None  # None if it was rebuilt in memory


class RevisionLoader:
    def __init__(self, database: Database, model: StoredModel) -> None:
        self._database = database
        self._model = model
        self._lock = threads.ForkSafeLock()
        self._revision: Revision | None = None
        self._opened: dict[str, _Opened] = {}
        self._loose_vectors: dict[Row, Floats] = {}

    def forget(self) -> None:
        self._revision, self._opened, self._loose_vectors = None, {}, {}

    @contextmanager
    def reading(self) -> Iterator[RevisionReader]:
        """The newest revision's rows, and its vectors."""
        with self._database.reading() as snapshot:
            revision = self._revision
            if revision is None or not self._is_current(revision, snapshot):
                with self._lock:
                    revision = self._catch_up(snapshot)
            yield RevisionReader(snapshot, revision)

    def of(self, transaction: Snapshot) -> RevisionReader:
        """For a writer that has changed nothing yet."""
        with self._lock:
            return RevisionReader(transaction, self._advance(transaction))

    def encoder(self) -> Encoder:
        """The newest revision's encoder, without opening any vectors."""
        while True:
            with self._database.reading() as snapshot, suppress(_Superseded):
                return self._encoder(snapshot)

    def _encoder(self, snapshot: Snapshot) -> Encoder:
        try:
            return self._model.encoder(snapshot.state)
        except IndexDamagedError:
            self._check_still_newest(snapshot)
            raise

    def _is_current(self, revision: Revision, snapshot: Snapshot) -> bool:
        state = snapshot.state
        return (revision.number, revision.layout) == (
            state.revision,
            state.layout,
        ) and self._intact()

    def _intact(self) -> bool:
        return all(o.file is None or o.file.is_intact() for o in self._opened.values())

    def _catch_up(self, snapshot: Snapshot) -> Revision:
        while True:
            snapshot.refresh()  # revisions only ever move forwards
            with suppress(_Superseded):
                return self._advance(snapshot)

    def _advance(self, snapshot: Snapshot) -> Revision:
        old, state = self._revision, snapshot.state
        if old and self._is_current(old, snapshot):
            return old
        encoder = self._encoder(snapshot)
        source = self._model.vectors(state)
        if old is None or old.encoder is not encoder or old.number > state.revision:
            self.forget()
        if not (self._revision and self._revision.layout == state.layout and self._intact()):
            self._revision = None
            self._opened = self._open_segments(snapshot, source)

        changed = snapshot.changes()
        parts = []
        for name, opened in self._opened.items():
            part = _masked(opened.part, changed)
            if part is not opened.part:  # masks only grow, so the next revision starts from here
                self._opened = self._opened | {name: replace(opened, part=part)}
            parts.append(part)
        loose = snapshot.rows_at(changed)
        if loose:
            parts.append(self._loose_part(snapshot, loose, source))
        if sum(np.count_nonzero(part.live) for part in parts) != state.documents:
            raise folder.damaged(self._database.folder, "its list of vector files is incomplete")
        self._revision = Revision(state.revision, state.layout, encoder, source, parts)
        return self._revision

    def _loose_part(self, snapshot: Snapshot, loose: list[Row], source: DocumentVectors) -> Part:
        """Most of the rows were loose in the last revision too, and keep their vectors."""
        known = {} if source.are_stored else self._loose_vectors  # those can change by themselves
        new = [row for row in loose if row not in known]
        known = known | dict(zip(new, source.of(snapshot, new), strict=True))
        self._loose_vectors = {row: known[row] for row in loose}
        vectors = FlatVectors.build(np.array(list(self._loose_vectors.values())))
        return Part(
            Contents(vectors, None, {}),
            np.array([row.position for row in loose]),
            np.ones(len(loose), bool),
        )

    def _open_segments(self, snapshot: Snapshot, source: DocumentVectors) -> dict[str, _Opened]:
        def attempt(segment: Segment) -> _Opened | SegmentFileError:
            old = self._opened.get(segment.name)
            if old and (old.file is None or old.file.is_intact()):
                return replace(old, part=replace(old.part, live=segment.live))
            path = folder.data_file(self._database.folder, segment.name)
            try:
                file = SegmentFile(path, segment.checksum, len(segment.positions), source.dim)
            except SegmentFileError as error:
                return error
            return _Opened(Part(file.contents, segment.positions, segment.live), file)

        segments = snapshot.segments()
        opened = {}
        for segment, result in zip(segments, threads.each(attempt, segments), strict=True):
            if isinstance(result, SegmentFileError):
                self._check_still_newest(snapshot, segment.name)
                log.warning("The FAISS file %s is %s; rebuilding it.", segment.name, result)
                contents = rebuilt(snapshot, source, segment)
                self._try_saving(segment, contents)
                result = _Opened(Part(contents, segment.positions, segment.live), None)
            opened[segment.name] = result
        return opened

    def _check_still_newest(self, snapshot: Snapshot, segment: str | None = None) -> None:
        with self._database.reading() as newest:
            gone = segment and segment not in {s.name for s in newest.segments()}
            if gone or newest.state.model != snapshot.state.model:
                raise _Superseded

    def _try_saving(self, lost: Segment, contents: Contents) -> None:
        """A reader neither waits nor fails for this: the vectors also serve from memory."""
        with suppress(StorageError), self._database.writing(wait=False) as transaction:
            segments = transaction.segments()
            for i, segment in enumerate(segments):
                if segment.name == lost.name:
                    saved = save(self._database.folder, contents, segment.positions)
                    segments[i] = replace(saved, live=segment.live)
                    transaction.set_segments(segments, keep_changes=True)


def _masked(part: Part, changed: Ints) -> Part:
    live = cleared(part.live, part.positions, changed)
    return part if live is part.live else replace(part, live=live)
