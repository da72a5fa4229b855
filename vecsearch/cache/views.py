"""Keeps a handle's view at the newest revision, and rebuilds vector files that fail."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

import numpy as np

from vecsearch.cache.segments import VectorBuilder, save
from vecsearch.cache.stored_model import StoredModel
from vecsearch.cache.view import Memo, Part, View
from vecsearch.embedding.encoder import Encoder
from vecsearch.errors import IndexDamagedError, StorageError
from vecsearch.neighbors.vector_files import VectorFile, VectorFileError
from vecsearch.neighbors.vectors import FlatVectors, Vectors
from vecsearch.runtime import threads
from vecsearch.runtime.arrays import Floats, Ints, cleared
from vecsearch.runtime.feedback import log, progress
from vecsearch.store import folder as files
from vecsearch.store.database import Database
from vecsearch.store.snapshot import Segment, Snapshot


class _Superseded(Exception):
    """A writer removed a file between our reading its name and opening it."""


@dataclass(frozen=True)
class _Opened:
    part: Part
    file: VectorFile | None  # None if it was rebuilt in memory


class Views:
    def __init__(self, database: Database, model: StoredModel) -> None:
        self._database = database
        self._model = model
        self._lock = threads.ForkSafeLock()
        self._view: View | None = None
        self._opened: dict[str, _Opened] = {}
        self._loose_vectors: dict[str, Floats] = {}

    def forget(self) -> None:
        self._view, self._opened, self._loose_vectors = None, {}, {}

    @contextmanager
    def reading(self) -> Iterator[tuple[Snapshot, View]]:
        """The newest revision's rows, and its vectors."""
        with self._database.reading() as snapshot:
            view = self._view
            if view is None or not self._is_current(view, snapshot):
                with self._lock:
                    view = self._catch_up(snapshot)
            yield snapshot, view

    def of(self, transaction: Snapshot) -> View:
        """The view for a writer that has changed nothing yet."""
        with self._lock:
            return self._advance(transaction)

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

    def _is_current(self, view: View, snapshot: Snapshot) -> bool:
        state = snapshot.state
        return (view.revision, view.layout) == (state.revision, state.layout) and self._intact()

    def _intact(self) -> bool:
        return all(o.file is None or o.file.is_intact() for o in self._opened.values())

    def _catch_up(self, snapshot: Snapshot) -> View:
        while True:
            snapshot.refresh()  # views only ever move forwards
            with suppress(_Superseded):
                return self._advance(snapshot)

    def _advance(self, snapshot: Snapshot) -> View:
        old, state = self._view, snapshot.state
        if old and self._is_current(old, snapshot):
            return old
        encoder = self._encoder(snapshot)
        if old is None or old.encoder is not encoder or old.revision > state.revision:
            self.forget()
        if self._view and self._view.layout == state.layout and self._intact():
            lasting = self._view.lasting
        else:
            self._view, lasting = None, Memo(20_000)
            self._opened = self._open_segments(snapshot, encoder)

        changed = snapshot.changes()
        parts = []
        for name, opened in self._opened.items():
            part = _masked(opened.part, changed)
            if part is not opened.part:  # masks only grow, so the next revision starts from here
                self._opened = self._opened | {name: replace(opened, part=part)}
            parts.append(part)
        loose = {position: text for position, _, text, _ in snapshot.rows_at(changed)}
        if loose:
            parts.append(self._loose_part(loose, encoder))
        if sum(np.count_nonzero(part.live) for part in parts) != state.documents:
            raise files.damaged(self._database.folder, "its list of vector files is incomplete")
        self._view = View(state.revision, state.layout, encoder, parts, changed, loose, lasting)
        return self._view

    def _loose_part(self, loose: dict[int, str], encoder: Encoder) -> Part:
        known = self._loose_vectors
        new = [text for text in set(loose.values()) if text not in known]
        known = known | dict(zip(new, encoder.encode(new), strict=True))
        self._loose_vectors = {text: known[text] for text in loose.values()}
        vectors = FlatVectors.build(np.array([known[text] for text in loose.values()]))
        return Part(vectors, np.array(list(loose)), np.ones(len(loose), bool))

    def _open_segments(self, snapshot: Snapshot, encoder: Encoder) -> dict[str, _Opened]:
        def attempt(segment: Segment) -> _Opened | VectorFileError:
            old = self._opened.get(segment.name)
            if old and (old.file is None or old.file.is_intact()):
                return replace(old, part=replace(old.part, live=segment.live))
            path = files.data_file(self._database.folder, segment.name)
            try:
                file = VectorFile(path, segment.checksum, len(segment.positions), encoder.dim)
            except VectorFileError as error:
                return error
            return _Opened(Part(file.vectors, segment.positions, segment.live), file)

        segments = snapshot.segments()
        opened = {}
        for segment, result in zip(segments, threads.each(attempt, segments), strict=True):
            if isinstance(result, VectorFileError):
                self._check_still_newest(snapshot, segment.name)
                log.warning("The FAISS file %s is %s; rebuilding it.", segment.name, result)
                vectors = _encode_again(snapshot, encoder, segment)
                self._try_saving(segment, vectors)
                result = _Opened(Part(vectors, segment.positions, segment.live), None)
            opened[segment.name] = result
        return opened

    def _check_still_newest(self, snapshot: Snapshot, segment: str | None = None) -> None:
        with self._database.reading() as newest:
            gone = segment and segment not in {s.name for s in newest.segments()}
            if gone or newest.state.model != snapshot.state.model:
                raise _Superseded

    def _try_saving(self, lost: Segment, vectors: Vectors) -> None:
        """A reader neither waits nor fails for this: the vectors also serve from memory."""
        with suppress(StorageError), self._database.writing(wait=False) as transaction:
            segments = transaction.segments()
            for i, segment in enumerate(segments):
                if segment.name == lost.name:
                    saved = save(self._database.folder, vectors, segment.positions)
                    segments[i] = replace(saved, live=segment.live)
                    transaction.set_segments(segments, keep_changes=True)


def _masked(part: Part, changed: Ints) -> Part:
    live = cleared(part.live, part.positions, changed)
    return part if live is part.live else replace(part, live=live)


def _encode_again(snapshot: Snapshot, encoder: Encoder, segment: Segment) -> Vectors:
    """A segment's vectors from its texts. Rows that no longer stand get zeros."""
    builder = VectorBuilder(encoder, len(segment.positions), snapshot.state.documents)
    rows = np.flatnonzero(segment.live & ~np.isin(segment.positions, snapshot.changes()))
    done = 0
    with progress("Rebuilding vectors", len(rows)) as advance:
        for texts in snapshot.texts_at(segment.positions[rows]):
            places = (rows[done : done + len(texts)] - builder.rows).tolist()
            padded = [""] * (places[-1] + 1)
            for place, text in zip(places, texts, strict=True):
                padded[place] = text
            builder.add(padded)
            done += len(texts)
            advance(len(texts))
    builder.add([""] * builder.room)
    return builder.take()
