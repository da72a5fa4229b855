"""Differences that keep two texts apart, however alike the rest is.

A wrongly dropped row is lost data, and these are the differences that a fitted model, a cosine
and a transformer all miss. Each rule gets an alignment, and gives its reason or None.
"""

import re
import unicodedata
from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

from vecsearch.duplicates import tokens
from vecsearch.duplicates.alignment import AFTER, INSIDE, Alignment, Gap
from vecsearch.duplicates.lexicon import common_words
from vecsearch.duplicates.reasons import change
from vecsearch.duplicates.roles import roles_changed
from vecsearch.text import messages, word_classes
from vecsearch.text.normalising import REAL_MESSAGE_WORDS, cased_parts, folded

NEGATION, QUANTITY, SYMBOL, ROLES, WORDING, KIND_OF_SENTENCE, LINK = GUARDS = (
    "negation", "quantity", "symbol", "word order", "different words", "kind of sentence", "link",
)  # fmt: skip
_LONGEST_LABEL = 4  # tokens
_MOST_JUDGED_WORDS = 40


class Veto(NamedTuple):
    guard: str
    reason: str  # how `a` turned into `b`


class Leeway(NamedTuple):
    """What the vetoes leave to the model."""

    harmless: Container[str]  # words, and "one~other" swaps, that seldom changed a question
    rewording: bool  # paraphrases are wanted
    any_case: bool


def veto(pair: Alignment, leeway: Leeway) -> Veto | None:
    for rule in _RULES:
        if found := rule(pair, leeway):
            return found
    return None


def _of_kind(
    pair: Alignment, kinds: str, gaps: list[Gap] | None = None
) -> Iterator[tuple[Gap, list[str], list[str]]]:
    """The gaps that have tokens of these kinds, with those tokens."""
    a, b = pair.a, pair.b
    for gap in gaps or pair.gaps:
        old = [a.words[i] for i in gap.left if a.kinds[i] in kinds]
        new = [b.words[j] for j in gap.right if b.kinds[j] in kinds]
        if old or new:
            yield gap, old, new


def _inside(pair: Alignment, kinds: str) -> tuple[list[str], list[str]]:
    old: list[str] = []
    new: list[str] = []
    for gap, left, right in _of_kind(pair, kinds):
        if gap.place == INSIDE:
            old += left
            new += right
    return old, new


def _is_lead(pair: Alignment, gap: Gap) -> bool:
    """The start of an article after its headline, which feeds cut off wherever they must."""
    return (
        gap.place == AFTER and (pair.a.is_cut or not gap.left) and (pair.b.is_cut or not gap.right)
    )


def _is_usual_label(pair: Alignment, gap: Gap, leeway: Leeway) -> bool:
    """Whether its words are those of "Don't miss:" or "Breaking news:"."""
    sides = [side for _, *both in _of_kind(pair, tokens.CONTENT, [gap]) for side in both if side]
    return any(all("^" + word in leeway.harmless for word in side) for side in sides)


def _negation(pair: Alignment, leeway: Leeway) -> Veto | None:
    for gap, old, new in _of_kind(pair, tokens.NEGATION):
        if gap.place == INSIDE or not (_is_lead(pair, gap) or _is_usual_label(pair, gap, leeway)):
            return Veto(NEGATION, change(old, new))
    for gap in pair.gaps:
        if gap.place != INSIDE and not _is_lead(pair, gap):
            old, new = ([w for w in side if w in word_classes.DENIALS] for side in pair.words(gap))
            if old or new:
                return Veto(NEGATION, change(old, new))
    if pair.a.wrapping != pair.b.wrapping:
        old, new = (
            [tag for tag in sorted(text.wrapped(messages.TAG)) if _denies(tag)]
            for text in (pair.a, pair.b)
        )
        if old != new:
            return Veto(NEGATION, change(old, new))
    return None


def _denies(tag: str) -> bool:
    return tag.removesuffix("news") in word_classes.DENIALS or tag in ("not", "sarcasm")


def _quantity(pair: Alignment, leeway: Leeway) -> Veto | None:
    apart: tuple[list[str], list[str]] = [], []
    for gap, old, new in _of_kind(pair, tokens.NUMBER):
        if pair.are_posts and old + new == ["all"]:
            continue  # "our prayers go to all those"
        is_label = max(len(gap.left), len(gap.right)) <= 2  # "Part 2", "(2019)"
        if gap.place == INSIDE or (is_label and not pair.are_posts):
            return Veto(QUANTITY, change(old, new))
        if not _is_lead(pair, gap):
            apart[0].extend(old)
            apart[1].extend(new)
    return Veto(QUANTITY, change(*apart)) if all(apart) else None


