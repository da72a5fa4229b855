"""What two copies of a text may differ in: case, spacing, retweet prefixes and links."""

import re

import regex

from vecsearch.text.words import has_word, plain

_RETWEET = re.compile(r"\s*(?:[Rr][Tt]\s+@\w+\s*:?\s*)+")
_VISIBLE = regex.compile(r"[^\s\p{Cc}\p{Default_Ignorable_Code_Point}]")
BLANK = ""  # the key of a text with nothing to see. It says nothing, so it repeats nothing.


def without_retweet(text: str) -> str:
    prefix = _RETWEET.match(text)
    return text[prefix.end() :] if prefix else text


def normalised(text: str) -> str:
    return " ".join(plain(without_retweet(text)).split())


def copy_key(text: str) -> str:
    """Equal for copies. A text with no word, such as a bare link, only equals itself."""
    key = normalised(text)
    if key[:1].isalpha() or has_word(key):
        return key
    return "\n" + text if _VISIBLE.search(text) else BLANK
