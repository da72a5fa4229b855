"""What counts as a duplicate, and which of a group is kept."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from vecsearch.arguments import as_list, check_between, check_choice
from vecsearch.encoding.encoder import Encoder
from vecsearch.errors import UsageError
from vecsearch.models.reranker import Reranker, RerankerLike
from vecsearch.option_values import IGNORABLES, MATCH_LEVELS, Ignorable, MatchLevel
from vecsearch.runtime.feedback import excerpt

type Ignore = str | Iterable[Ignorable]
"""Some of "links", "handles", "hashtags", "numbers" and "case": in a list, or with commas."""


@dataclass(frozen=True, kw_only=True)
class DedupeOptions:
    match: MatchLevel | None = None
    ignore: Ignore = ()
    threshold: float | None = None
    model: Encoder | None = None
    keep: str = "whole"
    within: str | None = None
    guards: bool = True
    rerank: RerankerLike = False
    rerank_threshold: float | None = None

    def __post_init__(self) -> None:
        if self.match is not None:
            check_choice("match", self.match, MATCH_LEVELS)
        if self.rerank and self.level != "paraphrase":
            raise UsageError("`rerank=True` is for paraphrases; leave it or `match=` out.")
        names = [self.ignore] if isinstance(self.ignore, str) else as_list(self.ignore, "ignore")
        ignored = [part.strip().lower() for name in names for part in str(name).split(",")]
        for name in filter(None, ignored):
            check_choice("ignore", name, IGNORABLES)
        object.__setattr__(self, "ignore", tuple(filter(None, ignored)))
        if self.threshold is not None:
            check_between("threshold", self.threshold, 0, 1)
        if self.rerank_threshold is not None:
            check_between("rerank_threshold", self.rerank_threshold, 0, 1)
        if not self.keep_column:
            check_choice("keep", self.keep, ("whole", "first", "last", "longest", "max:COLUMN"))
        if not isinstance(self.within, str | None):
            raise UsageError(f"within takes a column's name, not {excerpt(self.within)}.")

    @property
    def level(self) -> MatchLevel:
        return self.match or ("paraphrase" if self.rerank else "near")

    @property
    def ignored(self) -> tuple[str, ...]:
        return tuple(self.ignore)

    @property
    def keep_column(self) -> str | None:
        return (
            self.keep[4:] if isinstance(self.keep, str) and self.keep.startswith("max:") else None
        )

    @property
    def model_files(self) -> list[Path]:
        second = Reranker.load(self.rerank).read_from if self.rerank else ()
        return [*Encoder.load(self.model).read_from, *second]
