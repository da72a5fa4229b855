"""Where the vectors of an index's documents come from. No other module needs to know.

Full vectors are not stored: encoding a text again costs less than reading its vector would.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from vecsearch.encoding.protocol import Consume, TextEncoder
from vecsearch.runtime.arrays import Floats, Ints
from vecsearch.store.snapshot import Row, Snapshot


@dataclass(frozen=True)
class VectorBlock:
    """The vectors of some documents, yet to be worked out. That needs no database connection."""

    _encoder: TextEncoder
    _texts: Sequence[str]
    _share: float = 1.0

    def __len__(self) -> int:
        return len(self._texts)

    def __getitem__(self, rows: slice) -> "VectorBlock":
        return replace(self, _texts=self._texts[rows])

    def each(self, consume: Consume) -> None:
        self._encoder.encode_each(self._texts, consume, share=self._share)

    def array(self) -> Floats:
        vectors = np.empty((len(self), self._encoder.dim), np.float32)
        self.each(vectors.__setitem__)
        return vectors


class DocumentVectors:
    def __init__(self, encoder: TextEncoder) -> None:
        self._encoder = encoder
        self.dim = encoder.dim

    def of(self, rows: Sequence[Row]) -> Floats:
        """For documents that have been fetched."""
        return self._encoder.encode([row.text for row in rows])

    def of_new(self, texts: Sequence[str]) -> VectorBlock:
        """For documents that are being stored."""
        return VectorBlock(self._encoder, texts)

    def at(self, snapshot: Snapshot, positions: Ints) -> Iterator[tuple[slice, VectorBlock]]:
        """For any number of ascending positions: some of them at a time, with their vectors."""
        start = 0
        for texts in snapshot.texts_at(positions):
            block = VectorBlock(self._encoder, texts, len(texts) / len(positions))
            yield slice(start, start + len(texts)), block
            start += len(texts)
