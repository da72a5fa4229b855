"""A post's message, apart from what was wrapped around it when it was passed on.

Wrapping is known by its shape and its place, not by its language. A text is cut into chunks at
spaces, each chunk gets a letter for its kind, and a pattern over those letters finds the wrapping.
"""

import re
from typing import NamedTuple

import regex

from vecsearch.text.links import LINK, is_shortened
from vecsearch.text.markup import unescaped, without_tags
from vecsearch.text.words import UNSPACED

# The kinds of chunk, each with the pattern that the whole chunk matches. The first that fits wins.
HANDLE, TAG, TICKER, SHORT_LINK, CUT_LINK, RETWEET, CREDIT, QUOTED, DECORATION = "htcsxrvqd"
COUNTER = "n"
_ELLIPSIS = r"(?:…|\.\.\.)"
_END = r"[^\p{L}\p{N}]*"
_KINDS = {
    QUOTED: r"\W*(?:[Rr][Tt])?@\w+:\W*|[“\"]+@\w+",
    HANDLE: rf"\W*@\w+{_END}",
    TAG: rf"\W*#(?:\w*\p{{L}}[\w#]*{_END}|{_ELLIPSIS})",
    TICKER: rf"\W*\$(?:[A-Za-z]{{1,6}}(?:[./-][A-Z]{{1,2}})*{_END}|{_ELLIPSIS})",
    RETWEET: r"\W*(?i:rt|mt|qt|retweeted)\W*",
    CREDIT: r"\W*(?i:v[ií]a|cc|h/?t|par|über|через)\W*",
    CUT_LINK: rf"(?:pic\.tw\S*|https?:\S*|h|ht|htt|https?){_ELLIPSIS}\W*|htt(?:ps?(?::/?/?)?)?",
    "e": rf"\W?{_ELLIPSIS}\W*",
    DECORATION: r"[^\p{L}\p{N}\p{Sc}%+]+|</?3+|[:;=]'?-?[DPp]",
    COUNTER: r"\d{1,6}",
    "j": r"\p{L}{1,2}|(?i:the|for|from|with|about|and|near|into|der|die|das|von|les|los|del)",
    "w": r"\p{Ll}.*",
}
# Any other is "W". A "j" is a short word that joins what follows to the sentence: "in #Paris".
_KIND = regex.compile("|".join(f"(?P<{kind}>{shape})" for kind, shape in _KINDS.items()))
_WRAPPING = re.compile(
    r"""
      ^[dsrqvh]* (?: (?:[tc][dtcs]*)(?![wjdtcs]) [dsrqvh]* )?   # in front; but "#Paris is calm"
    | [rv]?q | [rv]h+ | r(?=[q])                                # credits, anywhere
    | [htc]*(?<!j[htc])s[dshtc]*(?<![tc])                         # a link, with the tags beside it
    | s
    """,
    re.VERBOSE,
)
_TAIL = re.compile(r"(?:n(?=d*[ht]))?[htcsxedqrv]*")  # on the reversed kinds
_MAY_BE_WRAPPED = re.compile(r"[@#$<&…/]|\.\.\.")
_SPLIT_OFF = regex.compile(rf"(?<=[{UNSPACED}\p{{P}}])(?=#\w+#)|(?<=#\w{{1,30}}#)(?=\w)")
# A few words in brackets that name the forum it came from are a credit.
_CROSS_POST = re.compile(r"[(\[][^()\[\]]{0,24}?(?<![a-z0-9])/?r/(\w+)[)\]]")
_CUT_WORD = re.compile(rf"{_ELLIPSIS}\W*$")
_SHORTEST_CUT = 70  # bytes; a shorter text that ends in dots just trails off
_HEAD_LENGTH = 32  # characters
_WORDS_BEFORE_A_COUNTER = 6


class Unwrapped(NamedTuple):
    message: str  # with a line break where wrapping was taken out
    wrapping: tuple[tuple[str, str], ...] = ()  # each chunk's kind, and the chunk
    leading: int = 0  # how many of those chunks stand in front of the message
    is_cut: bool = False  # the message's end is missing


class _Kinds(dict[str, str]):
    """Most chunks have been seen before."""

    def __missing__(self, chunk: str) -> str:
        if len(chunk) > 9 and chunk.isalpha():
            return "w" if chunk[0].islower() else "W"
        if chunk[0] in "@#" and chunk[1:].isalnum() and not chunk[1:].isdigit():
            return HANDLE if chunk[0] == "@" else TAG
        if "/" in chunk and (link := LINK.match(chunk)) and not chunk.endswith(("…", "...")):
            return SHORT_LINK if is_shortened(link[0]) else "W"
        if len(self) > 200_000:
            self.clear()
        found = _KIND.fullmatch(chunk) if len(chunk) < 200 else None
        kind = self[chunk] = found.lastgroup or "W" if found else "W"
        return kind


_kind_of = _Kinds().__getitem__


def unwrap(text: str) -> Unwrapped:
    if not _MAY_BE_WRAPPED.search(text) and text[-1:].isascii():
        return Unwrapped(text)
    text = unescaped(without_tags(text))
    if "http" in text:
        text = text.replace("http", " http")
    if "#" in text and not text.isascii():
        text = _SPLIT_OFF.sub(" ", text)
    if "/" in text and ("(" in text or "[" in text):
        text = _CROSS_POST.sub(r" via @\1 ", text)
    chunks = text.split()
    if len(chunks) > 1 and chunks[-1] in ("...", "…"):  # whatever is before them was cut
        chunks[-2:] = [chunks[-2] + chunks[-1]]
    kinds = "".join(map(_kind_of, chunks))
    end = _message_end(kinds)

    pieces, wrapping, start, leading = [], list[tuple[str, str]](), 0, 0
    for found in _WRAPPING.finditer(kinds, 0, end):
        first, last = found.span()
        if first < last:
            pieces.append(" ".join(chunks[start:first]))
            wrapping += zip(kinds[first:last], chunks[first:last], strict=True)
            start, leading = last, leading if first else last
    pieces.append(" ".join(chunks[start:end]))
    wrapping += zip(kinds[end:], chunks[end:], strict=True)
    message = "\n".join(filter(None, pieces))
    is_cut = kinds[end : end + 1] == "e" or _CUT_WORD.search(message[-8:]) is not None
    return Unwrapped(
        message, tuple(wrapping), leading, is_cut and len(text.encode()) >= _SHORTEST_CUT
    )


def head_of(message: str) -> str:
    """What a message still has in common with itself after a cut, or "" if it is too short."""
    return message[:_HEAD_LENGTH].lower() if len(message) > _HEAD_LENGTH else ""


def seems_cut_off(text: str) -> bool:
    """Quicker than `unwrap`, and also true if only a link or a tag was cut."""
    dots = max(text.rfind("…"), text.rfind("..."))
    if dots < 0 or len(text.encode()) < _SHORTEST_CUT:
        return False
    return {"w", "W", "j"}.isdisjoint(map(_kind_of, text[dots:].split()))


def _message_end(kinds: str) -> int:
    tail = next(_TAIL.finditer(kinds[::-1]))[0]
    end = len(kinds) - len(tail)
    if tail[:1] == COUNTER and end < _WORDS_BEFORE_A_COUNTER and len(tail) < 3:
        return len(kinds)  # a number after the tags is a spammer's counter only beside a message
    if kinds[end - 1 : end + 1] in ("jt", "jc", "jh"):
        return end + 1
    return end
