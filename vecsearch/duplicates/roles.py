"""Whether words that have moved also changed who does what to whom."""

from itertools import accumulate, pairwise

from vecsearch.duplicates.alignment import Alignment
from vecsearch.duplicates.tokens import CONTENT, FUNCTION, Tokens
from vecsearch.text.word_classes import PERSONS, PREPOSITIONS

_JOINING = ("and", "or", "vs", "versus")  # their two sides can trade places
_COPULAS = ("is", "are", "was", "were", "has", "have")
_DIRECTIONS = ("from", "to", "into", "than", "by")
_ARTICLES = ("a", "an", "the")


def roles_changed(pair: Alignment) -> bool:
    a, b = pair.a, pair.b
    if _is_passive(a) != _is_passive(b) and (pair.moved or pair.inflected):
        return True
    if not pair.moved_inside:
        return False
    if not (a.is_english and b.is_english):
        return True  # we can't tell a moved phrase from other roles
    left, right = ([word for gap in pair.gaps for word in pair.words(gap)[side]] for side in (0, 1))
    if not (PERSONS.keys().isdisjoint(left) or PERSONS.keys().isdisjoint(right)) and any(
        a.kinds[i] == CONTENT for i, _ in pair.moved_inside
    ):
        return True  # a girl likes you, I like a girl
    shared = [(i + n, j + n) for i, j, length in pair.runs for n in range(length)]
    # Questions move their verbs about; in a statement, "is" stands between two roles.
    links = () if a.is_question or b.is_question else _COPULAS
    order = [j for i, j in sorted(shared + pair.moved_inside) if _has_role(a, i, links)]
    # Moving a phrase exchanges two blocks. Changing roles exchanges two around a third.
    highest, lowest = accumulate(order, max), list(accumulate(order[::-1], min))[::-1]
    if any(high > middle > low for high, middle, low in zip(highest, order, lowest, strict=True)):
        return True
    bound_a, bound_b = _bound_pairs(a), _bound_pairs(b)
    if any((y, x) in bound_b and (x, y) not in bound_b for x, y in bound_a):
        return True  # milk chocolate, chocolate milk
    directed_a = {x for x, y in bound_a - bound_b if x in _DIRECTIONS and y in b.words}
    return any(x in directed_a and y in a.words for x, y in bound_b - bound_a)


def _has_role(text: Tokens, place: int, links: tuple[str, ...]) -> bool:
    word = text.words[place]
    if text.kinds[place] != FUNCTION:
        return word not in _JOINING
    return word in PERSONS or word in PREPOSITIONS or word in links


def _bound_pairs(text: Tokens) -> set[tuple[str, str]]:
    """Each word that isn't a function word, with such a word or a preposition right before it."""
    places = [place for place, word in enumerate(text.words) if word not in _ARTICLES]
    return {
        (text.words[before], text.words[place])
        for before, place in pairwise(places)
        if text.kinds[place] != FUNCTION
        and (text.kinds[before] == CONTENT or text.words[before] in PREPOSITIONS)
        and place not in text.pauses
        and text.words[before] not in _JOINING
        and text.words[place] not in _JOINING
    }


def _is_passive(text: Tokens) -> bool:
    return "by" in text.words and any(
        word == "by" and verb.endswith(("ed", "en", "t", "wn")) and verb != "meant"
        for verb, word in pairwise(text.words)
    )
