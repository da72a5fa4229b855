"""The judge's fitted part: plain data in `judge_trees.json`, from `tools/fit_judge.py`."""

from collections.abc import Sequence
from functools import cache, cached_property
from importlib.resources import files

import msgspec
import numpy as np

from vecsearch.duplicates import features
from vecsearch.duplicates.alignment import Alignment
from vecsearch.runtime.arrays import Array, Doubles, slices

_ROWS_AT_ONCE = 2048


class Trees(msgspec.Struct, dict=True):
    """Boosted trees of one depth. Node n has the children 2n + 1 and 2n + 2."""

    measures: list[str]
    base: float
    columns: list[list[int]]  # for each tree, the measure that each inner node tests
    limits: list[list[float]]  # above it, go to the second child
    leaves: list[list[float]]

    @cached_property
    def _arrays(self) -> tuple[Array, Array, Array]:
        return np.array(self.columns, np.int32), np.array(self.limits), np.array(self.leaves)

    def confidence(self, table: Doubles) -> Doubles:
        """For each row of measures, the chance that people would call the pair duplicates."""
        columns, limits, leaves = self._arrays
        trees, inner = columns.shape
        odds = np.empty(len(table))
        for block in slices(len(table), _ROWS_AT_ONCE):
            rows = table[block]
            starts = np.arange(len(rows), dtype=np.int32)[:, None] * rows.shape[1]
            roots, nodes = np.arange(trees) * inner, np.zeros((len(rows), trees), np.int32)
            for _ in range(inner.bit_length()):
                at = roots + nodes
                nodes = 2 * nodes + 1 + (rows.take(starts + columns.take(at)) > limits.take(at))
            odds[block] = leaves[np.arange(trees), nodes - inner].sum(axis=1)
        return (1 / (1 + np.exp(-self.base - odds))).round(3)


class Fitted(msgspec.Struct, dict=True):
    trees: dict[str, Trees]  # by level: "near", "paraphrase", or that with an opinion, "rerank"
    # The least confidence of a match, by level: for other texts, and for two questions.
    least: dict[str, tuple[float, float]]
    word_effects: dict[str, float]  # of `features.leftovers`, on the log-odds
    harmless: frozenset[str]

    def with_word_effects(self, pair: Alignment, row: dict[str, float]) -> dict[str, float]:
        effects = [self.word_effects.get(word, 0.0) for word in features.leftovers(pair)]
        return row | {"word effects": sum(effects), "worst word": min(effects, default=0.0)}

    def confidences(
        self, pairs: Sequence[Alignment], rows: Sequence[dict[str, float]], level: str
    ) -> Doubles:
        trees = self.trees[level]
        table = features.table(list(map(self.with_word_effects, pairs, rows)), trees.measures)
        return np.where([pair.is_same_text for pair in pairs], 1.0, trees.confidence(table))

    def least_for(self, pairs: Sequence[Alignment], level: str) -> Doubles:
        return np.array([self.least[level][pair.are_questions] for pair in pairs])


@cache
def shipped() -> Fitted:
    return msgspec.json.decode(
        files(__package__).joinpath("judge_trees.json").read_bytes(), type=Fitted
    )
