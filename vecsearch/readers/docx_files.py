"""The body of a Word document."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vecsearch.errors import InputError, LimitError, VecsearchError
from vecsearch.readers.archives import check_unpacked_size
from vecsearch.readers.articles import Article, Block, of_blocks
from vecsearch.runtime.extras import require

_MOST_BYTES, _MOST_XML_BYTES = 1_000_000_000, 150_000_000  # parsed XML takes ten times its size
_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_SIGNS = {f"{_W}tab": "\t", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}noBreakHyphen": "-"}
_PAGE_BREAK = f"{_W}lastRenderedPageBreak"
# Formatting, text that has been moved away, and a second copy of a text box for older readers.
_UNSEEN = {
    f"{_W}pPr",
    f"{_W}moveFrom",
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
}
_HEADING_STYLE = re.compile(r"heading ?(\d)|title", re.IGNORECASE)


def docx_article(path: Path, name: str) -> Article:
    docx = require("docx", "documents", f"Reading {name}")
    try:
        with zipfile.ZipFile(path) as archive:
            parsed = (m for m in archive.infolist() if "/media/" not in m.filename)
            if sum(member.file_size for member in parsed) > _MOST_XML_BYTES:
                raise LimitError(f"{name} would unpack to over {_MOST_XML_BYTES:,} bytes of XML.")
            check_unpacked_size(archive, name, _MOST_BYTES)
        document = docx.Document(str(path))
        levels = {style.style_id: _level_named(style.name) for style in document.styles}
        blocks = list(_blocks(document.element.body, levels))
    except VecsearchError:
        raise
    except Exception as error:  # from zipfile, lxml and python-docx, with no common base
        raise InputError(
            f"{name} is not a readable Word document: it is damaged, encrypted, or an old .doc."
        ) from error
    return of_blocks(blocks, name, {})


def _level_named(style: str | None) -> int | None:
    found = _HEADING_STYLE.fullmatch(style or "")
    return int(found[1] or 0) if found else None


def _blocks(body: Any, levels: dict[str, int | None]) -> Iterator[Block]:
    """Paragraphs count as lines. Pages are known only if Word noted where it broke them."""
    page = int(next(body.iter(_PAGE_BREAK), None) is not None)
    for number, element in enumerate(_paragraphs_and_rows(body), 1):
        if is_row := element.tag == f"{_W}tr":
            cells = element.iterchildren(f"{_W}tc", f"{_W}sdt")
            text, level = " | ".join(" ".join(_text(cell).split()) for cell in cells), None
        else:
            text, level = _text(element).strip(), _level(element, levels)
        marks = element.iter(_PAGE_BREAK, f"{_W}t") if page else ()
        breaks = [mark.tag == _PAGE_BREAK for mark in marks]
        yield Block(text, level, number, page + sum(breaks[:1]), is_solid=is_row)
        page += any(breaks) if is_row else sum(breaks)  # each cell notes the same break


def _paragraphs_and_rows(parent: Any) -> Iterator[Any]:
    for child in parent:
        if child.tag in (f"{_W}p", f"{_W}tr"):
            yield child
        else:
            yield from _paragraphs_and_rows(child)


def _level(paragraph: Any, levels: dict[str, int | None]) -> int | None:
    style = paragraph.find(f"{_W}pPr/{_W}pStyle")
    named = "" if style is None else style.get(f"{_W}val")
    return levels[named] if named in levels else _level_named(named)


def _text(element: Any) -> str:
    """python-docx's own leaves out tracked insertions, form fields and text boxes."""
    if element.tag == f"{_W}t":
        return element.text or ""
    if element.tag in _UNSEEN:
        return ""
    inside = _SIGNS.get(element.tag) or "".join(map(_text, element))
    return inside + "\n" if element.tag == f"{_W}p" else inside
