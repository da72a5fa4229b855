"""What is known of English words: how common each is, and which are near spellings."""

import math
import unicodedata
from collections.abc import Iterable
from functools import cache, reduce
from importlib.resources import files

from rapidfuzz.distance import OSA

_SPELLINGS = (
    ("our", "or"),
    ("isat", "izat"),
    ("ise", "ize"),
    ("isi", "izi"),
    ("lle", "le"),
    ("tre", "ter"),
)
_SHORTEST_TYPO = 6  # letters of the right word
_RARE_RANK = 60_000
_EVERYDAY = 0.82  # the weight of about the 8,000th word
_DERIVED = {
    "",
    "s",
    "e",
    "d",
    "ed",
    "ing",
    "ment",
    "ion",
    "ation",
    "al",
    "ly",
    "y",
    "ity",
    "ship",
    "n",
    "ian",
}


class CommonWords:
    def __init__(self, by_frequency: Iterable[str]) -> None:
        self._weights = {word: _weight(rank) for rank, word in enumerate(by_frequency)}

    def weight(self, word: str) -> float:
        """From near 0 for "the" to 1 for a rare word. One Han character is half a word."""
        return self._weights.get(word) or (1.0 if len(word) > 1 or word.isascii() else 0.4)

    def is_everyday(self, word: str) -> bool:
        return self._weights.get(word, 1.0) < _EVERYDAY

    def is_misspelling(self, one: str, other: str, is_english: bool) -> bool:
        """One slip inside a known word that doesn't make another, or a British spelling."""
        if min(len(one), len(other)) < _SHORTEST_TYPO - 1 or one[0] != other[0]:
            return False
        if OSA.distance(one, other, score_cutoff=1) > 1:
            return False
        if _american(one) == _american(other):
            return True
        # At its end, a word's last letters are more often grammar: employer, employee.
        is_inside = one[-1] == other[-1] and max(len(one), len(other)) >= _SHORTEST_TYPO
        if one in self._weights or other in self._weights:
            return is_inside and (one in self._weights) != (other in self._weights)
        # Of two unknown words, as in another language, only a long one that lost a letter.
        return is_inside and not is_english and len(one) != len(other) and len(one + other) > 16


@cache
def common_words() -> CommonWords:
    return CommonWords(files(__package__).joinpath("common_words.txt").read_text("utf-8").split())


def _weight(rank: int) -> float:
    return math.log(rank + 2) / math.log(_RARE_RANK)


def _american(word: str) -> str:
    return reduce(lambda spelled, change: spelled.replace(*change), _SPELLINGS, word)


def stem(word: str) -> str:
    """Without a plural or -ing. A past tense stays, since it says something else."""
    if len(word) > 4 and word.endswith("ies"):
        return word[:-3] + "y"
    if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    if len(word) > 5 and word.endswith("ing"):
        word = word[:-3]
        word = word[:-1] if word[-1] == word[-2] and word[-1] not in "ls" else word
    return word.removesuffix("e") if len(word) > 4 else word


def are_kin(one: str, other: str) -> bool:
    """Forms of one word, such as investing and investment."""
    return any(
        one[:cut] == other[:cut] and {one[cut:], other[cut:]} <= _DERIVED
        for cut in range(4, min(len(one), len(other)) + 1)
    )


def without_accents(word: str) -> str:
    letters = unicodedata.normalize("NFD", word)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
