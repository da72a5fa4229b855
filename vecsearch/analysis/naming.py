"""The words that tell each group of texts from the others."""

import math
from collections import Counter
from collections.abc import Sequence

from vecsearch.text.english import stem
from vecsearch.text.subjects import StopWords, terms_of

_WORDS = 6
_READ_CHARACTERS = 5_000


def telling_words(samples: Sequence[Sequence[str]], sizes: Sequence[int]) -> list[list[str]]:
    """`samples` has some texts of each group."""
    shares = []  # of each group's texts that have each term
    overall: Counter[str] = Counter()
    total = sum(sizes)
    for texts, size in zip(samples, sizes, strict=True):
        counts = Counter(
            t for text in texts for t in dict.fromkeys(terms_of(text[:_READ_CHARACTERS]))
        )
        shares.append({term: count / len(texts) for term, count in counts.items()})
        overall.update({term: share * size / total for term, share in shares[-1].items()})
    stop_words = StopWords(text for texts in samples for text in texts[: 1 + 300 // len(samples)])
    return [_best(share, overall, stop_words) for share in shares]


def _best(shares: dict[str, float], overall: Counter[str], stop_words: StopWords) -> list[str]:
    # Frequent here, and much more so than elsewhere.
    telling = {term: s * math.log(1.01 * s / overall[term]) for term, s in shares.items()}
    ranked = sorted((term for term in telling if telling[term] > 0), key=lambda t: -telling[t])
    by_stem: dict[str, str] = {}  # so that "ticket" leaves no room for "tickets"
    for term in ranked:
        if term not in stop_words:
            by_stem.setdefault(stem(term), term)
        if len(by_stem) == _WORDS:
            break
    return list(by_stem.values())
