"""Whole files as documents: text, Markdown and HTML, alone or in folders."""

import os
from collections.abc import Collection, Iterable
from html.parser import HTMLParser
from pathlib import Path

from vecsearch.errors import InputError
from vecsearch.formats.decoding import too_long
from vecsearch.formats.inputs import format_suffix
from vecsearch.limits import ROW_CHARACTERS
from vecsearch.runtime.feedback import counted, excerpt, log

_HIDDEN_TAGS = {"script", "style", "template", "svg"}
_INLINE_TAGS = {
    "a", "abbr", "b", "bdi", "cite", "code", "del", "em", "font", "i", "ins", "kbd", "mark",
    "q", "s", "small", "span", "strong", "sub", "sup", "time", "u", "var", "wbr",
}  # fmt: skip


def files_in(folder: Path, *preferences: Collection[str]) -> list[Path]:
    """The files, at any depth, with the first set of suffixes that has any.

    Hidden files are left out, and so are links, which could lead to private files elsewhere.
    """

    def refuse(error: OSError) -> None:
        raise InputError(f"Can't read {error.filename}: {error.strerror}.") from error

    visible: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        visible += [Path(parent, name) for name in names if not name.startswith(".")]
    regular = sorted(path for path in visible if path.is_file() and not path.is_symlink())
    choices = ([p for p in regular if format_suffix(p) in suffixes] for suffixes in preferences)
    chosen = next(filter(None, choices), [])
    if others := sorted(set(visible) - set(chosen)):
        skipped = counted(len(others), "link or file", "links or files")
        log.warning(
            "%s: skipped %s of another kind, such as %s.", folder, skipped, excerpt(others[0].name)
        )
    return chosen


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
