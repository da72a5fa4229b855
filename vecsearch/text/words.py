"""What counts as a word. Encoding, training and explaining all split text here.

`kernels.find_chunks` takes shortcuts that rely on these rules; a property test holds the
two together.
"""

import unicodedata
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import regex

from vecsearch.errors import UsageError
from vecsearch.runtime.feedback import excerpt
from vecsearch.text.markup import entities_undone

Text = str | Sequence[str]
"""A string, or its words."""

LONGEST_WORD = 100  # longer runs become several words, which keeps the time linear

_ENTITY = regex.compile(r"&(?:amp;)*(#?[a-z0-9]{1,32};)")
LINK = regex.compile(r"(?<![a-z0-9])(?:https?://|www\.)[a-z0-9][!-~]*")

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
EMOJI = r"\p{Regional_Indicator}{2}|[\p{Extended_Pictographic}--[©®]]"
_LETTER = rf"[a-z[[\p{{L}}\p{{N}}]--[{UNSPACED}]]]"
_INSIDE = rf"[a-z[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}\p{{Variation_Selector}}\p{{Me}}]]]"
_ENDING = "|".join([
    r"(?<=n)'t|'(?:m|re|ve|ll|d)",
    r"(?<=(?<![a-z0-9])(?:it|that|what|he|she|there|let|who))'s",  # but "john's" is john, s
    r"(?<=(?<![a-z0-9])[a-z])(?:\+\+|#)",  # c++, c#
])  # fmt: skip


def _word(unspaced: str) -> str:
    return "|".join([
        r"[0-9]{1,20}(?:[.,][0-9]{1,20}){1,6}",
        rf"{_LETTER}{_INSIDE}{{0,{LONGEST_WORD - 1}}}+(?:(?=['+#])(?:{_ENDING})(?!{_INSIDE}))?",
        unspaced,
        EMOJI,
    ])  # fmt: skip


WORD = _word(rf"[{UNSPACED}]")
_WORD = regex.compile(WORD, regex.V1)
has_word = _WORD.search


@cache
def _finder(whole_runs: bool, breaks: bool) -> Callable[[str], list[str]]:
    word = _word(rf"[{UNSPACED}][{UNSPACED}ー]{{0,{LONGEST_WORD - 1}}}") if whole_runs else WORD
    return regex.compile(rf"\n|{word}" if breaks else word, regex.V1).findall


def fold(text: str) -> str:
    """One spelling for all letter cases and Unicode forms."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


def _unescape(entity: regex.Match[str]) -> str:
    return fold(entities_undone("&" + entity[1])).replace("\n", " ")


def plain(text: str) -> str:
    """The text folded, with HTML entities undone and links dropped."""
    text = fold(text)
    if "://" in text or "www." in text:
        text = LINK.sub(" ", text)
    if "&" in text:
        text = _ENTITY.sub(_unescape, text)
    return text.replace("’", "'")


def split_words(text: str, whole_runs: bool = False) -> list[str]:
    """The words of a text, in order and case-folded.

    Each Han or kana character is a word. With `whole_runs`, a run of them stays in one piece,
    for a model whose own tokenizer finds the words in it.
    """
    return _finder(whole_runs, False)(plain(text))


def written_words(text: str) -> list[str]:
    """The words as they stand in the text."""
    return _WORD.findall(text)


def with_words_changed(text: str, change: Callable[[str], str]) -> str:
    return _WORD.sub(lambda found: change(found[0]), text)


def split_lines(lines: str, whole_runs: bool) -> list[str]:
    r"""The words of many lines in one call, with a "\n" item where each line ends."""
    return _finder(whole_runs, True)(plain(lines))


def words_of(text: Text, whole_runs: bool = False) -> Sequence[str]:
    if isinstance(text, str):
        return split_words(text, whole_runs)
    if isinstance(text, list | tuple | np.ndarray) and all(isinstance(w, str) for w in text):
        return text
    raise UsageError(f"A text must be a string or a list of strings, not {excerpt(text)}.")
