"""What two copies of a text may differ in: case, spacing, retweet prefixes and short links."""

import re
from collections.abc import Collection

import regex

from vecsearch.text.links import LINK, address, is_shortened
from vecsearch.text.markup import unescaped
from vecsearch.text.words import fold, split_words

BLANK = ""  # the key of a text with nothing to see. It says nothing, so it repeats nothing.
REAL_MESSAGE_WORDS = 4  # with fewer, a post is about its link, however short that is

_RETWEET = re.compile(r"\s*(?:[Rr][Tt]\s+@\w+\s*:?\s*)+")
_VISIBLE = regex.compile(r"[^\s\p{Cc}\p{Default_Ignorable_Code_Point}]")
_PLAIN_LINK = re.compile(r"http(?<![a-z0-9]http)s?://[a-z0-9][!-~]*")  # LINK, but quick
_MARKED = re.compile(r"(?<!\w)[@#]\w+")
# One class up front lets the regex engine skip quickly to where there is work.
_RAISED_OR_FRACTION = re.compile("[⁰¹²³⁴-⁹⁺⁻ⁿ¼-¾⅐-⅞](?:(?<![¼-¾⅐-⅞])([⁰¹²³⁴-⁹⁺⁻ⁿ]*))?")
_CASED = re.compile(
    r"""
      (?<![^ ])-(?:[A-Za-z]|[a-z]{1,2}[A-Z]|[a-z]{2,3})\b    # a flag
    | (?<![\w@\#])(?=\w{2,40}\b)(?:
        (?=\w*\d)(?=\w*[a-z])\w*(?:[a-z]\d*[A-Z]|\d[A-Z]\w*[a-z])\w*   # a code
      | \w*[a-z][A-Z][a-z]+[A-Z]\w*                          # a name from a program
    )
    # Units in which m is milli and M mega, or b a bit and B a byte.
    | (?<=\d)[ ]?(?i:m(?:wh?|v|ah?|hz|pa|j|Ω|sv|bar)|[kmgt]i?b(?:ps|/s)?)\b
    """,
    re.VERBOSE,
)
_MAY_BE_CASED = re.compile(r"[\d-]|[a-z][A-Z]")
_IGNORED = {
    "links": (LINK, " "),
    "handles": (re.compile(r"(?<!\w)@\w+"), " "),
    "hashtags": (re.compile(r"(?<![A-Za-z0-9&])#\w*[^\W\d]\w*#?"), " "),
    "numbers": (re.compile(r"\d+(?:[.,:]\d+)*"), "0"),
}


def without_retweet(text: str) -> str:
    prefix = _RETWEET.match(text)
    return text[prefix.end() :] if prefix else text


def without(text: str, ignore: Collection[str]) -> str:
    """The text without the parts that don't matter to the user, unless it has no others."""
    if not ignore:
        return text
    left = without_retweet(text)
    for name, (pattern, replacement) in _IGNORED.items():
        left = pattern.sub(replacement, left) if name in ignore else left
    return left if left.strip() else text


def folded(text: str) -> str:
    """One spelling for all cases and Unicode forms, in which 10⁶ doesn't turn into 106."""
    if text.isascii():
        return text.lower()
    marked = _RAISED_OR_FRACTION.sub(
        lambda found: (" " if found[1] is None else "^") + found[0], text
    )
    return fold(marked).replace("’", "'")


def cased_parts(text: str) -> list[str]:
    """The flags, codes and units, in which case is part of the meaning."""
    return list(map(str.strip, _CASED.findall(text))) if _MAY_BE_CASED.search(text) else []


def copy_key(text: str, ignore: Collection[str] = ()) -> str:
    """Equal for normalised copies."""
    bare = without_retweet(without(text, ignore))
    rest, links = unescaped(LINK.sub(" ", bare)), LINK.findall(bare)
    if not links and not _VISIBLE.search(rest):
        return "\n" + text if _VISIBLE.search(text) else BLANK
    if links and len(split_words(_MARKED.sub(" ", rest))) >= REAL_MESSAGE_WORDS:
        links = [link for link in links if not is_shortened(link)]
    cased = [] if "case" in ignore else cased_parts(rest)
    return "\n".join([" ".join(folded(rest).split()), *map(address, links), *cased])


def rough_key(text: str, ignore: Collection[str] = ()) -> str:
    """Equal wherever `copy_key` is, and several times quicker."""
    if ignore:
        text = without(text, ignore)
    if "@" in text:
        text = without_retweet(text)
    if not text.isascii() or "&" in text or "www." in (lower := text.lower()) or "pic.tw" in lower:
        lower = folded(unescaped(LINK.sub(" ", text)))
    elif "://" in lower:
        lower = _PLAIN_LINK.sub(" ", lower)
    return "".join(lower.split())
