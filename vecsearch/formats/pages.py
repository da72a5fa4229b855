"""Whole files as documents: text, Markdown and HTML."""

from collections.abc import Iterable
from html.parser import HTMLParser

from vecsearch.formats.decoding import too_long
from vecsearch.limits import ROW_CHARACTERS

_HIDDEN_TAGS = {"script", "style", "template", "svg"}
_INLINE_TAGS = {
    "a", "abbr", "b", "bdi", "cite", "code", "del", "em", "font", "i", "ins", "kbd", "mark",
    "q", "s", "small", "span", "strong", "sub", "sup", "time", "u", "var", "wbr",
}  # fmt: skip


def whole_text(blocks: Iterable[str], name: str, is_html: bool) -> str:
    pieces, size = [], 0
    for block in blocks:
        pieces.append(block)
        size += len(block)
        if size > ROW_CHARACTERS:
            raise too_long(name)
    text = "".join(pieces).replace("\r\n", "\n")
    if not is_html:
        return text.strip()
    parser = _VisibleText()
    parser.feed(text[: text.rfind(">") + 1] + text[text.rfind(">") + 1 :].replace("<", "&lt;"))
    parser.close()
    paragraphs = (" ".join(part.split()) for part in "".join(parser.pieces).split(_BREAK))
    return "\n\n".join(filter(None, paragraphs))


_BREAK = "\ud800"  # no decoded text has it


class _VisibleText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._hidden = 0

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._boundary(tag, 1)

    def handle_endtag(self, tag: str) -> None:
        self._boundary(tag, -1)

    def _boundary(self, tag: str, step: int) -> None:
        if tag in _HIDDEN_TAGS:
            self._hidden = max(0, self._hidden + step)
        elif tag not in _INLINE_TAGS:
            self.pieces.append(" " if tag in ("br", "td", "th", "img") else _BREAK)

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.pieces.append(data)

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        return self.parse_bogus_comment(i)  # as browsers do; the base class raises on "<![x"
