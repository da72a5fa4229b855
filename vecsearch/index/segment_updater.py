"""Brings the vectors up to date inside a write transaction."""

from dataclasses import replace

import numpy as np

from vecsearch.batches import NO_METADATA, Batch
from vecsearch.index import segments
from vecsearch.index.document_vectors import DocumentVectors
from vecsearch.index.segments import SegmentRows, SegmentWriter
from vecsearch.runtime.arrays import Ints, cleared, locate, nonzero_rows
from vecsearch.runtime.feedback import progress
from vecsearch.store.snapshot import Segment
from vecsearch.store.transaction import Transaction

# Readers encode changed rows for themselves, so only this much is left unfolded.
LOOSE_ROWS = 256
_LOOSE_CHARACTERS = 100_000
_WAITING_CHARACTERS = 50_000_000
_WORST_LIVE_SHARE = 0.7


class SegmentUpdater:
    """A small write only notes its rows as changed, and readers get their vectors themselves.

    Once such rows are many, they are folded into a segment. A large write streams its new rows
    into segments while SQLite is still storing the next ones.
    """

    def __init__(self, transaction: Transaction, source: DocumentVectors) -> None:
        self._transaction = transaction
        self._source = source
        self._first_new = transaction.end
        # Texts and metadata, until the write proves large.
        self._waiting: tuple[list[str], list[str]] = ([], [])
        self._waiting_characters = 0
        self._stream: SegmentWriter | None = None
        self._writers: list[SegmentWriter] = []

    def close(self) -> None:
        for writer in self._writers:
            writer.close()

    def appended(self, start: int, batch: Batch) -> None:
        texts, metadata = batch.ranked_texts, batch.metadata or [NO_METADATA] * len(batch)
        end = start + len(texts)
        if self._stream is None:
            self._waiting[0].extend(texts)
            self._waiting[1].extend(metadata)
            self._waiting_characters += sum(map(len, texts)) + sum(map(len, metadata))
            if self._waiting_characters > _WAITING_CHARACTERS:
                self._waiting, self._waiting_characters = ([], []), 0  # `finish` reads them back
            if len(self._waiting[0]) <= segments.EXACT_INDEX_ROWS:
                return
            self._stream = self._new_writer(most=None)
            (texts, metadata), self._waiting = self._waiting, ([], [])
        positions = np.arange(end - len(texts), end)
        vectors = self._source.of_texts(self._transaction, positions, texts)
        self._stream.add(positions, SegmentRows(vectors, texts, metadata))

    def finish(self, overwritten: Ints) -> int:
        """Note or fold in this transaction's rows. Returns how many have a zero vector."""
        transaction = self._transaction
        older = np.sort(overwritten[overwritten < self._first_new])
        written = np.concatenate([older, np.arange(self._first_new, transaction.end)])

        streamed = self._stream.result() if self._stream else []
        first_streamed = streamed[0].positions[0] if streamed else transaction.end
        transaction.mark_changed(np.arange(self._first_new, first_streamed))

        if streamed or self._is_time_to_fold():
            return int(locate(written, self._fold(streamed))[1].sum())
        blocks = self._source.at(transaction, written)
        return sum(int((~nonzero_rows(block.array())).sum()) for _, block in blocks)

    def replace_all(self) -> Ints:
        """Make every segment anew. Returns the positions of zero vectors."""
        made, blank = self._segments_for(self._transaction.positions())
        self._transaction.set_segments(made)
        return blank

    def _is_time_to_fold(self) -> bool:
        rows, characters = self._transaction.backlog()
        is_first_write = self._first_new == 1 and rows > 0
        return is_first_write or rows > LOOSE_ROWS or characters > _LOOSE_CHARACTERS

    def _fold(self, streamed: list[Segment]) -> Ints:
        """Put all changed rows into segments. Returns the positions of new zero vectors."""
        transaction = self._transaction
        changed = transaction.changes()
        standing = [_without(s, changed) for s in [*transaction.segments(), *streamed]]
        incoming = transaction.positions(among=changed)
        kept, merged = _plan(standing, len(incoming), segments.segment_rows(self._source.dim))
        positions = np.concatenate([incoming, *(s.positions[s.live] for s in merged)])
        made, blank = self._segments_for(np.sort(positions))
        transaction.set_segments(kept + made)
        # A streamed row that the same write then changed counts as it is now.
        streamed_blank = [np.setdiff1d(self._stream.blank, changed)] if self._stream else []
        return np.unique(np.concatenate([blank, *streamed_blank]))

    def _segments_for(self, positions: Ints) -> tuple[list[Segment], Ints]:
        """New segments, and which of the positions have a zero vector."""
        if not len(positions):
            return [], positions
        writer = self._new_writer(most=len(positions))
        with progress("Encoding", len(positions)) as advance:
            for some, block in segments.rows_at(self._transaction, self._source, positions):
                writer.add(some, block)
                advance(len(some))
            return writer.result(), writer.blank

    def _new_writer(self, most: int | None) -> SegmentWriter:
        folder, documents = self._transaction.connection.folder, self._transaction.state.documents
        self._writers.append(SegmentWriter(folder, self._source.dim, documents, most))
        return self._writers[-1]


def _without(segment: Segment, positions: Ints) -> Segment:
    return replace(segment, live=cleared(segment.live, segment.positions, positions))


def _plan(
    standing: list[Segment], incoming: int, capacity: int
) -> tuple[list[Segment], list[Segment]]:
    """Which segments stay, and which are encoded again along with the incoming rows.

    Merging those of like size keeps them few, and rewrites each row a logarithmic number of times.
    """
    kept, merged = [], []
    for segment in sorted(standing, key=lambda s: np.count_nonzero(s.live)):
        live = int(np.count_nonzero(segment.live))
        is_sparse = live < _WORST_LIVE_SHARE * len(segment.live)
        if is_sparse or (live <= 2 * incoming and live + incoming <= capacity):
            merged.append(segment)
            incoming += live
        else:
            kept.append(segment)
    return kept, merged
