"""Differences that keep two texts apart, however alike the rest is.

A wrongly dropped row is lost data, and these are the differences that a fitted model, a cosine
and a transformer all miss. Each rule gets an alignment, and gives its reason or None.
To add one, write it in the module of its kind and list it here.
"""

from vecsearch.duplicates.alignment import Alignment
from vecsearch.duplicates.vetoes import facts, grammar, roles, wording
from vecsearch.duplicates.vetoes.base import GUARDS, WORDING, Leeway, Veto

__all__ = ["GUARDS", "WORDING", "Leeway", "Veto", "veto"]

# The first that objects gives the reason. Those that object most often come early.
_RULES = (
    facts.too_much,
    facts.negation,
    facts.quantity,
    facts.symbols,
    facts.links,
    wording.wording,
    roles.roles,
    grammar.kind_of_sentence,
    grammar.small_words,
    facts.subject,
    facts.faces,
    facts.case,
)


def veto(pair: Alignment, leeway: Leeway) -> Veto | None:
    for rule in _RULES:
        if found := rule(pair, leeway):
            return found
    return None
