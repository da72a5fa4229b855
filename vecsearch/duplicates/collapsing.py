"""The few texts of one search result, grouped with the first that each duplicates."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from vecsearch.duplicates.judge import MATCH, Judge, message_of
from vecsearch.duplicates.long_texts import LONG
from vecsearch.duplicates.resolving import TRIED
from vecsearch.runtime.arrays import Floats, slices
from vecsearch.text.messages import Unwrapped, head_of
from vecsearch.text.normalising import BLANK, copy_key, rough_key

_TEXTS_AT_ONCE = 16
_ROUNDING = 1e-5


class Collapser:
    """It serves one search, in which the same texts come up again and again."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self._rough, self._precise = (
            cache(partial(key, ignore=judge.options.ignored)) for key in (rough_key, copy_key)
        )
        self._folded: set[tuple[str, str]] = set()  # a text that stayed, and one that repeats it

    def groups(self, texts: Sequence[str], stored: Floats | None) -> dict[int, list[int]]:
        """The texts that stay, in order, each with the later ones that repeat it."""
        by_key: dict[object, list[int]] = {}
        for number, key in enumerate(self._keys(texts)):
            by_key.setdefault(key, []).append(number)
        groups = _grouped(texts, list(by_key.values()), self.judge, stored)
        self._folded |= {(texts[first], texts[n]) for first, own in groups.items() for n in own}
        return groups

    def count(self, texts: Sequence[str], stored: Floats | None) -> int:
        """How many of the other texts repeat the first."""
        first, *keys = self._keys(texts)
        is_known = (
            key == first or (texts[0], text) in self._folded
            for key, text in zip(keys, texts[1:], strict=True)
        )
        others = 1 + np.flatnonzero([not known for known in is_known])
        if not len(others):
            return len(keys)
        verdicts = self.judge.verdicts(
            list(texts), others, 0 * others, self.judge.threshold, stored
        )
        return len(keys) - int((verdicts.labels != MATCH).sum())

    def _keys(self, texts: Sequence[str]) -> list[object]:
        """Equal for normalised copies. A text with none, as a blank one, gets its number."""
        counts = Counter(map(self._rough, texts))
        keys = (self._precise(text) if counts[self._rough(text)] > 1 else BLANK for text in texts)
        return [number if key == BLANK else key for number, key in enumerate(keys)]


def _grouped(
    texts: Sequence[str], copies: list[list[int]], judge: Judge, stored: Floats | None
) -> dict[int, list[int]]:
    distinct = [texts[first] for first, *_ in copies]
    # Wrapping hardly moves a long text's vector.
    messages = [message_of(t, judge.options) if len(t) < LONG else Unwrapped(t) for t in distinct]
    if stored is None:
        vectors = judge.encoder.encode([text.message for text in messages])
    else:
        vectors = stored[[first for first, *_ in copies]]
    heads = np.array([head_of(text.message) for text in messages], object)
    is_cut = np.array([text.is_cut for text in messages], bool) & (heads != "")

    stays, threshold = np.ones(len(distinct), bool), judge.threshold
    for block in slices(len(distinct), _TEXTS_AT_ONCE):
        own, others = np.arange(block.start, block.stop), np.flatnonzero(stays[: block.stop])
        scores = vectors[own] @ vectors[others].T
        scores[(heads[own, None] == heads[others]) & (is_cut[own, None] | is_cut[others])] = 1
        scores[own[:, None] <= others] = -1
        # Of the texts in this block it isn't yet known which stay, so they come on top.
        nearest = np.argsort(-scores, axis=1, kind="stable")[:, : TRIED + _TEXTS_AT_ONCE]
        row, column = (np.take_along_axis(scores, nearest, 1) >= threshold - _ROUNDING).nonzero()
        later, earlier = own[row], others[nearest[row, column]]
        if len(later):
            used, sides = np.unique([later, earlier], return_inverse=True)
            left, right = sides.reshape(2, -1)
            known = None if stored is None else vectors[used]
            verdicts = judge.verdicts([distinct[i] for i in used], left, right, threshold, known)
            for text, kept in zip(
                *(side[verdicts.labels == MATCH] for side in (later, earlier)), strict=True
            ):
                if stays[text] and stays[kept]:
                    stays[text] = False
                    copies[kept] += copies[text]
    return {first: others for (first, *others), kept in zip(copies, stays, strict=True) if kept}
