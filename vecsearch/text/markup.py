"""HTML inside a short text."""

import re
from html import unescape

_INLINE = {
    "a", "abbr", "b", "bdi", "cite", "code", "del", "em", "font", "i", "ins", "kbd", "mark",
    "q", "s", "small", "span", "strong", "sub", "sup", "time", "u", "var", "wbr",
}  # fmt: skip
_SPACED = {"br", "td", "th", "img"}
_NAMES = "|".join([*_INLINE, *_SPACED, "p", "div", "pre", "blockquote", "[uo]l", "li", "h[1-6]"])
_KNOWN_TAG = re.compile(rf"</?({_NAMES})(?:\s[^<>]*)?/?>", re.IGNORECASE)
_SURELY_HTML = re.compile(rf"</(?:{_NAMES})>|<br ?/?>", re.IGNORECASE)


def unescaped(text: str) -> str:
    """With entities undone, also those that were escaped twice."""
    return unescape(unescape(text)) if "&" in text and ";" in text else text


def without_tags(text: str) -> str:
    """For a short text that may or may not be HTML: `a<b` and `List<String>` stay as they are."""
    if "<" in text and _SURELY_HTML.search(text):
        return _KNOWN_TAG.sub(
            lambda tag: edge_of(tag[1].lower(), "\n") if tag[0] != "<sup>" else "^", text
        )
    return text


def edge_of(tag: str, block: str) -> str:
    """What stands where an element starts or ends: nothing, a space, or `block`."""
    return "" if tag in _INLINE else " " if tag in _SPACED else block
