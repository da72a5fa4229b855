"""How well scores agree with a user's own labels, and which threshold to deduplicate at."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from vecsearch.arguments import check_between, checks_options
from vecsearch.duplicates.judge import MATCH, Judge
from vecsearch.duplicates.options import DedupeOptions, Ignore
from vecsearch.encoding.encoder import Encoder, ModelLike
from vecsearch.errors import InputError
from vecsearch.models.reranker import Reranker, RerankerLike, blend
from vecsearch.option_values import MatchLevel
from vecsearch.readers.pairs import LabelledPairs, PairsLike, read_pairs
from vecsearch.runtime.arrays import Array, Mask
from vecsearch.runtime.safe_files import StrPath
from vecsearch.text.normalising import BLANK, copy_key
from vecsearch.text.words import split_words

BASELINE = "TF-IDF"
_THRESHOLDS = [*(np.arange(50, 100) / 100).tolist(), 0.995, 0.999, 0.9999, 1.0]


@dataclass
class Point:
    """What deduplicating at a threshold does to the pairs."""

    threshold: float
    precision: float | None  # None if it merges nothing
    recall: float
    false_merges: float  # as a share of the pairs labelled different


@dataclass
class Evaluation:
    """How well scores and dedupe agree with the labels."""

    pairs: int
    measure: str  # "spearman" for graded labels, "average precision" for yes and no
    scores: dict[str, float]  # by model
    curve: list[Point]  # for the first model; empty unless the labels say what a duplicate is
    default: Point | None
    suggested: Point | None  # the most recall at the wanted precision
    wanted_precision: float

    def plot(self, path: StrPath) -> None:
        """Draw precision and recall by threshold, as PNG, SVG or PDF."""
        from vecsearch.analysis.plots import draw_curve

        points = [(p.threshold, p.precision, p.recall) for p in self.curve]
        draw_curve(points, self.suggested.threshold if self.suggested else None, path)


@checks_options
def evaluate(
    pairs: PairsLike,
    *,
    models: Iterable[ModelLike] = (),
    rerank: RerankerLike = False,
    precision: float = 0.9,
    label: str | None = None,
    duplicates_from: float | None = None,
    match: MatchLevel | None = None,
    ignore: Ignore = (),
    guards: bool = True,
) -> Evaluation:
    """Score labelled pairs: (text, text, label) tuples, or a table with such columns.

    Args:
        models: Anything `Encoder.load` takes; the default model if none.
        precision: The precision that the suggested threshold must reach.
        label: The label's column, if it isn't evident.
        duplicates_from: With graded labels, the least that counts as a duplicate.
        match: As in `deduplicate`, like `ignore`, `guards` and `rerank`.
    """
    check_between("precision", precision, 0, 1)
    options = DedupeOptions(match=match, ignore=ignore, guards=guards, rerank=rerank)
    data = read_pairs(pairs, label)
    if len(set(data.labels)) < 2:
        raise InputError("The pairs need at least two different labels.")
    listed: list[Any] = list(models) if isinstance(models, list | tuple | Iterator) else [models]
    texts = data.left + data.right
    encoders = [Encoder.load(model).ready_for(texts).suited_to(texts) for model in listed or [None]]
    cosines: dict[str, Array] = {}
    for number, encoder in enumerate(encoders, 1):
        name = f"{encoder.name} ({number})" if encoder.name in cosines else encoder.name
        cosines[name] = encoder.score_pairs(data.left, data.right)
    if rerank:
        opinions = Reranker.load(rerank).score_pairs(data.left, data.right)
        cosines[f"{encoders[0].name} + rerank"] = blend(cosines[encoders[0].name], opinions)
    cosines[BASELINE] = _tf_idf_scores(data)

    is_binary = len(np.unique(data.labels)) == 2
    is_duplicate = data.labels >= (
        data.labels.max() if duplicates_from is None else duplicates_from
    )
    scores = {
        name: round(
            average_precision(is_duplicate, s) if is_binary else spearman(data.labels, s), 4
        )
        for name, s in cosines.items()
    }
    curve, default, suggested = [], None, None
    if is_binary or duplicates_from is not None:
        judge = Judge(encoders[0], options)
        merged_up_to = _merged_up_to(data, judge)
        curve = [_point(threshold, merged_up_to, is_duplicate) for threshold in _THRESHOLDS]
        default = _point(judge.threshold, merged_up_to, is_duplicate)
        precise = [p for p in curve if p.precision is not None and p.precision >= precision]
        suggested = max(precise, key=lambda p: (p.recall, p.threshold), default=None)
    measure = "average precision" if is_binary else "spearman"
    return Evaluation(len(data.labels), measure, scores, curve, default, suggested, precision)


def _merged_up_to(data: LabelledPairs, judge: Judge) -> Array:
    """For each pair, the highest threshold at which `deduplicate` would merge it."""
    count = len(data.labels)
    lowest = min(_THRESHOLDS[0], judge.threshold)
    sides = np.arange(count, 2 * count), np.arange(count)
    scores, verdicts, _, _ = judge.verdicts(data.left + data.right, *sides, lowest)
    key = partial(copy_key, ignore=judge.options.ignored)
    are_copies = [key(a) == key(b) != BLANK for a, b in zip(data.left, data.right, strict=True)]
    return np.where(are_copies, 1.0, np.where(verdicts == MATCH, scores, -np.inf))


def _point(threshold: float, merged_up_to: Array, is_duplicate: Mask) -> Point:
    merged = merged_up_to >= threshold
    right, wrong = int((merged & is_duplicate).sum()), int((merged & ~is_duplicate).sum())
    duplicates = int(is_duplicate.sum())
    return Point(
        threshold,
        round(right / (right + wrong), 4) if right + wrong else None,
        round(right / max(duplicates, 1), 4),
        round(wrong / max(len(merged) - duplicates, 1), 4),
    )


def spearman(labels: Array, scores: Array) -> float:
    from scipy.stats import spearmanr

    return float(spearmanr(labels, scores).statistic) if np.ptp(scores) else 0.0


def average_precision(is_relevant: Mask, scores: Array) -> float:
    """Tied scores count together, as in scikit-learn."""
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    found = is_relevant[order].cumsum()[ends]
    return float((np.diff(found, prepend=0) * found / (ends + 1)).sum() / max(found[-1], 1))


def _tf_idf_scores(data: LabelledPairs) -> Array:
    from scipy.sparse import csr_array

    texts = list(map(split_words, data.left + data.right))
    numbers: dict[str, int] = {}
    columns = [numbers.setdefault(word, len(numbers)) for words in texts for word in words]
    rows = np.repeat(np.arange(len(texts)), list(map(len, texts)))
    weights = csr_array((np.ones(len(rows)), (rows, columns)), (len(texts), len(numbers) + 1))
    having = np.bincount(weights.indices, minlength=1)
    weights.data *= (np.log((1 + len(texts)) / (1 + having)) + 1)[weights.indices]
    left, right = weights[: len(data.left)], weights[len(data.left) :]
    lengths = np.sqrt((left * left).sum(1) * (right * right).sum(1))
    return ((left * right).sum(1) / np.where(lengths, lengths, 1)).round(6)
