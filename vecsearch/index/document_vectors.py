"""Where the vectors of an index's documents come from. No other module needs to know.

Averages are not stored: encoding a text again costs less than reading its vector would. All other
vectors are, in the database.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from vecsearch.batches import BATCH_ROWS, Batch
from vecsearch.encoding.encoder import Consume, Encoder
from vecsearch.encoding.word_encoder import WordEncoder
from vecsearch.runtime.arrays import Floats, Ints, slices
from vecsearch.store.snapshot import Row, Snapshot


@dataclass(frozen=True)
class VectorBlock:
    """The vectors of some documents, or the texts to make them from. It needs no database."""

    _encoder: Encoder
    _rows: Sequence[str] | Floats
    _share: float = 1.0

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: slice) -> "VectorBlock":
        return replace(self, _rows=self._rows[rows])

    def each(self, consume: Consume) -> None:
        if isinstance(self._rows, np.ndarray):
            consume(slice(0, len(self)), self._rows)
        else:
            self._encoder.encode_each(self._rows, consume, share=self._share)

    def array(self) -> Floats:
        vectors = np.empty((len(self), self._encoder.dim), np.float32)
        self.each(vectors.__setitem__)
        return vectors


class DocumentVectors:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self.dim = encoder.dim
        self.are_stored = not isinstance(encoder, WordEncoder)

    @property
    def encode_to_store(self) -> Callable[[list[str]], Floats] | None:
        return self._encoder.encode if self.are_stored else None

    def of(self, snapshot: Snapshot, rows: Sequence[Row]) -> Floats:
        """For documents that have been fetched."""
        if not self.are_stored:
            return self._encoder.encode([row.ranked_text for row in rows])
        positions, places = np.unique([row.position for row in rows], return_inverse=True)
        return snapshot.vectors_at(positions, self.dim)[places]

    def of_texts(
        self, snapshot: Snapshot, positions: Ints, texts: Sequence[str], share: float = 1.0
    ) -> VectorBlock:
        """For documents whose texts are at hand. They are a `share` of those that will come."""
        rows = snapshot.vectors_at(positions, self.dim) if self.are_stored else texts
        return VectorBlock(self._encoder, rows, share)

    def at(self, snapshot: Snapshot, positions: Ints) -> Iterator[tuple[slice, VectorBlock]]:
        """For any number of ascending positions: some of them at a time, with their vectors."""
        if self.are_stored:
            for some in slices(len(positions), BATCH_ROWS):
                yield some, self.of_texts(snapshot, positions[some], ())
            return
        start = 0
        for texts in snapshot.texts_at(positions):
            block = VectorBlock(self._encoder, texts, len(texts) / len(positions))
            yield slice(start, start + len(texts)), block
            start += len(texts)

    def batches(self, snapshot: Snapshot, positions: Ints) -> Iterator[Batch]:
        """The documents with their vectors."""
        if self.are_stored:
            return snapshot.batches(positions, partial(snapshot.vectors_at, dim=self.dim))
        batches = snapshot.batches(positions)
        return (
            replace(batch, vectors=self._encoder.encode(batch.ranked_texts)) for batch in batches
        )