def _symbols(pair: Alignment, leeway: Leeway) -> Veto | None:
    old, new = _inside(pair, tokens.SYMBOL)
    if old or new:
        return Veto(SYMBOL, change(old, new))
    if any(pair.a.kinds[i] == tokens.SYMBOL for i, _ in pair.moved):
        return Veto(SYMBOL, "a sign or a bracket has moved")
    return None


def _faces(pair: Alignment, leeway: Leeway) -> Veto | None:
    """Adding an emoji is decoration. Changing one isn't, nor is the number of stars."""
    old, new = (_faces_of(text) for text in (pair.a, pair.b))
    if old == new:
        return None
    is_changed = not (set(old) <= set(new) or set(new) <= set(old))
    is_counted = any("STAR" in unicodedata.name(face[0], "") for face in old + new) and old and new
    is_the_point = min(len(pair.a.words), len(pair.b.words)) < 3
    return (
        Veto(SYMBOL, change(["".join(old)] * bool(old), ["".join(new)] * bool(new)))
        if is_changed or is_counted or is_the_point
        else None
    )


def _faces_of(text: tokens.Tokens) -> list[str]:
    inside = [text.words[found.start()] for found in re.finditer(tokens.FACE, text.kinds)]
    around = " ".join(chunk for kind, chunk in text.wrapping if kind == messages.DECORATION)
    return inside + (tokens.FACES.findall(around.lower()) if around else [])


def _case(pair: Alignment, leeway: Leeway) -> Veto | None:
    if leeway.any_case or pair.a.message == pair.b.message:
        return None
    for one, other in ((pair.a, pair.b), (pair.b, pair.a)):
        for part in cased_parts(one.message):
            if part not in other.message and folded(part) in other.words + [
                *map(folded, cased_parts(other.message))
            ]:
                return Veto(SYMBOL, f"{part} is in another case")
    return None


def _links(pair: Alignment, leeway: Leeway) -> Veto | None:
    for _, old, new in _of_kind(pair, tokens.ADDRESS):
        # A short link may lead to the very page that the other text has in full.
        without = pair.b if old else pair.a
        if (old and new) or not (
            pair.are_posts
            and (without.is_cut or without.wrapped(messages.SHORT_LINK + messages.CUT_LINK))
        ):
            return Veto(LINK, change(old, new))
    if min(len(pair.a.words), len(pair.b.words)) < REAL_MESSAGE_WORDS:
        old, new = (
            [c for kind, c in t.wrapping if kind == messages.SHORT_LINK] for t in (pair.a, pair.b)
        )
        if old != new:
            return Veto(LINK, "the link is all that it says")
    return None


def _subject(pair: Alignment, leeway: Leeway) -> Veto | None:
    """One template about another company or person."""
    old, new = _inside(pair, tokens.HANDLE)
    if old and new:
        return Veto(WORDING, change(old, new))
    first_a, first_b = (_leading_tickers(text) for text in (pair.a, pair.b))
    if first_a and first_b and first_a.isdisjoint(first_b):
        return Veto(WORDING, change(sorted(first_a), sorted(first_b)))
    return None


def _leading_tickers(text: tokens.Tokens) -> set[str]:
    return {
        chunk.strip(":,").upper()
        for kind, chunk in text.wrapping[: text.leading]
        if kind == messages.TICKER
    }


def _kind_of_sentence(pair: Alignment, leeway: Leeway) -> Veto | None:
    a, b = pair.a, pair.b
    is_whole = not pair.is_cut and all(gap.place == INSIDE for gap in pair.gaps)
    if is_whole and a.is_question != b.is_question:
        return Veto(KIND_OF_SENTENCE, "only one is a question")
    old, new = (
        [word_classes.ASKING[w] for w in side if w in word_classes.ASKING]
        for side in _inside(pair, tokens.FUNCTION)
    )
    # "How do I" and "what is the way to" ask the same; other words must show that.
    is_reworded = {*old, *new} <= {"how", "what"} and (
        any(_inside(pair, tokens.CONTENT)) or bool(old and new and leeway.rewording)
    )
    if old != new and not (is_reworded and a.is_question and b.is_question):
        return Veto(KIND_OF_SENTENCE, change(old, new))
    return None


