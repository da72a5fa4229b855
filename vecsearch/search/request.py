"""The options of a search, checked once."""

from typing import TypedDict

from vecsearch.arguments import check_between, check_choice, check_count
from vecsearch.duplicates.options import DedupeOptions, Ignore
from vecsearch.errors import UsageError
from vecsearch.filters.conditions import Where
from vecsearch.filters.parsing import parse_filter
from vecsearch.models.reranker import RerankerLike
from vecsearch.option_values import MODES, MatchLevel, Mode


class SearchOptions(TypedDict, total=False):
    """The options of `Index.search`, for passing them around as one dict."""

    where: Where | None
    min_score: float | None
    mode: Mode
    exact: bool
    rerank: RerankerLike
    explain: bool
    collapse: bool
    match: MatchLevel | None
    ignore: Ignore


class SearchRequest:
    without: str | None = None  # an id to leave out

    def __init__(
        self,
        k: int,
        where: Where | None,
        min_score: float | None,
        mode: Mode,
        exact: bool,
        rerank: RerankerLike,
        explain: bool,
        collapse: bool,
        match: MatchLevel | None,
        ignore: Ignore,
    ) -> None:
        check_count("k", k)
        check_choice("mode", mode, MODES)
        if min_score is not None:
            check_between("min_score", min_score, -1, 1)
        self.k, self.min_score, self.mode, self.exact = int(k), min_score, mode, exact
        self.where = None if where is None else parse_filter(where)
        self.rerank, self.explain = rerank, explain
        self.collapse = DedupeOptions(match=match, ignore=ignore) if collapse else None
        if not collapse and (match or ignore):
            raise UsageError("`match=` and `ignore=` need `collapse=True`.")
