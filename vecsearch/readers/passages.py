"""Long documents, cut into sentences or paragraphs."""

import re
from collections.abc import Iterator
from typing import Any

from vecsearch.batches import Places
from vecsearch.readers.fields import RawBatch

_PARAGRAPH_END = re.compile(r"\n[^\S\n]*\n")
_SENTENCE_END = re.compile(
    r"\n[^\S\n]*\n|(?<=[。！？।])(?![」』”）。！？])|\n(?=[^\S\n]*+(?:[-*#]|\d+\.) )"
    r"|(?:(?<=[.!?…])|(?<=[.!?…][\"'”’)]))"
    r"(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|No|vs|Jr|Sr)\.)(?<!\b(?:Mrs|Fig|e\.g|i\.e)\.)(?<!\bProf\.)"
    r"(?<!^\d\.)\s++(?![a-z])",
    re.MULTILINE,
)


def passages(text: str, split: str) -> list[str]:
    """The text's sentences or paragraphs; an empty text still gives one."""
    pieces = (_SENTENCE_END if split == "sentences" else _PARAGRAPH_END).split(text)
    return [piece.strip() for piece in pieces if piece.strip()] or [text]


def split_columns(columns: RawBatch, split: str) -> RawBatch:
    """Each passage has its document's metadata, with its source and its position from 1."""
    rows = list(_passage_rows(columns, split))
    texts, ids, metadata, labels = (list(column) for column in zip(*rows, strict=True))
    return RawBatch(texts, Places(columns.places.prefix, labels), ids, metadata)


def _passage_rows(columns: RawBatch, split: str) -> Iterator[tuple[Any, ...]]:
    for row, text in enumerate(columns.texts):
        source = columns.ids and columns.ids[row]
        source = None if source in (None, "", []) else str(source)
        own = (columns.metadata and columns.metadata[row]) or {}
        # A column of the user's own keeps its name.
        keys = [f"passage_{key}" if key in own else key for key in ("source", "position")]
        for number, passage in enumerate(
            passages(text, split) if isinstance(text, str) else [text], 1
        ):
            origin = dict(zip(keys, [source or columns.places[row], number], strict=True))
            yield passage, source and f"{source}#{number}", own | origin, columns.places.labels[row]
