"""Meaning guards: reasons to keep two texts apart although their vectors are close.

An average of word vectors can't see word order, and hardly sees one word. A wrongly dropped
row is lost data, so a difference holds a pair apart unless it is known to be harmless.
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache, reduce
from itertools import accumulate, pairwise, product

import numpy as np

from vecsearch.duplicates import wordlists
from vecsearch.duplicates.tokens import LIGHT, NUMBER, WEIGHTY, Tokens, stem
from vecsearch.encoding.encoder import Encoder
from vecsearch.runtime import threads

NEGATION, QUANTITY, SYMBOL, ROLES, WORDING = REASONS = (
    "negation", "quantity", "symbol", "word order", "different words",
)  # fmt: skip

# In the default table, common words are short vectors, and names and terms long ones.
# Lengths are in those of the table's median row.
_NAME_LENGTH = 1.1946
_ADDED_LENGTHS = (0.0, 0.0, 0.7466, 0.9332)  # the most, by the number of weighty words in common
_KIN_COSINE = 0.6
_MOST_DIFFERING_WORDS = 6


def objections(
    texts: Sequence[str], pairs: Sequence[tuple[int, int]], paraphrases: bool = False
) -> list[str | None]:
    """For each pair of indices into the texts, why the two must stay apart, or None.

    With `paraphrases`, a transformer will have the last word on texts that are worded anew.
    """
    read = lru_cache(maxsize=1 << 14)(lambda i: Tokens(texts[i]))
    with threads.collector_paused():
        return [_objection(read(a), read(b), paraphrases) for a, b in pairs]


def _objection(a: Tokens, b: Tokens, paraphrases: bool) -> str | None:
    if a.tokens == b.tokens:
        return None
    if a.negated != b.negated:
        return NEGATION
    if a.numbers != b.numbers and _numbers_with_one(a) != _numbers_with_one(b):
        return QUANTITY
    if a.symbols != b.symbols:
        return SYMBOL
    if not (a.is_english and b.is_english):
        # In a language that we don't know, any word or ending could be the one that matters.
        return None if a.bare == b.bare else ROLES if sorted(a.bare) == sorted(b.bare) else WORDING
    if _different_words(a, b, paraphrases) or _contrast(a, b, paraphrases):
        return WORDING
    return ROLES if _roles_changed(a, b) else None


def _numbers_with_one(text: Tokens) -> list[str]:
    """The word "one" is a number only opposite "1", since it is more often a pronoun."""
    return ["1" if t == "one" else t for kind, t in text.tokens if kind == NUMBER or t == "one"]


def _contrast(a: Tokens, b: Tokens, paraphrases: bool) -> bool:
    only_a, only_b = a.words - b.words, b.words - a.words
    questions = a.is_question and b.is_question
    if questions and paraphrases:
        return False
    if min(len(a.stems), len(b.stems)) < 3 and not wordlists.POINTING.isdisjoint(only_a | only_b):
        return True
    if not (only_a and only_b):
        return False
    return any(
        (one & only_a and other & only_b) or (other & only_a and one & only_b)
        for one, other in wordlists.CONTRASTS + ([] if questions else wordlists.STATEMENT_CONTRASTS)
    )


def _different_words(a: Tokens, b: Tokens, paraphrases: bool) -> bool:
    """Whether a weighty word was swapped for another, or a name or a pivotal word added."""
    unshared = len(a.stems.keys() ^ b.stems.keys())
    if not unshared or unshared > 4 * _MOST_DIFFERING_WORDS:
        return bool(unshared)
    only_a, only_b = _unmatched(a, b), _unmatched(b, a)
    if len(only_a) + len(only_b) > _MOST_DIFFERING_WORDS:
        return not paraphrases or len(only_a) + len(only_b) > 3 * _MOST_DIFFERING_WORDS
    for word, other in product(only_a[:], only_b[:]):
        if word[:4] == other[:4] and word in only_a and other in only_b and _are_kin(word, other):
            only_a.remove(word)
            only_b.remove(other)
    if only_a and only_b and not paraphrases:
        return True
    differing = {*only_a, *only_b}
    # In a statement, a word in a light word's place is a swap too: "in" and "near".
    replaced = (
        b.words - a.words if only_a else a.words - b.words
    ) & wordlists.LIGHT - wordlists.ARTICLES
    is_small_change = len(differing) == 1 if paraphrases else bool(differing)
    if is_small_change and replaced and not (a.is_question and b.is_question):
        return True
    pivotal = {
        word for word in differing if word in wordlists.PIVOTAL or stem(word) in wordlists.PIVOTAL
    }
    if paraphrases:
        return (
            len(pivotal) > 1
            or bool(pivotal - wordlists.OFTEN_IMPLIED)
            or _is_swap(a, b, only_a, only_b)
        )
    if pivotal:
        return True
    # The less two texts share, the more an added word changes.
    shared = len(a.stems.keys() & b.stems.keys())
    longest = _ADDED_LENGTHS[min(shared, len(_ADDED_LENGTHS) - 1)]
    return any(_length(word) > longest for word in only_a + only_b)


def _is_swap(a: Tokens, b: Tokens, only_a: list[str], only_b: list[str]) -> bool:
    """A name added or changed, or other words in the very same frame: no model sees that well."""
    longest = [max(map(_length, only)) for only in (only_a, only_b) if only]
    if longest and min(longest) > _NAME_LENGTH:
        return True
    if len(longest) < 2:
        return False
    frames = [[t for _, t in r.tokens if t not in only] for r, only in ((a, only_a), (b, only_b))]
    return frames[0] == frames[1]


def _unmatched(text: Tokens, other: Tokens) -> list[str]:
    """The weighty words that the other text lacks, even as e-mail for email or the reverse."""
    lacking = [word for key, word in text.stems.items() if key not in other.stems]
    if not lacking:
        return lacking
    parts = {part for whole in text.joined.keys() & other.words for part in text.joined[whole]}
    return [word for word in lacking if word not in other.joined and word not in parts]


@cache
def _dictionary() -> Encoder:
    """Knowledge of words comes from the default table, whichever model finds the pairs."""
    return Encoder.load(weighting="mean")


@cache
def _median_length() -> float:
    rows = _dictionary().model.vectors[:32_000:16].astype(np.float32)
    return float(np.median(np.linalg.norm(rows, axis=1)))


@lru_cache(maxsize=1 << 16)
def _length(word: str) -> float:
    if not word.isascii() or len(word) == 1:
        return math.inf
    return float(np.linalg.norm(_dictionary().word_vectors([word]))) / _median_length()


@lru_cache(maxsize=1 << 16)
def _are_kin(one: str, other: str) -> bool:
    """Forms of one word: invest and investment, flavour and flavor, but not Niger and Nigeria."""
    first, second = (
        reduce(lambda w, pair: w.replace(*pair), wordlists.SPELLINGS, w) for w in (one, other)
    )
    if not any(
        first[:cut] == second[:cut] and {first[cut:], second[cut:]} <= wordlists.ENDINGS
        for cut in range(4, len(first) + 1)
    ):
        return False
    return bool(_dictionary().score_pairs([[one]], [[other]])[0] >= _KIN_COSINE)


def _roles_changed(a: Tokens, b: Tokens) -> bool:
    # Questions move their verbs about; in statements, "is" stands between two roles.
    links = (
        wordlists.LINKING
        if a.is_question or b.is_question
        else wordlists.LINKING | wordlists.COPULAS
    )
    first, second = _skeleton(a, links), _skeleton(b, links)
    if _is_passive(a) != _is_passive(b):
        return True
    if first == second:
        return False
    place = {item: i for i, item in enumerate(_numbered(second))}
    order = [place[item] for item in _numbered(first) if item in place]
    # Moving a phrase exchanges two blocks. Changing roles exchanges two around a third.
    highest, lowest = list(accumulate(order, max)), list(accumulate(order[::-1], min))[::-1]
    if any(high > middle > low for high, middle, low in zip(highest, order, lowest, strict=True)):
        return True
    bound_a, bound_b = _bound_pairs(a), _bound_pairs(b)
    if any((y, x) in bound_b and (x, y) not in bound_b for x, y in bound_a):
        return True  # milk chocolate, chocolate milk
    shared = set(first) & set(second)
    objects_a, objects_b = (
        {x for x, y in p if x in wordlists.DIRECTED and y in shared}
        for p in (bound_a - bound_b, bound_b - bound_a)
    )
    return bool(objects_a & objects_b & {"from", "to", "than", "into", "by"})


def _root(word: str) -> str:
    """Short enough to be the same for all forms of a word."""
    return stem(word)[:4]


def _skeleton(text: Tokens, links: frozenset[str]) -> list[str]:
    """The words that can hold a role, and those that assign one."""
    return [
        wordlists.PERSONS.get(token) or _root(token)
        for kind, token in text.tokens
        if (kind != LIGHT and token not in ("or", "vs"))
        or token in wordlists.PERSONS
        or token in links
    ]


def _numbered(items: list[str]) -> list[tuple[str, int]]:
    """Repeats told apart: the first "to", the second "to"."""
    seen: Counter[str] = Counter()
    numbered = []
    for item in items:
        seen[item] += 1
        numbered.append((item, seen[item]))
    return numbered


def _bound_pairs(text: Tokens) -> set[tuple[str, str]]:
    """Each weighty word, with the weighty word or preposition right before it."""
    tokens = [item for item in text.tokens if item[1] not in wordlists.ARTICLES]
    return {
        (x if x in wordlists.DIRECTED else _root(x), _root(y))
        for (before, x), (kind, y) in pairwise(tokens)
        if kind == WEIGHTY
        and (before == WEIGHTY or x in wordlists.DIRECTED)
        and {x, y}.isdisjoint(("or", "vs"))
    }


def _is_passive(text: Tokens) -> bool:
    if "by" not in text.words:
        return False
    pairs = pairwise(token for _, token in text.tokens)
    return any(y == "by" and x.endswith(("ed", "en", "t", "wn")) and x != "meant" for x, y in pairs)
