"""Rules about what a text states outright: negations, numbers, signs, links and subjects."""

import re
import unicodedata
from itertools import pairwise

from vecsearch.duplicates import tokens
from vecsearch.duplicates.alignment import AFTER, INSIDE, Alignment, Gap
from vecsearch.duplicates.reasons import change
from vecsearch.duplicates.vetoes.base import (
    LINK,
    NEGATION,
    QUANTITY,
    SYMBOL,
    WORDING,
    Leeway,
    Veto,
    gaps_with,
    words_inside,
)
from vecsearch.text import messages, word_classes
from vecsearch.text.normalising import REAL_MESSAGE_WORDS, cased_parts

_ORNAMENTS = {"(", ")", "^", "--", '"', "/"}  # in a post, more often than notation
_MOST_JUDGED_WORDS = 40


def _is_lead(pair: Alignment, gap: Gap) -> bool:
    """The start of an article after its headline, which feeds cut off wherever they must."""
    return (
        gap.place == AFTER and (pair.a.is_cut or not gap.left) and (pair.b.is_cut or not gap.right)
    )


def negation(pair: Alignment, leeway: Leeway) -> Veto | None:
    for gap, old, new in gaps_with(pair, tokens.NEGATION):
        if gap.place == INSIDE or not (_is_lead(pair, gap) or _only_urges(pair, gap)):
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


def _only_urges(pair: Alignment, gap: Gap) -> bool:
    """As "Don't miss:" does."""
    words = (both for side in pair.words(gap) for both in pairwise([*side, ""]))
    return all(
        after in ("miss", "forget") for word, after in words if word in word_classes.NEGATIONS
    )


def _denies(tag: str) -> bool:
    return tag.removesuffix("news") in word_classes.DENIALS or tag in ("not", "sarcasm")


def quantity(pair: Alignment, leeway: Leeway) -> Veto | None:
    apart: tuple[list[str], list[str]] = [], []
    for gap, old, new in gaps_with(pair, tokens.NUMBER):
        if pair.are_posts and old + new == ["all"]:
            continue  # "our prayers go to all those"
        is_label = max(len(gap.left), len(gap.right)) <= 2  # "Part 2", "(2019)"
        if gap.place == INSIDE or (is_label and not pair.are_posts):
            return Veto(QUANTITY, change(old, new))
        if not _is_lead(pair, gap):
            apart[0].extend(old)
            apart[1].extend(new)
    return Veto(QUANTITY, change(*apart)) if all(apart) else None


def symbols(pair: Alignment, leeway: Leeway) -> Veto | None:
    old, new = words_inside(pair, tokens.SYMBOL)
    if pair.are_posts and not (old and new) and set(old + new) <= _ORNAMENTS:
        return None
    if old or new:
        return Veto(SYMBOL, change(old, new))
    if any(pair.a.kinds[i] == tokens.SYMBOL for i, _ in pair.moved):
        return Veto(SYMBOL, "a sign or a bracket has moved")
    return None


def faces(pair: Alignment, leeway: Leeway) -> Veto | None:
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


def case(pair: Alignment, leeway: Leeway) -> Veto | None:
    if leeway.any_case or pair.a.message == pair.b.message:
        return None
    for one, other in ((pair.a, pair.b), (pair.b, pair.a)):
        for part in cased_parts(one.message):
            whole = rf"(?<![^\W\d]){re.escape(part)}(?!\w)"
            if part not in other.message and re.search(whole, other.message, re.IGNORECASE):
                return Veto(SYMBOL, f"{part} is in another case")
    return None


def links(pair: Alignment, leeway: Leeway) -> Veto | None:
    for _, old, new in gaps_with(pair, tokens.ADDRESS):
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
            return Veto(LINK, "another link, beside too few words to go by")
    return None


def subject(pair: Alignment, leeway: Leeway) -> Veto | None:
    """One template about another company or person."""
    old, new = words_inside(pair, tokens.HANDLE)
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


def too_much(pair: Alignment, leeway: Leeway) -> Veto | None:
    """The model has seen only short texts, so it isn't asked about more than they differ by."""
    if pair.left_over > _MOST_JUDGED_WORDS:
        return Veto(WORDING, f"{pair.left_over:,} words differ")
    return None
