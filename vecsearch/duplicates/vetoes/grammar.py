"""Rules about small words: the kind of sentence, its tense, its mood and its persons."""

from vecsearch.duplicates import tokens
from vecsearch.duplicates.alignment import INSIDE, Alignment
from vecsearch.duplicates.reasons import change
from vecsearch.duplicates.vetoes.base import (
    KIND_OF_SENTENCE,
    WORDING,
    Leeway,
    Veto,
    words_inside,
)
from vecsearch.text import word_classes


def kind_of_sentence(pair: Alignment, leeway: Leeway) -> Veto | None:
    a, b = pair.a, pair.b
    is_whole = not pair.is_cut and all(gap.place == INSIDE for gap in pair.gaps)
    if is_whole and a.is_question != b.is_question:
        return Veto(KIND_OF_SENTENCE, "only one is a question")
    gaps = [gap for gap in pair.gaps if gap.place == INSIDE]
    old = _asked(a, [i for gap in gaps for i in gap.left])
    new = _asked(b, [j for gap in gaps for j in gap.right])
    # "How do I" and "what is the way to" ask the same; other words must show that.
    is_reworded = {*old, *new} <= {"how", "what"} and (
        any(words_inside(pair, tokens.CONTENT)) or bool(old and new and leeway.rewording)
    )
    if old != new and not (is_reworded and a.is_question and b.is_question):
        return Veto(KIND_OF_SENTENCE, change(old, new))
    return None


def _asked(text: tokens.Tokens, places: list[int]) -> list[str]:
    """The question words among these tokens. Mid-sentence, most of them only join a clause."""
    return [
        word_classes.ASKING[word]
        for place in places
        if (word := text.words[place]) in word_classes.ASKING
        and (
            word == "why"
            or not word_classes.AUXILIARIES.isdisjoint(
                text.words[place + 1 : place + 2] if word not in ("which", "who") else ()
            )
            or not text.is_question
            or not text.pauses.isdisjoint(range(place - 1, place + 2))
        )
    ]


def small_words(pair: Alignment, leeway: Leeway) -> Veto | None:
    """Small words that change the tense, the mood, the person or the direction."""
    old, new = words_inside(pair, tokens.FUNCTION)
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
            # Where a question is put another way, an auxiliary comes and goes with the rest.
            is_swap = any(
                all(not word_classes.AUXILIARIES.isdisjoint(side) for side in pair.words(gap))
                for gap in pair.gaps
            )
            is_reworded = is_open and len(pair.gaps) > 1 and not is_swap and not (before and after)
            is_hedge = pair.are_posts and before | after <= {"can", "may"}
            differs = before != after and not (is_reworded or is_hedge)
        elif classes is word_classes.PREPOSITIONS and questions:
            differs = bool(before and after) and not (before ^ after).isdisjoint(("from", "by"))
        else:
            differs = bool(before - after and after - before)
        if differs:
            return Veto(
                WORDING, change(*([w for w in side if w in classes] for side in (old, new)))
            )
    return None
