"""Whole files as documents: text, Markdown and HTML."""

from collections.abc import Iterable

from vecsearch.errors import LimitError
from vecsearch.limits import HTML_NESTING, ROW_CHARACTERS
from vecsearch.readers.decoding import too_long
from vecsearch.text.markup import nesting, visible_text


def whole_text(blocks: Iterable[str], name: str, is_html: bool) -> str:
    pieces, size = [], 0
    for block in blocks:
        pieces.append(block)
        size += len(block)
        if size > ROW_CHARACTERS:
            raise too_long(name)
    text = "".join(pieces).replace("\r\n", "\n")
    if is_html and text.count("<") > HTML_NESTING and nesting(text) > HTML_NESTING:
        raise LimitError(f"{name}: its elements are nested over {HTML_NESTING:,} deep.")
    return visible_text(text) if is_html else text.strip()