def _grammar(pair: Alignment, leeway: Leeway) -> Veto | None:
    """Small words that change the tense, the mood, the person or the direction."""
    old, new = _inside(pair, tokens.FUNCTION)
    if not (old or new):
        return None
    questions = pair.a.is_question and pair.b.is_question
    if questions and leeway.rewording:
        return None
    is_open = questions and not {"how", "what", "which", "where"}.isdisjoint(
        pair.a.words + pair.b.words
    )
    # In "how do I", "how can you" and "how should one", neither mood nor person is meant.
    unmeant = {"can", "should", "would", "i", "you", "we", "someone"} if is_open else set()
    for classes in (word_classes.MOODS, word_classes.PERSONS, word_classes.PREPOSITIONS):
        before, after = (
            {classes[w] for w in side if w in classes} - unmeant for side in (old, new)
        )
        if classes is word_classes.MOODS:
            differs = before != after
        elif classes is word_classes.PREPOSITIONS and questions:
            differs = bool(before and after) and not (before ^ after).isdisjoint(("from", "by"))
        else:
            differs = bool(before - after and after - before)
        if differs:
            return Veto(
                WORDING, change(*([w for w in side if w in classes] for side in (old, new)))
            )
    return None


def _wording(pair: Alignment, leeway: Leeway) -> Veto | None:
    """A word that was swapped for another, or added to qualify one."""
    gaps = list(_of_kind(pair, tokens.CONTENT))
    inside = sum(gap.place == INSIDE for gap, _, _ in gaps)
    for gap, old, new in gaps:
        if gap.place != INSIDE:
            matters = bool(old and new) and _is_other_subject(pair, gap, leeway)
        elif not (pair.a.is_english and pair.b.is_english):
            matters = True  # in a language that we don't know, it could be a "not"
        elif not word_classes.PIVOTS.isdisjoint(old + new):
            matters = True
        elif pair.are_posts and not (old and new):
            matters = pair.inflected > 0  # lifts the ban, delays lifting the ban
        elif pair.a.is_question and pair.b.is_question:
            matters = _changes_question(pair, gap, old, new, inside == 1, leeway)
        else:
            matters = not leeway.rewording or inside == 1 or all(_names_in(pair, gap))
        if matters:
            return Veto(WORDING, change(old, new))
    return None


def _is_other_subject(pair: Alignment, gap: Gap, leeway: Leeway) -> bool:
    """Whether two labels that differ could say what the text is about: "Leeds:" and "York:"."""
    longest = max(len(gap.left), len(gap.right))
    if pair.are_posts and (gap.place == AFTER or longest > 1):
        return False
    return longest <= _LONGEST_LABEL and not _is_usual_label(pair, gap, leeway)


def _changes_question(
    pair: Alignment, gap: Gap, old: list[str], new: list[str], is_alone: bool, leeway: Leeway
) -> bool:
    """People who ask the same change several words. Those who ask something else change one."""
    if _is_harmless(old, new, leeway.harmless):
        return False
    if leeway.rewording:
        is_the_one_swap = len(pair.gaps) == len(gap.left) == len(gap.right) == 1 and old and new
        return all(_names_in(pair, gap)) or bool(is_the_one_swap)
    if any(_names_in(pair, gap)) or not all(map(common_words().is_everyday, old + new)):
        return True
    if old and new:
        return is_alone
    # "How can I" and "what is the best way to" only open a question differently.
    opening = (
        pair.a.kinds[: gap.left[0]] + pair.b.kinds[: gap.right[0]]
        if gap.left and gap.right
        else None
    )
    if opening is not None and not opening.strip(tokens.FUNCTION):
        return False
    text, places = (pair.a, gap.left) if old else (pair.b, gap.right)
    is_qualifier = text.kinds[places[-1] : places[-1] + 2] == 2 * tokens.CONTENT
    return is_qualifier or (is_alone and len(pair.gaps) < 3)


def _names_in(pair: Alignment, gap: Gap) -> tuple[bool, bool]:
    return any(map(pair.a.is_name, gap.left)), any(map(pair.b.is_name, gap.right))


def _is_harmless(old: list[str], new: list[str], harmless: Container[str]) -> bool:
    weighty = [word for word in old + new if "+" + word not in harmless]
    if not (old and new):
        return not weighty
    swaps = (
        {one, other} for one in old for other in new if "~".join(sorted((one, other))) in harmless
    )
    return (len(old + new) > 2 and not weighty) or any(swap.issuperset(weighty) for swap in swaps)


def _too_much(pair: Alignment, leeway: Leeway) -> Veto | None:
    """The model has seen only short texts, so it isn't asked about more than they differ by."""
    if pair.left_over > _MOST_JUDGED_WORDS:
        return Veto(WORDING, f"{pair.left_over:,} words differ")
    return None


def _roles(pair: Alignment, leeway: Leeway) -> Veto | None:
    return Veto(ROLES, "the same words in other roles") if roles_changed(pair) else None


_RULES: list[Callable[[Alignment, Leeway], Veto | None]] = [
    _too_much, _negation, _quantity, _symbols, _links, _wording, _roles, _kind_of_sentence, _grammar,
    _subject, _faces, _case,
]  # fmt: skip
