"""The text that a browser would show for HTML."""

import re
from collections import Counter
from html import unescape
from typing import Any

_HIDDEN = ["script", "style", "template", "svg"]
_INLINE = {
    "a", "abbr", "b", "bdi", "cite", "code", "del", "em", "font", "i", "ins", "kbd", "mark",
    "q", "s", "small", "span", "strong", "sub", "sup", "time", "u", "var", "wbr",
}  # fmt: skip
_SPACED = {"br", "td", "th", "img"}
_BREAK = "\ud800"  # no decoded text has it
_EXPONENT = re.compile(r"[-+−]?\d")
_TAG = re.compile(r"<(/?)([a-z][a-z0-9-]*+)", re.IGNORECASE)
_NAMES = "|".join([*_INLINE, *_SPACED, "p", "div", "pre", "blockquote", "[uo]l", "li", "h[1-6]"])
_KNOWN_TAG = re.compile(rf"</?({_NAMES})(?:\s[^<>]*)?/?>", re.IGNORECASE)
_SURELY_HTML = re.compile(rf"</(?:{_NAMES})>|<br ?/?>", re.IGNORECASE)
_NEEDS_NO_END = {
    "area", "base", "br", "col", "dd", "dt", "embed", "hr", "img", "input", "li", "link", "meta",
    "option", "p", "path", "source", "td", "th", "tr", "wbr",
}  # fmt: skip


def unescaped(text: str) -> str:
    """With entities undone, also those that were escaped twice."""
    return unescape(unescape(text)) if "&" in text and ";" in text else text


def without_tags(text: str) -> str:
    """For a short text that may or may not be HTML: `a<b` and `List<String>` stay as they are."""
    if "<" in text and _SURELY_HTML.search(text):
        return _KNOWN_TAG.sub(
            lambda tag: _edge(tag[1].lower(), "\n") if tag[0] != "<sup>" else "^", text
        )
    return text


def _edge(tag: str, block: str) -> str:
    return "" if tag in _INLINE else " " if tag in _SPACED else block


def nesting(html: str) -> int:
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


def visible_text(html: str) -> str:
    """With a blank line between paragraphs. 10<sup>6</sup> becomes 10^6."""
    from selectolax.lexbor import LexborHTMLParser

    tree = LexborHTMLParser(html)
    tree.strip_tags(_HIDDEN, recursive=True)
    pieces: list[str] = []
    ahead: list[Any] = [tree.root]  # nodes, and what to put where an element ends
    while ahead:
        node = ahead.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif node.is_text_node:
            pieces.append(node.text_content)
        elif node.is_element_node:
            edge = _edge(node.tag, _BREAK)
            is_power = node.tag == "sup" and _EXPONENT.match(node.text(deep=False))
            pieces.append("^" if is_power else edge)
            ahead += [edge, *reversed(list(node.iter(include_text=True)))]
    paragraphs = (" ".join(part.split()) for part in "".join(pieces).split(_BREAK))
    return "\n\n".join(filter(None, paragraphs))
