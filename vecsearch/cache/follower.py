"""Brings the vectors up to date inside a write transaction."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from vecsearch.cache import segments as sizes
from vecsearch.cache.segments import SegmentWriter
from vecsearch.embedding.encoder import Encoder
from vecsearch.runtime.arrays import Ints, cleared, locate
from vecsearch.runtime.feedback import progress
from vecsearch.store.snapshot import Segment
from vecsearch.store.transaction import Transaction

# Readers encode changed rows for themselves, so only this much is left unfolded.
LOOSE_ROWS = 256
_LOOSE_CHARACTERS = 100_000
_WAITING_CHARACTERS = 50_000_000
_WORST_LIVE_SHARE = 0.7


class Follower:
    def __init__(self, transaction: Transaction, encoder: Encoder | None) -> None:
        """With no encoder yet, new rows wait for `encode_all`."""
        self._transaction = transaction
        self._encoder = encoder
        self._first_new = transaction.end
        self._waiting: list[str] = []
        self._waiting_characters = 0
        self._writers: list[SegmentWriter] = []

    def close(self) -> None:
        for writer in self._writers:
            writer.close()

    def appended(self, start: int, texts: list[str]) -> None:
        """Once a write proves large, encode its rows while SQLite stores the next ones."""
        if self._encoder is None:
            return
        if not self._writers:
            self._waiting += texts
            self._waiting_characters += sum(map(len, texts))
            if self._waiting_characters > _WAITING_CHARACTERS:
                self._waiting, self._waiting_characters = [], 0  # `finish` reads them back
            if len(self._waiting) <= sizes.EXACT_INDEX_ROWS:
                return
            self._new_writer(self._encoder, most=None)
            start, texts, self._waiting = start + len(texts) - len(self._waiting), self._waiting, []
        self._writers[0].add(np.arange(start, start + len(texts)), texts)

    def finish(self, encoder: Encoder, overwritten: Ints) -> int:
        """Record or fold in this transaction's rows. Returns how many have no known word."""
        transaction = self._transaction
        older = np.sort(overwritten[overwritten < self._first_new])
        written = np.concatenate([older, np.arange(self._first_new, transaction.end)])
        streamed: list[Segment] = []
        if self._writers:
            self._writers[0].end()
            transaction.index_keywords()  # while the last segment is compressed
            streamed = self._writers[0].result()
        streamed_from = streamed[0].positions[0] if streamed else transaction.end
        transaction.mark_changed(np.arange(self._first_new, streamed_from))

        rows, characters = transaction.backlog()
        is_first = self._first_new == 1 and rows > 0
        if not (streamed or is_first or rows > LOOSE_ROWS or characters > _LOOSE_CHARACTERS):
            texts = [text for block in transaction.texts_at(written) for text in block]
            return int((~encoder.encode(texts).any(axis=1)).sum())

        changed = transaction.changes()
        standing = [_without(s, changed) for s in [*transaction.segments(), *streamed]]
        positions = transaction.positions(among=changed)
        kept, merged = _plan(standing, len(positions), sizes.segment_rows(encoder.dim))
        positions = np.sort(np.concatenate([positions, *(s.positions[s.live] for s in merged)]))
        blank = [np.setdiff1d(found, changed) for w in self._writers for found in w.blank]
        transaction.set_segments(kept + self._encode(encoder, positions, blank))
        return sum(int(locate(written, found)[1].sum()) for found in blank)

    def encode_all(self, encoder: Encoder) -> int:
        """Replace all vectors. Returns how many documents have no known word."""
        blank: list[Ints] = []
        self._transaction.set_segments(self._encode(encoder, self._transaction.positions(), blank))
        return sum(map(len, blank))

    def _encode(self, encoder: Encoder, positions: Ints, blank: list[Ints]) -> list[Segment]:
        if not len(positions):
            return []
        writer = self._new_writer(encoder, most=len(positions))
        encoder.expect(50 * len(positions))
        with progress("Encoding", len(positions)) as advance:

            def blocks() -> Iterator[list[str]]:
                for texts in self._transaction.texts_at(positions):
                    yield texts
                    advance(len(texts))

            writer.add_all(positions, blocks())
            writer.end()
            self._transaction.index_keywords()
            segments = writer.result()
        blank += writer.blank
        return segments

    def _new_writer(self, encoder: Encoder, most: int | None) -> SegmentWriter:
        folder, documents = self._transaction.connection.folder, self._transaction.state.documents
        self._writers.append(SegmentWriter(folder, encoder, documents, most))
        return self._writers[-1]


def _without(segment: Segment, positions: Ints) -> Segment:
    return replace(segment, live=cleared(segment.live, segment.positions, positions))


def _plan(
    segments: list[Segment], incoming: int, capacity: int
) -> tuple[list[Segment], list[Segment]]:
    """Which segments stay, and which are encoded again along with the incoming rows.

    Merging those of like size keeps them few, and rewrites each row a logarithmic number of times.
    """
    kept, merged = [], []
    for segment in sorted(segments, key=lambda s: np.count_nonzero(s.live)):
        live = int(np.count_nonzero(segment.live))
        is_sparse = live < _WORST_LIVE_SHARE * len(segment.live)
        if is_sparse or (live <= 2 * incoming and live + incoming <= capacity):
            merged.append(segment)
            incoming += live
        else:
            kept.append(segment)
    return kept, merged
