"""Long documents, cut into passages, paragraphs or sentences."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from xxhash import xxh3_64_hexdigest

from vecsearch import citations
from vecsearch.batches import Places
from vecsearch.documents import Metadata
from vecsearch.option_values import PASSAGE_SIZE
from vecsearch.readers.articles import ArticleLayout, WrittenLayout
from vecsearch.readers.fields import RawBatch
from vecsearch.readers.options import ReadOptions
from vecsearch.text.cutting import Span, cut

Piece = tuple[Any, str | None, Metadata]  # a text, its id and its metadata

_ID_DIGITS = 8
_PARAGRAPH_END = re.compile(r"\n[^\S\n]*\n")
_SENTENCE_END = re.compile(
    r"\n[^\S\n]*\n|(?<=[。！？।])(?![」』”）。！？])|\n(?=[^\S\n]*+(?:[-*#]|\d+\.) )"
    r"|(?:(?<=[.!?…])|(?<=[.!?…][\"'”’)]))"
    r"(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|No|vs|Jr|Sr)\.)(?<!\b(?:Mrs|Fig|e\.g|i\.e)\.)(?<!\bProf\.)"
    r"(?<!^\d\.)\s++(?![a-z])",
    re.MULTILINE,
)


def split_columns(columns: RawBatch, options: ReadOptions) -> RawBatch:
    """Each piece has its document's metadata, with its source and its position from 1."""
    layouts, count = columns.layouts, len(columns.texts)
    split = options.split_for(is_article=layouts is not None)
    if not split and not layouts:
        return columns
    sources = [None if id in (None, "", []) else str(id) for id in columns.ids or [None] * count]
    is_known_whole = layouts or split == "passages"
    wholes = dict.fromkeys(filter(None, sources), split == "passages") if is_known_whole else {}
    if not split:
        return columns._replace(wholes=wholes)
    pieces, labels = list[Piece](), list[int | str]()
    for row, (text, source) in enumerate(zip(columns.texts, sources, strict=True)):
        own, name = (
            (columns.metadata and columns.metadata[row]) or {},
            source or columns.places[row],
        )
        if not isinstance(text, str):  # which is refused later, by its place
            pieces.append((text, source, own))
        elif split == "passages":
            size = options.passage_size or options.article_cutting[1] or PASSAGE_SIZE
            pieces += _passages(text, source, name, own, layouts and layouts[row], size)
        else:
            pieces += _numbered(text, source, name, own, split)
        labels += [columns.places.labels[row]] * (len(pieces) - len(labels))
    texts, ids, metadata = map(list, zip(*pieces, strict=True))
    return RawBatch(texts, Places(columns.places.prefix, labels), ids, metadata, wholes=wholes)


def _numbered(text: str, id: str | None, name: str, own: Metadata, split: str) -> Iterator[Piece]:
    """Sentences or paragraphs. An empty text still gives one."""
    parts = (_SENTENCE_END if split == "sentences" else _PARAGRAPH_END).split(text)
    # A column of the user's own keeps its name.
    keys = [citations.PREFIX + key if key in own else key for key in ("source", "position")]
    for number, part in enumerate([part.strip() for part in parts if part.strip()] or [text], 1):
        yield part, id and f"{id}#{number}", own | dict(zip(keys, [name, number], strict=True))


def _passages(
    text: str, id: str | None, name: str, own: Metadata, layout: Any, size: int
) -> Iterator[Piece]:
    """An id comes from the passage's text, so it stays when other passages come and go."""
    prefix = ""
    if not own.keys().isdisjoint(citations.KEYS):
        if layout:  # all of a folder's files have the same keys, whatever one's front matter says
            own = {f"front_{k}" if k in citations.KEYS else k: value for k, value in own.items()}
        else:
            prefix = citations.PREFIX
    written: ArticleLayout = layout or WrittenLayout()
    spans = list(cut(text, written.outline(text), size)) or [Span(0, 0, ())]
    places = written.places(text, (span[:2] for span in spans))
    seen: Counter[str] = Counter()
    for number, (span, place) in enumerate(zip(spans, places, strict=True), 1):
        passage = text[span.start : span.end]
        key = xxh3_64_hexdigest(passage.encode(errors="replace"))[:_ID_DIGITS]
        seen[key] += 1
        suffix = "" if len(spans) == 1 else f"#{key}" if seen[key] == 1 else f"#{key}-{seen[key]}"
        origin = {"source": name, "headings": span.headings, **place, "position": number}
        if prefix:
            origin = {prefix + key: value for key, value in origin.items()}
        yield passage, id and id + suffix, origin | own
