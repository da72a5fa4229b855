"""Whether words that have moved also changed who does what to whom."""

from itertools import accumulate, pairwise

from vecsearch.duplicates.alignment import Alignment
from vecsearch.duplicates.tokens import CONTENT, FUNCTION, Tokens
from vecsearch.duplicates.vetoes.base import ROLES, Leeway, Veto
from vecsearch.text.word_classes import PERSONS, PREPOSITIONS

_JOINING = ("and", "or", "vs", "versus")  # their two sides can trade places
_COPULAS = ("is", "are", "was", "were", "has", "have")
_DIRECTIONS = ("from", "to", "into", "than", "by")
_ARTICLES = ("a", "an", "the")


def roles(pair: Alignment, leeway: Leeway) -> Veto | None:
    return Veto(ROLES, "the same words in other roles") if _have_changed(pair) else None


def _have_changed(pair: Alignment) -> bool:
    a, b = pair.a, pair.b
    left, right = (
        [i for gap in pair.gaps for i in gap.left],
        [j for gap in pair.gaps for j in gap.right],
    )
    if _gains_an_agent(a, left) != _gains_an_agent(b, right):
        return True
    persons_a, persons_b = ([PERSONS[w] for w in text.words if w in PERSONS] for text in (a, b))
    if len(persons_a) == 2 and persons_a == persons_b[::-1] != persons_b:
        return True  # I called you, you called me
    if not pair.moved_inside:
        return False
    if not (a.is_english and b.is_english):
        return True  # we can't tell a moved phrase from other roles
    persons = (any(text.words[i] in PERSONS for i in own) for text, own in ((a, left), (b, right)))
    if all(persons) and any(a.kinds[i] == CONTENT for i, _ in pair.moved_inside):
        return True  # a girl likes you, I like a girl
    shared = [(i + n, j + n) for i, j, length in pair.runs for n in range(length)]
    starts = {b.words[j][:4]: j for j in right if b.kinds[j] == CONTENT}
    shared += [(i, starts[a.words[i][:4]]) for i in left if a.words[i][:4] in starts]  # word forms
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


def _gains_an_agent(text: Tokens, left_over: list[int]) -> bool:
    """Whether only this text has a "by" that makes a shared word the doer: "attacked by"."""
    return any(
        text.words[place] == "by"
        and text.words[place - 1].endswith(("ed", "en", "t", "wn"))
        and text.words[place - 1] != "meant"
        and place + 1 not in left_over
        for place in left_over
    )
