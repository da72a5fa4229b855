"""The text of a PDF, by page, under the headings of its bookmarks."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from vecsearch.errors import InputError
from vecsearch.readers.articles import Article, Block, check_size, of_blocks
from vecsearch.readers.inputs import Input
from vecsearch.readers.page_furniture import Page, bare, without_furniture
from vecsearch.runtime import threads
from vecsearch.runtime.extras import require
from vecsearch.runtime.feedback import counted

_one_at_a_time = threads.ForkSafeLock()  # PDFium isn't thread-safe, even for different files
_MOST_BOOKMARKS, _MOST_ON_A_PAGE = 100_000, 50
_MARGIN = 1 / 7  # of a page's height
_SHORT_LINE = 0.85  # of a full one; such a line ends a paragraph if it ends a sentence
_SENTENCE_ENDS = tuple('.!?:"”。！？')
_BROKEN_WORD = re.compile("[\x02\ufffe]")  # where PDFium has joined a hyphenated word
_REAL_TITLE = re.compile(r"(?!untitled|microsoft )(?!.*\.\w{3,4}$)\S+ .+", re.IGNORECASE)

Bookmarks = list[tuple[int, str]]  # levels and titles


def pdf_article(path: Path, source: Input) -> Article:
    pdfium = require("pypdfium2", "documents", f"Reading {source.name}")
    with _one_at_a_time, source.reading(), path.open("rb") as file:
        try:
            with closing(pdfium.PdfDocument(file)) as pdf:
                title = pdf.get_metadata_value("Title").strip()
                metadata = {"title": title} if _REAL_TITLE.fullmatch(title) else {}
                return of_blocks(_blocks(pdf, source), source.name, metadata, has_fixed_pages=True)
        except (pdfium.PdfiumError, UnicodeError) as error:
            locked = pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY
            if getattr(error, "err_code", None) in locked:
                cause = "is an encrypted PDF; save a copy without the password"
            else:
                cause = "is a damaged PDF, or none at all"
            raise InputError(f"{source.name} {cause}.") from error


def _blocks(pdf: Any, source: Input) -> Iterator[Block]:
    bookmarks, pages = _bookmarks(pdf), _pages(pdf, source)
    titles = {page: {bare(title) for _, title in own} for page, own in bookmarks.items()}
    for number, lines in without_furniture(pages, titles).items():
        if lines:
            yield from _page_blocks(lines, number, bookmarks[number])


def _pages(pdf: Any, source: Input) -> dict[int, Page]:
    pages, scanned, size = dict[int, Page](), 0, 0
    for number in range(1, len(pdf) + 1):
        with closing(pdf[number - 1]) as page, closing(page.get_textpage()) as content:
            text = _BROKEN_WORD.sub("", content.get_text_range()).strip()
            scanned += not text and any(True for _ in page.get_objects(max_depth=1))
            if text and not (text.isdecimal() and len(text) < 5):  # more than its number
                check_size(size := size + len(text), source.name)
                lines = list(map(str.rstrip, text.splitlines()))
                pages[number] = Page(lines, _margins(page, content))
    if not pages:
        raise InputError(f"{source.name} has no text, as with a scanned PDF; run OCR on it first.")
    if scanned:
        source.notice(f"found no text on {counted(scanned, 'page')}; if scanned, run OCR first.")
    return pages


def _margins(page: Any, content: Any) -> str:
    _, bottom, _, top = page.get_bbox()
    height = _MARGIN * (top - bottom)
    upper = content.get_text_bounded(bottom=top - height)
    return upper + content.get_text_bounded(top=bottom + height)


def _bookmarks(pdf: Any) -> dict[int, Bookmarks]:
    by_page = defaultdict(list)
    for bookmark in islice(pdf.get_toc(), _MOST_BOOKMARKS):
        if (target := bookmark.get_dest()) and (index := target.get_index()) is not None:
            by_page[index + 1].append((bookmark.level + 1, bookmark.get_title()))
    return by_page


def _page_blocks(lines: list[str], page: int, bookmarks: Bookmarks) -> Iterator[Block]:
    headings = _heading_lines(lines, bookmarks)
    full = sorted(map(len, lines))[len(lines) * 3 // 4]
    paragraph: list[str] = []
    for number, line in enumerate(lines):
        if number not in headings:
            paragraph.append(line)
        if number in headings or (len(line) < _SHORT_LINE * full and line.endswith(_SENTENCE_ENDS)):
            yield Block("\n".join(paragraph), page=page)
            paragraph = []
        if number in headings:
            level, title = headings[number]
            yield Block(line, level, page=page, title=title)
    yield Block("\n".join(paragraph), page=page)


def _heading_lines(lines: list[str], bookmarks: Bookmarks) -> dict[int, tuple[int, str]]:
    """The line that spells each title. If none does, the page's first stands for it."""
    spelled = list(map(bare, lines)) if bookmarks else []
    found, start = dict[int, tuple[int, str]](), 0
    for level, title in bookmarks[:_MOST_ON_A_PAGE]:
        if bare(title) in spelled[start:]:
            start = spelled.index(bare(title), start) + 1
            found[start - 1] = level, title
        elif not found:
            found[0] = level, title
    return found
