"""The few texts of one search result, grouped with the first that each duplicates."""

from collections.abc import Sequence

import numpy as np

from vecsearch.duplicates.judge import MATCH, Judge
from vecsearch.duplicates.options import DedupeOptions
from vecsearch.encoding.encoder import Encoder
from vecsearch.text.normalising import BLANK, copy_key

_ROUNDING = 1e-5


def collapse(texts: Sequence[str], encoder: Encoder) -> dict[int, list[int]]:
    """The texts that stay, in order, each with the later ones that repeat it."""
    by_key: dict[object, list[int]] = {}
    for number, key in enumerate(map(copy_key, texts)):
        by_key.setdefault(number if key == BLANK else key, []).append(number)
    copies = list(by_key.values())
    distinct = [texts[first] for first, *_ in copies]

    judge = Judge(encoder, DedupeOptions())
    vectors, threshold = judge.vectors(distinct), judge.threshold
    groups, is_open = {}, np.ones(len(distinct), bool)
    for kept, (first, *others) in enumerate(copies):
        if not is_open[kept]:
            continue
        is_open[kept] = False
        near = np.flatnonzero(is_open & (vectors @ vectors[kept] >= threshold - _ROUNDING))
        if len(near):
            pairs = np.arange(1, len(near) + 1), np.zeros(len(near), np.int64)
            verdicts = judge.verdicts([distinct[i] for i in (kept, *near)], *pairs, threshold)
            near = near[verdicts.labels == MATCH]
            is_open[near] = False
        groups[first] = others + [number for i in near for number in copies[i]]
    return groups
