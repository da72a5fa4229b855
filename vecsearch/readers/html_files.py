"""The content of a web page, as a browser would show it."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from vecsearch.errors import LimitError
from vecsearch.limits import HTML_NESTING, ROW_CHARACTERS
from vecsearch.readers.articles import Article, Block, of_blocks
from vecsearch.readers.decoding import too_long
from vecsearch.readers.html_surroundings import surroundings
from vecsearch.text.markup import edge_of

_HIDDEN = ["script", "style", "template", "svg", "select"]
_LEVELS = {f"h{level}": level for level in range(1, 7)}
_EXPONENT = re.compile(r"[-+−]?\d")
_TAG = re.compile(r"<(/?)([a-z][a-z0-9-]*+)", re.IGNORECASE)
_BLOCK_START = re.compile(
    r"<(?:p|h[1-6]|li|d[dt]|pre|tr|div|blockquote|section|body)(?=[\s>])", re.IGNORECASE
)
_LINE = "data-vecsearch-line"
_NEEDS_NO_END = {
    "area", "base", "br", "col", "dd", "dt", "embed", "hr", "img", "input", "li", "link", "meta",
    "option", "p", "path", "source", "td", "th", "tr", "wbr",
}  # fmt: skip
_LINE_MARK = re.compile(rf' {_LINE}="\d+"')


def html_article(html: str, name: str) -> Article:
    from selectolax.lexbor import LexborHTMLParser

    if len(html) > ROW_CHARACTERS:
        raise too_long(name)
    if html.count("<") > HTML_NESTING and _nesting(html) > HTML_NESTING:
        raise LimitError(f"{name}: its elements are nested over {HTML_NESTING:,} deep.")
    tree = LexborHTMLParser(_with_line_numbers(html))
    tree.strip_tags(_HIDDEN, recursive=True)
    title = " ".join(found.text().split()) if (found := tree.css_first("title")) else ""
    blocks = list(_Reader(tree).blocks())
    if not any(block.level for block in blocks):  # otherwise the page says its title itself
        blocks.insert(0, Block(title))
    first_line = next((block.line for block in blocks if block.line and block.text), 1)
    blocks = [block if block.line else block._replace(line=first_line) for block in blocks]
    return of_blocks(blocks, name, {"title": title} if title else {})


def _with_line_numbers(html: str) -> str:
    """The parser doesn't say where an element stood."""
    line, counted = 1, 0

    def numbered(tag: re.Match[str]) -> str:
        nonlocal line, counted
        line, counted = line + html.count("\n", counted, tag.start()), tag.start()
        return f'{tag[0]} {_LINE}="{line}"'

    return _BLOCK_START.sub(numbered, html)


class _Reader:
    def __init__(self, tree: Any) -> None:
        mains = tree.css("main, [role=main]")
        self._root = mains[0] if len(mains) == 1 and mains[0].text().strip() else tree.body
        self._left_out = surroundings(tree)
        self._pieces: list[str] = []
        self._open: Counter[str] = Counter()
        self._line: int | None = None

    def blocks(self) -> Iterator[Block]:
        ahead: list[Any] = [self._root] * bool(self._root)  # nodes, and the tags that will end
        while ahead:
            node = ahead.pop()
            if isinstance(node, str):
                yield from self._edge(node, -1)
            elif node.is_text_node:
                self._pieces.append(node.text_content)
            elif node.is_element_node and node.mem_id not in self._left_out:
                yield from self._edge(node.tag, 1)
                if (line := node.attrs.get(_LINE) or "").isdecimal():
                    self._line = int(line[:12])
                if node.tag == "sup" and _EXPONENT.match(node.text(deep=False)):
                    self._pieces.append("^")
                ahead += [node.tag, *reversed(list(node.iter(include_text=True)))]

    def _edge(self, tag: str, step: int) -> Iterator[Block]:
        edge, is_listing = edge_of(tag, "\n"), self._open["pre"] > 0
        if is_listing and tag != "pre":
            self._pieces.append("\n" if (tag, step) in (("br", 1), ("div", -1)) else "")
        elif edge != "\n":
            self._pieces.append(edge)
        elif self._pieces:
            text, self._pieces = _LINE_MARK.sub("", "".join(self._pieces)), []
            text = text.strip("\n").rstrip() if is_listing else " ".join(text.split())
            level = next((level for name, level in _LEVELS.items() if self._open[name]), None)
            yield Block(text, level, self._line, is_solid=is_listing or self._open["table"] > 0)
        self._open[tag] += step


def _nesting(html: str) -> int:
    """About how deep the elements lie. Parsing takes time in proportion to it, for each tag."""
    depth = deepest = 0
    open_tags: Counter[str] = Counter()
    for closes, name in _TAG.findall(html):
        if (name := name.lower()) not in _NEEDS_NO_END and (not closes or open_tags[name]):
            step = -1 if closes else 1
            open_tags[name] += step
            depth += step
            deepest = max(deepest, depth)
    return deepest
