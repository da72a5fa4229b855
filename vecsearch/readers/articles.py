"""An article is a file that is one text, where a table is many."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from vecsearch.documents import Document, Metadata
from vecsearch.errors import LimitError
from vecsearch.limits import ARTICLE_CHARACTERS
from vecsearch.text.outline import Heading, Outline, markdown_outline, plain_title


class ArticleLayout(Protocol):
    def outline(self, text: str) -> Outline: ...

    def places(self, text: str, spans: Iterable[tuple[int, int]]) -> Iterator[Metadata]:
        """The lines or the page of each of some ascending spans."""


@dataclass(frozen=True)
class WrittenLayout:
    """Of a text that stands in its file as it is."""

    outline: Callable[[str], Outline] = markdown_outline
    first_line: int = 1

    def places(self, text: str, spans: Iterable[tuple[int, int]]) -> Iterator[Metadata]:
        line, counted = self.first_line, 0
        for start, end in spans:
            line, counted = line + text.count("\n", counted, start), start
            yield {"line": line, "end_line": line + text.count("\n", start, end)}


@dataclass(slots=True)
class Article(Document):
    layout: ArticleLayout | None = None


class Block(NamedTuple):
    """A paragraph, a heading, a listing or a table's row, from a format that isn't plain text."""

    text: str
    level: int | None = None  # if it is a heading
    line: int | None = None
    page: int | None = None
    is_solid: bool = False  # it has blank lines of its own, or goes on with a table
    title: str | None = None  # a heading's, if that isn't its text


class _BlockLayout:
    def __init__(self, blocks: list[Block], has_fixed_pages: bool) -> None:
        self._blocks, self._has_fixed_pages = blocks, has_fixed_pages
        self._starts = [0]
        for block in blocks:
            self._starts.append(self._starts[-1] + len(block.text) + 2)

    def outline(self, text: str) -> Outline:
        headings, solid, breaks = list[Heading](), list[tuple[int, int]](), list[int]()
        page = self._blocks[0].page if self._blocks else None
        for start, block in zip(self._starts, self._blocks, strict=False):
            end = start + len(block.text)
            if block.level is not None:
                headings.append(
                    Heading(start, end, block.level, plain_title(block.title or block.text))
                )
            elif block.is_solid:
                goes_on = solid and solid[-1][1] + 2 == start
                solid.append((solid.pop()[0] if goes_on else start, end))
            if self._has_fixed_pages and block.page != page:
                breaks.append(start)
                page = block.page
        return Outline(headings, solid, breaks)

    def places(self, text: str, spans: Iterable[tuple[int, int]]) -> Iterator[Metadata]:
        blocks = self._blocks or [Block("")]
        for span in spans:
            first, last = (
                blocks[bisect_right(self._starts, at, hi=len(blocks)) - 1] for at in span
            )
            # A heading at the foot of a page goes with the text on the next.
            page = last.page if self._has_fixed_pages else first.page
            place = {"line": first.line, "end_line": last.line, "page": page}
            yield {key: value for key, value in place.items() if value}


def of_blocks(
    blocks: Iterable[Block], name: str, metadata: Metadata, has_fixed_pages: bool = False
) -> Article:
    """With a blank line between the blocks. No passage runs over the end of a fixed page."""
    kept, size = [], 0
    for block in blocks:
        if block.text.strip():
            kept.append(block)
            size += len(block.text)
            check_size(size, name)
    text = "\n\n".join(block.text for block in kept)
    return Article(text, None, metadata, layout=_BlockLayout(kept, has_fixed_pages))


def check_size(characters: int, name: str) -> None:
    if characters > ARTICLE_CHARACTERS:
        raise LimitError(f"{name} has over {ARTICLE_CHARACTERS:,} characters; divide it.")
