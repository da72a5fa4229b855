"""Cutting a long text into passages that follow its structure.

A section that fits is a passage, and a short one shares it with its neighbour. A longer one goes to
semantic-text-splitter. Filling passages in turn would let an edit shift every later cut, so some
cuts are first fixed by the text that follows them.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple
from zlib import crc32

from vecsearch.text.outline import LONGEST_TITLE, SHARED, Heading, Outline

_FIXED_APART = 0.7  # at least, in passages; an edit then changes one to three of them
_SHORT_SECTION, _SHORT_END = 1 / 3, 1 / 4  # of a passage
_LONGEST_LABEL = 60  # characters
_HASHED = 80  # characters after a cut
_DEEPEST = 8  # headings in a path
# The splitter cuts at the longest run of line feeds that it can. To it, this only ends a sentence.
_LINE_END = "\x85"
_SPACES_ONLY = re.compile(r"\n[ \t]+(?=\n)")
_PARAGRAPH_START = re.compile(r"\n\n")
_VISIBLE = re.compile(r"\S")


class Span(NamedTuple):
    start: int
    end: int
    headings: tuple[str, ...]  # those above it, the highest first


class _Section(NamedTuple):
    start: int  # of its headings; one with no text of its own goes with the next
    body: int
    end: int
    path: tuple[Heading, ...]
    is_new_page: bool


def cut(text: str, outline: Outline, size: int) -> Iterator[Span]:
    """Spans of at most `size` characters, which leave out nothing but blanks."""
    for group in _groups(text, list(_sections(text, outline)), size):
        titles, start, end = _titles(group), group[0].start, group[-1].end
        spans = [(start, end)] if end - start <= size else _parts(text, outline, group[0], size)
        for start, end in spans:
            if shown := (piece := text[start:end]).strip():
                first = start + piece.index(shown[0])
                indent = max(text.rfind("\n", start, first) + 1, start)
                is_indented = not indent or text[indent - 1] == "\n"
                yield Span(indent if is_indented else first, first + len(shown), titles)


def _sections(text: str, outline: Outline) -> Iterator[_Section]:
    headings, breaks = {h.start: h for h in outline.headings}, set(outline.breaks)
    path: tuple[Heading, ...] = ()
    start, is_new_page, last = 0, False, None
    for at, end in pairwise(sorted({0, *headings, *breaks, len(text)})):
        if heading := headings.get(at):
            while path and path[-1].level >= heading.level:
                path = path[:-1]
            path = (*path, heading)[:_DEEPEST]
        is_new_page |= at in breaks
        body = _VISIBLE.search(text, heading.end if heading else at, end)
        if body and not _is_label(text, body.start(), heading, headings.get(end)):
            if last:
                yield last
            last = _Section(start, body.start(), end, path, is_new_page)
            start, is_new_page = end, False
    yield last._replace(end=len(text)) if last else _Section(0, 0, len(text), path[:1], False)


def _is_label(text: str, start: int, above: Heading | None, below: Heading | None) -> bool:
    """A few words that lead to a heading and end no sentence, as an anchor or "Chapter 7" does."""
    if not below or below.start - start > _LONGEST_LABEL or (above and above.level >= below.level):
        return False
    return not text[start : below.start].rstrip().endswith(tuple(".!?。"))


def _groups(text: str, sections: list[_Section], size: int) -> Iterator[list[_Section]]:
    starts = [section.start for section in sections]
    fixed = _fixed_cuts(text, starts, size)
    group = sections[:1]
    for section in sections[1:]:
        first = group[0]
        shorter = min(section.start - first.start, section.end - section.start)
        if (
            section.end - first.start > size
            or shorter > _SHORT_SECTION * size
            or section.is_new_page
            or section.start in fixed
            or (first.path and section.path[-1].level < first.path[-1].level)
        ):
            yield group
            group = []
        group.append(section)
    yield group


def _titles(group: list[_Section]) -> tuple[str, ...]:
    """The headings above all of the sections, and then their own as one."""
    paths = [section.path for section in group if section.path]
    if len(paths) < 2:
        return tuple([heading.title for path in paths for heading in path if heading.title])
    shared = [first for first, last in zip(paths[0], paths[-1], strict=False) if first is last]
    own = dict.fromkeys(heading.title for path in paths for heading in path[len(shared) :])
    titles = *(heading.title for heading in shared), SHARED.join(own)[:LONGEST_TITLE]
    return tuple(filter(None, titles))


def _fixed_cuts(text: str, places: list[int], size: int) -> set[int]:
    """Some of the places, chosen by what stands there and hardly by where that is."""
    apart = int(_FIXED_APART * size)
    inner = [at for at in places if apart <= at <= len(text) - apart]
    inner.sort(key=lambda at: crc32(text[at : at + _HASHED].encode(errors="replace")))
    chosen: dict[int, int] = {}  # by the stretch of that length in which each lies
    for at in inner:
        near = (chosen.get(at // apart + step) for step in (-1, 0, 1))
        if all(other is None or abs(other - at) >= apart for other in near):
            chosen[at // apart] = at
    return set(chosen.values())


def _parts(text: str, outline: Outline, section: _Section, size: int) -> Iterator[tuple[int, int]]:
    view = _for_splitter(text, outline, section, size)
    starts = [found.end() for found in _PARAGRAPH_START.finditer(view)]
    fixed = sorted(_fixed_cuts(view, starts, size))
    for start, end in pairwise([0, *fixed, len(view)]):
        for at, chunk in _chunks(view[start:end], size):
            at += section.start + start
            yield at, at + len(chunk)


def _chunks(view: str, size: int) -> list[tuple[int, str]]:
    """A short end says too little alone, so it takes the end of the one before if it can."""
    chunks = _splitter(size).chunk_indices(view) if len(view) > size else [(0, view)]
    if len(chunks) > 1 and len(chunks[-1][1]) < _SHORT_END * size:
        start, before = chunks[-2]
        is_inside_block = "\n\n" not in view[start + len(before) : chunks[-1][0]]
        ends = ("\n\n", "\n", _LINE_END, ". ") if is_inside_block else ("\n\n",)
        at = start + max(before.rfind(end, 0, -1) + len(end) for end in ends)
        if at - start >= _SHORT_END * size and len(view) - at <= size:
            chunks[-2:] = (start, view[start:at]), (at, view[at:])
    return chunks


def _for_splitter(text: str, outline: Outline, section: _Section, size: int) -> str:
    """The section at the same length, with two line feeds between blocks and one inside them."""
    offset = section.start
    view = _SPACES_ONLY.sub(lambda blank: blank[0][1:] + "\n", text[offset : section.end])
    view = view.replace("\n", _LINE_END).replace(2 * _LINE_END, "\n\n")
    view = view.replace("\n\n ", "\n  ").replace("\n\n\t", "\n \t")
    first = bisect_left(outline.solid, (offset,))
    pieces, done = list[str](), 0
    for start, end in outline.solid[first : bisect_right(outline.solid, (section.end,))]:
        start, end = start - offset, end - offset
        pieces += view[done:start], view[start:end].replace("\n\n", "\n ")
        done = end
    view = "".join([*pieces, view[done:]])
    lead = section.body - offset
    return "x" * lead + view[lead:] if lead < size // 2 else view  # so it sticks to the next word


@lru_cache(maxsize=4)
def _splitter(size: int) -> Any:
    from semantic_text_splitter import TextSplitter

    return TextSplitter(size)
