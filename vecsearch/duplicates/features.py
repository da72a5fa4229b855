"""An alignment as the numbers, and the leftover words, that the fitted model goes by."""

from collections.abc import Sequence
from functools import cache
from itertools import takewhile
from operator import itemgetter

import numpy as np
from rapidfuzz.distance import Indel

from vecsearch.duplicates import tokens
from vecsearch.duplicates.alignment import AFTER, BEFORE, INSIDE, Alignment
from vecsearch.encoding.encoder import Encoder
from vecsearch.runtime.arrays import Doubles, unit
from vecsearch.text import messages
from vecsearch.text.english import CommonWords, common_words
from vecsearch.text.word_classes import ASKING, FUNCTION_WORDS, PERSONS

REWORDING = [
    f"unmatched {what} {side}" for side in ("less", "more") for what in ("sum", "word", "share")
]
_PLACES = {"inside": INSIDE, "before": BEFORE, "after": AFTER}
_COMPARED_CHARACTERS = 2_000


def _word_counts(pair: Alignment, common: CommonWords) -> dict[str, float]:
    """None of them depends on which text comes first."""
    a, b, weight = pair.a, pair.b, common.weight
    shared = [word for i, _, length in pair.runs for word in a.words[i : i + length]]
    shared += [a.words[i] for i, _ in pair.moved]
    shared_weight = sum(map(weight, shared))
    found: dict[str, float] = {
        "shared": len(shared),
        "shared weight": shared_weight,
        "longest run": max((length for _, _, length in pair.runs), default=0),
        "runs": len(pair.runs),
        "moved": len(pair.moved),
        "respelled": pair.respelled,
        "inflected": pair.inflected,
        "cut": pair.is_cut,
        "cut texts": a.is_cut + b.is_cut,
        "questions": a.is_question + b.is_question,
        "same start": a.words[:1] == b.words[:1],
        "same end": a.words[-1:] == b.words[-1:],
        "how": (a.words[:1] == ["how"]) + (b.words[:1] == ["how"]),
        "personal": sum(PERSONS.get(word) == "i" for word in shared),
        "same opening": a.words[:2] == b.words[:2],
        "shared content": sum(word not in FUNCTION_WORDS for word in shared),
        "rarest shared": max(map(weight, shared), default=0),
        "last word differs": any(
            gap.place == INSIDE and (len(a.words) - 1 in gap.left or len(b.words) - 1 in gap.right)
            for gap in pair.gaps
        ),
        "numbers": min(a.kinds.count(tokens.NUMBER), b.kinds.count(tokens.NUMBER)),
        "letters alike": Indel.normalized_similarity(
            *(text.message[:_COMPARED_CHARACTERS].lower() for text in (a, b))
        ),
        "swaps": sum(bool(gap.left and gap.right) for gap in pair.gaps if gap.place == INSIDE),
    }
    totals, content, names, rarest, asking = [0.0, 0.0], [0, 0], 0, 0.0, 0
    for name, place in _PLACES.items():
        weights, count = [0.0, 0.0], 0
        for gap in pair.gaps:
            if gap.place == place:
                for side, (text, own) in enumerate(((a, gap.left), (b, gap.right))):
                    for i in own:
                        word = text.words[i]
                        weights[side] += weight(word)
                        asking += word in ASKING
                        if place == INSIDE and text.kinds[i] == tokens.CONTENT:
                            content[side] += 1
                            names += text.is_name(i)
                            rarest = max(rarest, weight(word))
                    count += len(own)
        found[f"{name} words"] = count
        found[f"{name} less"], found[f"{name} more"] = sorted(weights)
        totals = [totals[0] + weights[0], totals[1] + weights[1]]
    found["share less"], found["share more"] = sorted(
        t / (t + shared_weight + 0.01) for t in totals
    )
    found["content less"], found["content more"] = sorted(content)
    found |= {"names": names, "rarest": rarest, "asking": asking}
    return found | _wrapping_measures(pair)


