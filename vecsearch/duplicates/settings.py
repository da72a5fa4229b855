"""What counts as a duplicate, and which of a group is kept."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from vecsearch.embedding.encoder import Encoder
from vecsearch.embedding.model import Model
from vecsearch.errors import UsageError
from vecsearch.limits import check_between, check_choice
from vecsearch.runtime.arrays import unit
from vecsearch.runtime.feedback import excerpt

THRESHOLD = 0.82  # for the default model, and the least for any other
RERANK_CANDIDATES = 0.7  # with a transformer to decide, the cosine only has to propose
_BAGS, _BAG_WORDS, _COMMON_WORDS = 300, 8, 50_000


@dataclass(frozen=True)
class Settings:
    threshold: float | None = None
    model: Any = None
    keep: str = "first"
    within: str | None = None
    guards: bool = True
    rerank: Any = False
    rerank_threshold: float | None = None

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Settings":
        for name in given:
            check_choice("A deduplication setting", name, cls.__annotations__)
        return cls(**given)

    def __post_init__(self) -> None:
        if self.threshold is not None:
            check_between("threshold", self.threshold, 0, 1)
        if self.rerank_threshold is not None:
            check_between("rerank_threshold", self.rerank_threshold, 0, 1)
        if not self.keep_column:
            check_choice("keep", self.keep, ("first", "last", "longest", "max:COLUMN"))
        if not isinstance(self.within, str | None):
            raise UsageError(f"within takes a column's name, not {excerpt(self.within)}.")

    @property
    def keep_column(self) -> str | None:
        return (
            self.keep[4:] if isinstance(self.keep, str) and self.keep.startswith("max:") else None
        )

    @property
    def model_files(self) -> list[Path]:
        from vecsearch.embedding.transformer import Reranker

        second = Reranker.load(self.rerank).read_from if self.rerank else ()
        return [*Encoder.load(self.model).model.read_from, *second]

    def threshold_for(self, model: Model) -> float:
        if self.threshold is not None:
            return float(self.threshold)
        lowered = (1 - RERANK_CANDIDATES) / (1 - THRESHOLD) if self.rerank else 1
        return round(1 - (1 - default_threshold(model)) * lowered, 4)


@lru_cache(maxsize=4)
def default_threshold(model: Model) -> float:
    """Three quarters of the way from what unrelated texts score at most, to 1.

    Unrelated texts are made by drawing words at random. Word tables list frequent words
    first, and are drawn from by Zipf's law; self-trained ones often score such texts over 0.9.
    """
    random = np.random.default_rng(0)
    rows = min(len(model.vectors) - int(model.settings.get("buckets", 0)), _COMMON_WORDS)
    chances = 1 / (np.arange(rows) + 3) if model.kind in ("words", "ngrams") else np.ones(rows)
    drawn = random.choice(rows, (_BAGS, _BAG_WORDS), p=chances / chances.sum())
    bags = unit(model.vectors[drawn].sum(axis=1, dtype=np.float32))
    unrelated = np.quantile((bags @ bags.T)[np.triu_indices(_BAGS, 1)], 0.95)
    return round(float(np.clip(1 - (1 - unrelated) / 4, THRESHOLD, 0.9999)), 4)
