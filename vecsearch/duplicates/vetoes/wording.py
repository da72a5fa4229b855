"""Rules about the words that carry a text's content."""

from collections.abc import Container

from vecsearch.duplicates import tokens
from vecsearch.duplicates.alignment import AFTER, INSIDE, Alignment, Gap
from vecsearch.duplicates.reasons import change
from vecsearch.duplicates.vetoes.base import (
    WORDING,
    Leeway,
    Veto,
    gaps_with,
)
from vecsearch.text import word_classes
from vecsearch.text.english import common_words

_LONGEST_LABEL = 4  # tokens
_WORDS_OF_A_STATEMENT = 3


def _is_usual_label(pair: Alignment, gap: Gap, leeway: Leeway) -> bool:
    """Whether its words are those of labels such as "Video:" or "Breaking:"."""
    sides = [side for _, *both in gaps_with(pair, tokens.CONTENT, [gap]) for side in both if side]
    return any(all("^" + word in leeway.harmless for word in side) for side in sides)


def wording(pair: Alignment, leeway: Leeway) -> Veto | None:
    """A word that was swapped for another, or added to qualify one."""
    a, b = pair.a, pair.b
    gaps = list(gaps_with(pair, tokens.CONTENT))
    inside = [gap for gap in gaps if gap[0].place == INSIDE]
    questions = bool(inside) and a.is_question and b.is_question
    telling = [gap for gap in inside if not (questions and _is_idle(pair, *gap, leeway))]
    for gap, old, new in gaps:
        if gap.place != INSIDE:
            matters = bool(old and new) and (
                _is_other_subject(pair, gap, leeway) or _ends_otherwise(pair, gap)
            )
        elif not (a.is_english and b.is_english):
            matters = True  # in a language that we don't know, it could be a "not"
        elif not word_classes.PIVOTS.isdisjoint(old + new):
            matters = True
        elif pair.are_posts and not (old and new):
            matters = pair.inflected > 0  # lifts the ban, delays lifting the ban
        elif questions:
            matters = (gap, old, new) in telling and _changes_question(
                pair, gap, old, new, len(telling) == 1, leeway
            )
        else:
            matters = not leeway.rewording or len(inside) == 1 or all(_names_in(pair, gap))
        if matters:
            return Veto(WORDING, change(old, new))
    return None


def _is_idle(pair: Alignment, gap: Gap, old: list[str], new: list[str], leeway: Leeway) -> bool:
    """Whether these words leave a question as it was."""
    if old and new:
        return _is_harmless(old, new, leeway.harmless)
    if word_classes.EMPHASIS.issuperset(old + new):
        return True
    if gap.left and gap.right and not any(_names_in(pair, gap)):
        # "How can I" and "what is the best way to" only open it differently.
        before = pair.a.kinds[: gap.left[0]] + pair.b.kinds[: gap.right[0]]
        if not before.strip(tokens.FUNCTION) and all(map(common_words().is_everyday, old + new)):
            return True
    return not _is_pointed(pair, gap, old) and _is_harmless(old, new, leeway.harmless)


def _is_pointed(pair: Alignment, gap: Gap, old: list[str]) -> bool:
    """Whether words that one text adds qualify the next word, or are all that differs."""
    text, places = (pair.a, gap.left) if old else (pair.b, gap.right)
    return len(pair.gaps) == 1 or text.kinds[places[-1] : places[-1] + 2] == 2 * tokens.CONTENT


def _changes_question(
    pair: Alignment, gap: Gap, old: list[str], new: list[str], is_alone: bool, leeway: Leeway
) -> bool:
    """People who ask the same change several words. Those who ask something else change one."""
    if leeway.rewording:
        is_the_one_swap = len(pair.gaps) == len(gap.left) == len(gap.right) == 1 and old and new
        return all(_names_in(pair, gap)) or bool(is_the_one_swap)
    if any(_names_in(pair, gap)) or not all(map(common_words().is_everyday, old + new)):
        return True
    if old and new:
        return is_alone
    return _is_pointed(pair, gap, old) or (is_alone and len(pair.gaps) < 3)


def _is_other_subject(pair: Alignment, gap: Gap, leeway: Leeway) -> bool:
    """Whether two labels that differ could say what the text is about: "Leeds:" and "York:"."""
    longest = max(len(gap.left), len(gap.right))
    if pair.are_posts and (gap.place == AFTER or longest > 1):
        return False
    return longest <= _LONGEST_LABEL and not _is_usual_label(pair, gap, leeway)


def _ends_otherwise(pair: Alignment, gap: Gap) -> bool:
    """Whether each goes on to say something of its own, as notices do after a stock opening."""
    return gap.place == AFTER and all(
        sum(text.kinds[i] == tokens.CONTENT and not text.is_name(i) for i in side)
        >= _WORDS_OF_A_STATEMENT
        for text, side in ((pair.a, gap.left), (pair.b, gap.right))
    )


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
