"""What a rule gets and gives."""

from collections.abc import Container, Iterator
from typing import NamedTuple

from vecsearch.duplicates.alignment import INSIDE, Alignment, Gap

NEGATION, QUANTITY, SYMBOL, ROLES, WORDING, KIND_OF_SENTENCE, LINK = GUARDS = (
    "negation", "quantity", "symbol", "word order", "different words", "kind of sentence", "link",
)  # fmt: skip


class Veto(NamedTuple):
    guard: str
    reason: str  # how `a` turned into `b`


class Leeway(NamedTuple):
    """What the vetoes leave to the model."""

    harmless: Container[str]  # words, and "one~other" swaps, that seldom changed a question
    rewording: bool  # paraphrases are wanted
    any_case: bool


def gaps_with(
    pair: Alignment, kinds: str, gaps: list[Gap] | None = None
) -> Iterator[tuple[Gap, list[str], list[str]]]:
    """The gaps that have tokens of these kinds, with those tokens."""
    a, b = pair.a, pair.b
    if not gaps and len(kinds) == 1 and kinds not in a.kinds and kinds not in b.kinds:
        return
    for gap in gaps or pair.gaps:
        old = [a.words[i] for i in gap.left if a.kinds[i] in kinds]
        new = [b.words[j] for j in gap.right if b.kinds[j] in kinds]
        if old or new:
            yield gap, old, new


def words_inside(pair: Alignment, kinds: str) -> tuple[list[str], list[str]]:
    old: list[str] = []
    new: list[str] = []
    for gap, left, right in gaps_with(pair, kinds):
        if gap.place == INSIDE:
            old += left
            new += right
    return old, new
