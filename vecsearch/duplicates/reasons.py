"""How one text differs from another, in plain words."""

from vecsearch.duplicates.alignment import Alignment
from vecsearch.text import messages

_WRAPPING = {
    "a credit": messages.RETWEET + messages.CREDIT + messages.QUOTED,
    "tags": messages.TAG + messages.TICKER,
    "handles": messages.HANDLE,
}
_SHOWN_GAPS = 2
_SHOWN_WORDS = 4


def change(old: list[str], new: list[str]) -> str:
    """In plain words."""
    before, after = (
        " ".join(words[:_SHOWN_WORDS])[:60] + "…" * (len(words) > _SHOWN_WORDS)
        for words in (old, new)
    )
    if old and new:
        return f"{before} became {after}"
    return f"adds “{after}”" if new else f"lacks “{before}”"


def difference(pair: Alignment) -> str:
    """What `b` has done to `a`."""
    found = ["cut off" if pair.b.is_cut else "goes on where the other is cut off"] * pair.is_cut
    found += [change(*pair.words(gap)) for gap in pair.gaps[:_SHOWN_GAPS]]
    counts = {
        "spelled differently": pair.respelled,
        "other forms of a word": pair.inflected,
        "words moved": len(pair.moved),
    }
    found += [name for name, count in counts.items() if count]
    for name, kinds in _WRAPPING.items() if pair.a.wrapping != pair.b.wrapping else ():
        old, new = pair.a.wrapped(kinds), pair.b.wrapped(kinds)
        if old != new and not (name == "handles" and any("a credit" in part for part in found)):
            found.append(f"{'adds' if old < new else 'lacks' if new < old else 'changes'} {name}")
    if not found and pair.a.wrapped(messages.COUNTER) != pair.b.wrapped(messages.COUNTER):
        return "only a number after the tags differs"
    return ", ".join(found) or "only punctuation, markup or links differ"
