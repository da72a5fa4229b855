"""The bounded sample of a corpus that a teacher reads."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from vecsearch.text.sampling import sample_texts

_PASSAGES, _CHARACTERS = 40_000, 3_000_000
_ENOUGH = 12_000  # with fewer passages, long ones are also read sentence by sentence
_MOST_HELD_BACK = 500
_PASSAGE_CHARACTERS = 1_200  # about what a small transformer reads
_LONG = 200  # characters
_START = rf"\S.{{0,{_PASSAGE_CHARACTERS - 1}}}"
# As much as fits, up to the end of the text, of a sentence or of a word.
_PASSAGE = re.compile(
    rf"{_START}(?:\Z|(?<=[.!?])(?=\s)|(?<=[。！？]))|{_START}(?=\s)|{_START}", re.S
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n\s*\n")


class Lessons(NamedTuple):
    """Texts in three runs: the held-back passages, the other passages, and sentences of those."""

    texts: list[str]
    held_back: int
    passages: int  # the held-back ones included


def lessons_from(texts: Iterable[str]) -> Lessons:
    passages = sample_texts(_passages(texts), _PASSAGES, _CHARACTERS)
    held_back = min(len(passages) // 10, _MOST_HELD_BACK)
    # Queries are short, and a long text alone doesn't show which of its words says what.
    long = (passage for passage in passages[held_back:] if len(passage) > _LONG)
    sentences = {part for text in long for part in _SENTENCE_END.split(text) if len(part) > 15}
    room = max(_ENOUGH - len(passages), 0), _CHARACTERS - sum(map(len, passages))
    extra = sample_texts(sentences.difference(passages), *room) if min(room) > 0 else []
    return Lessons(passages + extra, held_back, len(passages))


def _passages(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        if len(text) > _PASSAGE_CHARACTERS:
            yield from _PASSAGE.findall(text)
        elif text.strip():
            yield text
