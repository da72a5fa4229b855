"""Telling long texts apart at a glance. They all have close vectors, and are slow to align."""

from functools import lru_cache
from itertools import filterfalse, islice

from vecsearch.text.markup import without_tags

LONG = 20_000  # characters
_MOST_OWN_WORDS = 400  # twice what an alignment of long texts may leave over
_ONLY_WORDS = bytes(b if b < 128 and chr(b).isalpha() else 32 for b in range(256)).lower()


class Vocabularies:
    """It remembers the texts that it has read lately."""

    def __init__(self) -> None:
        self._of = lru_cache(maxsize=256)(_vocabulary)

    def are_plainly_apart(self, one: str, other: str) -> bool:
        """Whether either has hundreds of plain words that the other has nowhere."""
        if max(len(one), len(other)) < LONG:
            return False
        (plain, every), (other_plain, other_every) = self._of(one), self._of(other)
        return _has_many_own(plain, other_every) or _has_many_own(other_plain, every)


def _has_many_own(words: set[bytes], others: set[bytes]) -> bool:
    return any(islice(filterfalse(others.__contains__, words), _MOST_OWN_WORDS, None))


def _vocabulary(text: str) -> tuple[set[bytes], set[bytes]]:
    """The words that stand between spaces, and so are no wrapping; and all runs of letters."""
    chunks = set(without_tags(text).encode().lower().split())
    return set(filter(bytes.isalpha, chunks)), set(b" ".join(chunks).translate(_ONLY_WORDS).split())
