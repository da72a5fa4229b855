"""A text as the guards see it: its tokens in order, each with a class."""

from functools import cached_property, lru_cache
from itertools import chain, pairwise

import regex

from vecsearch.duplicates import wordlists
from vecsearch.text.normalising import normalised
from vecsearch.text.words import EMOJI, WORD

_EMOTICON = r"(?<!\w)[:;=]'?-?[()dp/|](?!\w)|(?<=[a-z]):-?[()]|</?3(?!\d)"
_SIGN = r"(?<![\w.])[-−–.](?=[\d$€£.]?\d)|(?<=\b[a-z]{1,2})-$|(?<=\d)[-−–/:*](?=\d)"
_SYMBOL = (
    r"[[\p{S}%‰§]--[`´\p{Emoji_Modifier}]]|!(?==)|&&|#(?!\w)"
    r"|^[*/]$|(?<=\w)\*(?=\w)|(?<=^[\d.]+)['\"′″]"
)
_tokens = regex.compile(rf"{_EMOTICON}|{_SIGN}|{WORD}|{_SYMBOL}", regex.V1).findall
is_emoji = regex.compile(EMOJI, regex.V1).match
_THOUSANDS = regex.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?")
_ORDINAL = regex.compile(r"(\d+)(?:st|nd|rd)")

LIGHT, WEIGHTY, NEGATING, NUMBER, MARK = range(5)


@lru_cache(maxsize=1 << 18)
def _chunk_tokens(chunk: str) -> tuple[tuple[int, str], ...]:
    """The tokens of a run between spaces, most of which have been seen before."""
    if chunk.isascii() and chunk.isalpha():
        return _classify(chunk)
    return tuple(chain.from_iterable(map(_classify, _tokens(chunk))))


def _classify(token: str) -> tuple[tuple[int, str], ...]:
    """A token as (class, canonical form); a contraction is two."""
    if token.endswith("n't"):
        verb = token[:-3]
        return *_classify(wordlists.NEGATED_STEMS.get(verb, verb) or "do"), (NEGATING, "not")
    head, apostrophe, ending = token.partition("'")
    if head.isalpha() and apostrophe + ending in wordlists.CONTRACTIONS:
        return *_classify(head), *_classify(wordlists.CONTRACTIONS[apostrophe + ending])
    if token in wordlists.NEGATIONS:
        is_not = token in ("cannot", "no") or token.endswith("nt")
        return ((NEGATING, "not" if is_not else token),)
    if token in wordlists.LIGHT:
        return ((LIGHT, token),)
    if token in wordlists.NUMBERS or token in wordlists.AMOUNTS:
        return ((NUMBER, wordlists.NUMBERS.get(token, token)),)
    if not token[0].isalnum():
        return ((MARK, token),)
    if not (token.isascii() and token.isalpha()) and any(c.isnumeric() for c in token):
        if _THOUSANDS.fullmatch(token):
            token = token.replace(",", "")
        return ((NUMBER, _ORDINAL.sub(r"\1th", token)),)
    word = wordlists.SAME.get(token) or wordlists.SAME.get(token.removesuffix("s"), token)
    return ((LIGHT, word),) if word in wordlists.LIGHT else ((WEIGHTY, word),)


@lru_cache(maxsize=1 << 17)
def stem(word: str) -> str:
    """Plurals and -ing. Past tenses stay, since they can turn who does what: bites, bitten."""
    if len(word) > 4 and word.endswith("ies"):
        return word[:-3] + "y"
    if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    if len(word) > 5 and word.endswith("ing"):
        word = word[:-3]
        word = word[:-1] if word[-1] == word[-2] and word[-1] not in "ls" else word
    return word.removesuffix("e") if len(word) > 4 else word


class Tokens:
    def __init__(self, text: str) -> None:
        self._text = normalised(text)
        self.tokens = list(chain.from_iterable(map(_chunk_tokens, self._text.split())))
        self.words = {token for _, token in self.tokens}
        classes: list[list[str]] = [[], [], [], [], []]
        for kind, token in self.tokens:
            classes[kind].append(token)
        _, self.weighty, negations, self.numbers, marks = classes
        self.negated = self._negated() if negations else []
        # A run of one emoji says no more than one.
        self.symbols = marks and [
            mark for before, mark in pairwise(["", *marks]) if mark != before or not is_emoji(mark)
        ]

    def _negated(self) -> list[tuple[str, str]]:
        """Each negation, with the next word that says something."""
        said = [(kind, token) for kind, token in self.tokens if kind != LIGHT]
        pairs = pairwise([*said, (LIGHT, "")])
        return [(token, stem(after)) for (kind, token), (_, after) in pairs if kind == NEGATING]

    @cached_property
    def bare(self) -> list[str]:
        """The tokens without articles, or emoji, which `symbols` has."""
        return [
            t
            for kind, t in self.tokens
            if t not in wordlists.ARTICLES and (kind != MARK or not is_emoji(t))
        ]

    @cached_property
    def is_english(self) -> bool:
        return (
            not self.words.isdisjoint(wordlists.ENGLISH)
            or len(self.words & wordlists.LIKELY_ENGLISH) > 1
        )

    @property
    def is_question(self) -> bool:
        return self.tokens[0][1] in wordlists.QUESTION_WORDS or self._text.endswith("?")

    @cached_property
    def joined(self) -> dict[str, tuple[str, str]]:
        """Each two neighbours, by how they would be spelled as one word."""
        return {x + y: (x, y) for (_, x), (_, y) in pairwise(self.tokens)}

    @cached_property
    def stems(self) -> dict[str, str]:
        """The weighty words, by stem."""
        return {stem(word): word for word in self.weighty}
