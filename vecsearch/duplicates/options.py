"""What counts as a duplicate, and which of a group is kept."""

from dataclasses import dataclass
from pathlib import Path

from vecsearch.arguments import check_between, check_choice
from vecsearch.encoding.encoder import Encoder
from vecsearch.errors import UsageError
from vecsearch.models.reranker import Reranker, RerankerLike
from vecsearch.runtime.feedback import excerpt


@dataclass(frozen=True)
class DedupeOptions:
    threshold: float | None = None
    model: Encoder | None = None
    keep: str = "first"
    within: str | None = None
    guards: bool = True
    rerank: RerankerLike = False
    rerank_threshold: float | None = None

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
        second = Reranker.load(self.rerank).read_from if self.rerank else ()
        return [*Encoder.load(self.model).model.read_from, *second]
