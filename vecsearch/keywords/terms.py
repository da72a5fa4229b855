"""A text as keyword search sees it. Stored postings rest on these rules."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np
import regex
from Stemmer import Stemmer

from vecsearch.runtime.arrays import Array, hash_strings
from vecsearch.text.markup import unescaped, without_tags

ROW_BITS = 19  # a term is a hash whose lowest bits are left free for a row's number

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: no spaces, or none before endings.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3"
    "\U00020000-\U0003ffff"
)
_SYMBOLS = "\u2190-\u2bff\U0001f000-\U0001faff©®°"
# Apart, since a pattern that starts with a fixed sign is found several times faster.
_PLUS_PLUS = re.compile(r"\+\+(?<=\b[A-Za-z]\+\+)(?!\w)")
_SHARP = re.compile(r"#(?<=\b[A-Za-z]#)(?!\w)")

_USUAL_SIGNS = re.compile("[\xa0‘’“”–—…]")  # most texts have nothing else beyond ASCII
_NO_PART_OF_A_WORD = regex.compile(r"[^\0-\x7f\p{L}\p{N}\p{M}\p{Co}\p{So}]")
_ACCENTS = re.compile("[\u0300-\u036f](?<![\u0400-\u04ff].)[\u0300-\u036f]*")  # but й isn't и
_PLAIN = bytes(b if b > 127 or chr(b).isalnum() else 32 for b in range(256)).lower()
_SHORTEST_STEMMED = 3


@cache
def _needs_respelling() -> re.Pattern[str]:
    """It is slow to compile. One class up front lets it skip quickly to where there is work."""
    return re.compile(f"[{_UNSPACED}{_SYMBOLS}\ufe0f](?:(?<=[{_UNSPACED}])([{_UNSPACED}]*))?")


def respell(text: str, query: bool = False) -> str:
    """The text such that its words are what lies between ASCII spaces and punctuation.

    Unspaced scripts become letters and pairs of letters (pairs only, in a query), each emoji
    stands alone, c++ and c# stay apart from c, and HTML loses its tags.
    """

    def spaced(match: re.Match[str]) -> str:
        run = match[0]
        if match[1] is None:
            return " " if run == "\ufe0f" else f" {run} "
        pairs = list(map(str.__add__, run, run[1:]))
        return f" {' '.join(pairs if query and pairs else [*run, *pairs])} "

    if (shown := without_tags(text)) is not text:
        text = unescaped(shown)
    if not (text.isascii() or (text := _USUAL_SIGNS.sub(" ", text)).isascii()):
        text = _needs_respelling().sub(spaced, unicodedata.normalize("NFKC", text).casefold())
        text = _NO_PART_OF_A_WORD.sub(" ", _ACCENTS.sub("", unicodedata.normalize("NFD", text)))
    text = _SHARP.sub("sharp", text) if "#" in text else text
    return _PLUS_PLUS.sub("plusplus", text) if "+" in text else text


def respell_all(texts: Sequence[str]) -> list[str]:
    return [respell(t) if not t.isascii() or "#" in t or "+" in t or "<" in t else t for t in texts]


def words_in(respelled: str) -> list[str]:
    return respelled.encode().translate(_PLAIN).decode().split()


def terms_of(words: Sequence[str]) -> Array:
    """For each word, a hash of its stem. Porter's rules, unlike their successor's, never change."""
    own = Stemmer("porter", maxCacheSize=0)  # one can't serve two threads
    pairs = zip(words, own.stemWords(words), strict=True)
    stems = [stem if len(word) >= _SHORTEST_STEMMED else word for word, stem in pairs]
    return hash_strings(stems) >> ROW_BITS << ROW_BITS


def query_terms(text: str) -> Array:
    """Each once, in order of their hashes."""
    return np.array(sorted(set(terms_of(words_in(respell(text, query=True))).tolist())), np.uint64)