def _wrapping_measures(pair: Alignment) -> dict[str, float]:
    a, b = pair.a, pair.b
    kinds_a, kinds_b = ({kind for kind, _ in text.wrapping} for text in (a, b))
    passed_on = {messages.RETWEET, messages.QUOTED, messages.CREDIT}
    found: dict[str, float] = {
        "passed on": bool(kinds_a & passed_on) + bool(kinds_b & passed_on),
        "linked": (messages.SHORT_LINK in kinds_a) + (messages.SHORT_LINK in kinds_b),
    }
    for name, kind in (
        ("handles", messages.HANDLE),
        ("tags", messages.TAG),
        ("tickers", messages.TICKER),
    ):
        own, theirs = (
            (a.wrapped(kind), b.wrapped(kind)) if kind in kinds_a | kinds_b else (set(), set())
        )
        found[f"{name} less"], found[f"{name} more"] = sorted(
            (len(own - theirs), len(theirs - own))
        )
        found[f"{name} shared"] = len(own & theirs)
    # A few words under many tags: then the tags are what the post says.
    found["tags for each word"] = (found["tags more"] + found["tickers more"]) / (pair.shared + 1)
    listed_a, listed_b = map(_listed_tickers, (a, b))
    found["other tickers listed"] = min(len(listed_a - listed_b), len(listed_b - listed_a))
    found["at a place"] = sum(
        "@ " in text.message or (messages.DECORATION, "@") in text.wrapping for text in (a, b)
    )
    return found


def _listed_tickers(text: tokens.Tokens) -> set[str]:
    """Those that follow the message at once, and may be the end of its sentence."""
    after = text.wrapping[text.leading :]
    return {chunk for _, chunk in takewhile(lambda part: part[0] == messages.TICKER, after)}


def leftovers(pair: Alignment) -> list[str]:
    """Each word as "+word" if it is inside and "^word" if it is set apart; swaps as "one~other"."""
    found = []
    for gap in pair.gaps:
        old, new = pair.words(gap)
        found += [("+" if gap.place == INSIDE else "^") + word for word in old + new]
        if gap.place == INSIDE:
            old = [pair.a.words[i] for i in gap.left if pair.a.kinds[i] == tokens.CONTENT] or old
            new = [pair.b.words[j] for j in gap.right if pair.b.kinds[j] == tokens.CONTENT] or new
            if len(old) == len(new) == 1:
                found.append("~".join(sorted(old + new)))
    return found


def measures_of(pairs: Sequence[Alignment]) -> list[dict[str, float]]:
    """Cosines are the default model's, whichever one finds the pairs: the trees know its scale."""
    encoder, common = _default_encoder(), common_words()
    whole = encoder.score_pairs([p.a.message for p in pairs], [p.b.message for p in pairs])
    left = [[p.a.words[i] for gap in p.gaps for i in gap.left] for p in pairs]
    right = [[p.b.words[j] for gap in p.gaps for j in gap.right] for p in pairs]
    scores = zip(pairs, whole.tolist(), encoder.score_pairs(left, right).tolist(), strict=True)
    return [
        _word_counts(pair, common) | {"cosine": cosine, "leftover cosine": leftover}
        for pair, cosine, leftover in scores
    ]


@cache
def _default_encoder() -> Encoder:
    return Encoder.load()


def with_rewording(
    rows: list[dict[str, float]], pairs: Sequence[Alignment]
) -> list[dict[str, float]]:
    """Adds how much each side's leftover words say that no word of the other side does."""
    words = list({word for pair in pairs for word in (*pair.a.words, *pair.b.words)})
    vectors = _default_encoder().word_vectors(words)
    lengths, directions = np.linalg.norm(vectors, axis=1), unit(vectors)
    row_of = {word: row for row, word in enumerate(words)}

    def unmatched(own: list[int], left_over: list[int], theirs: list[int]) -> list[float]:
        if not (left_over and theirs):
            return [0.0] * 3
        extra = [own[place] for place in left_over]
        novel = lengths[extra] * (1 - (directions[extra] @ directions[theirs].T).max(axis=1))
        share = (novel @ novel) / (lengths[own] @ lengths[own] + 1e-9)
        return [float(novel.sum()), float(novel.max()), float(share)]

    def measures(pair: Alignment) -> dict[str, float]:
        a, b = ([row_of[word] for word in text.words] for text in (pair.a, pair.b))
        sides = [
            unmatched(a, [i for gap in pair.gaps for i in gap.left], b),
            unmatched(b, [j for gap in pair.gaps for j in gap.right], a),
        ]
        return dict(zip(REWORDING, np.sort(sides, axis=0).ravel().tolist(), strict=True))

    return [row | measures(pair) for row, pair in zip(rows, pairs, strict=True)]


def with_opinions(
    rows: list[dict[str, float]], scores: Doubles, threshold: float
) -> list[dict[str, float]]:
    """Adds a transformer's scores, on one scale for all: 0 at its own threshold, 1 at the top."""
    opinions = ((scores - threshold) / max(1 - threshold, 1e-6)).tolist()
    return [row | {"opinion": opinion} for row, opinion in zip(rows, opinions, strict=True)]


def table(rows: Sequence[dict[str, float]], names: Sequence[str]) -> Doubles:
    return np.array(list(map(itemgetter(*names), rows)), np.float64).reshape(-1, len(names))
