"""HTML inside a short text."""

import re

_INLINE = {
    "a", "abbr", "b", "bdi", "cite", "code", "del", "em", "font", "i", "ins", "kbd", "mark",
    "q", "s", "small", "span", "strong", "sub", "sup", "time", "u", "var", "wbr",
}  # fmt: skip
_SPACED = {"br", "td", "th", "img"}
_BLOCKS = (
    "p|div|pre|blockquote|[uod]l|li|d[dt]|h[1-6r]|table|tr|thead|tbody|tfoot|caption|html|head|body"
    "|title|meta|link|section|article|header|footer|nav|main|aside|figure|figcaption|center|details"
    "|summary|label|button|form|iframe|strike|tt|big|samp|[ovw]:[a-z]{1,9}"
)
_NAMES = "|".join([*sorted(_INLINE), *sorted(_SPACED), _BLOCKS])
_ATTRIBUTES = r"""(?:\s++[\w:-]++(?:\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++))?)*+\s*+/?>"""
_KNOWN_TAG = re.compile(
    rf"</?({_NAMES}){_ATTRIBUTES}|<(?:!--.*?(?:-->|\Z)|!doctype[^<>]*>"
    r"|(script|style)\b[^<>]*>.*?(?:</\2>|\Z))",
    re.IGNORECASE | re.DOTALL,
)
_SURELY_HTML = re.compile(
    rf"<(?:/(?:{_NAMES})>|br ?/?>|(?:{_NAMES})\s++[\w-]++=[\"']|p>(?<=\A<p>)|p>(?<=[.!?]<p>))",
    re.IGNORECASE,
)


def unescaped(text: str) -> str:
    """With entities undone, also those that were escaped twice."""
    return entities_undone(entities_undone(text)) if "&" in text and ";" in text else text


def entities_undone(text: str) -> str:
    import html  # its table takes longer to load than a query takes

    return html.unescape(text)


def without_tags(text: str) -> str:
    """For a short text that may or may not be HTML: `a<b` and `List<String>` stay as they are."""
    if "<" not in text or not _SURELY_HTML.search(text):
        return text
    is_about_html = ("`<" in text or "```" in text) and not text.startswith("<")  # in Markdown
    return text if is_about_html else _KNOWN_TAG.sub(_in_place_of, text)


def _in_place_of(tag: re.Match[str]) -> str:
    return "^" if tag[0] == "<sup>" else edge_of((tag[1] or "").lower(), "\n")


def edge_of(tag: str, block: str) -> str:
    """What stands where an element starts or ends: nothing, a space, or `block`."""
    return "" if tag in _INLINE else " " if tag in _SPACED else block
