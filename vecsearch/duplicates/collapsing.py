"""The few texts of one search result, grouped with the first that each duplicates."""

from collections.abc import Sequence

import numpy as np

from vecsearch.duplicates.judge import MATCH, Judge, message_of
from vecsearch.duplicates.resolving import TRIED
from vecsearch.runtime.arrays import Floats, slices
from vecsearch.text.messages import head_of
from vecsearch.text.normalising import BLANK, copy_key

_TEXTS_AT_ONCE = 16
_ROUNDING = 1e-5


def collapse(texts: Sequence[str], judge: Judge, stored: Floats | None) -> dict[int, list[int]]:
    """The texts that stay, in order, each with the later ones that repeat it."""
    by_key: dict[object, list[int]] = {}
    for number, text in enumerate(texts):
        key = copy_key(text, judge.options.ignored)
        by_key.setdefault(number if key == BLANK else key, []).append(number)
    copies = list(by_key.values())
    distinct = [texts[first] for first, *_ in copies]
    messages = [message_of(text, judge.options) for text in distinct]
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


def count_copies(texts: Sequence[str], judge: Judge, stored: Floats | None) -> int:
    """How many of the other texts repeat the first."""
    first, *keys = (copy_key(text, judge.options.ignored) for text in texts)
    if first == BLANK:
        return 0
    others = np.array([number for number, key in enumerate(keys, 1) if key != first], np.int64)
    if not len(others):
        return len(keys)
    verdicts = judge.verdicts(list(texts), others, 0 * others, judge.threshold, stored)
    return len(keys) - int((verdicts.labels != MATCH).sum())
