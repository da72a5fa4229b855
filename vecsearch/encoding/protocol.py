"""What indexes, dedupe and clustering ask of an encoder."""

from collections.abc import Callable, Sequence
from typing import Protocol

from vecsearch.runtime.arrays import Floats

Consume = Callable[[slice, Floats], None]  # some of the texts, and their vectors


class TextEncoder(Protocol):
    """Gives float32 rows of unit length, or zeros for a text that it can make nothing of."""

    @property
    def name(self) -> str: ...

    @property
    def dim(self) -> int: ...

    def encode(self, texts: Sequence[str], /) -> Floats: ...

    def encode_each(self, texts: Sequence[str], consume: Consume, *, share: float = 1.0) -> None:
        """Hand each block's vectors to `consume`, on any thread, without holding them all.

        `share` says that the texts are about this part of a job whose rest will follow.
        """
