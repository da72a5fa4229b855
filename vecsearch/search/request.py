"""The queries and the options of a search, checked once."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, NamedTuple, TypedDict

from vecsearch.arguments import as_list, check_between, check_choice, check_count, check_texts
from vecsearch.documents import Vectors
from vecsearch.duplicates.options import DedupeOptions, Ignore
from vecsearch.errors import UsageError
from vecsearch.filters.conditions import Where
from vecsearch.filters.parsing import parse_filter
from vecsearch.models.reranker import RerankerLike
from vecsearch.option_values import MODES, MatchLevel, Mode
from vecsearch.own_vectors import as_matrix, check_one_each, unit_rows
from vecsearch.runtime.arrays import Floats


class SearchOptions(TypedDict, total=False):
    """The options of `Index.search`, for passing them around as one dict."""

    offset: int
    where: Where | None
    min_score: float | None
    mode: Mode | None
    exact: bool
    rerank: RerankerLike
    explain: bool
    highlight: bool
    one_per_file: bool
    collapse: bool
    match: MatchLevel | None
    ignore: Ignore


class Queries(NamedTuple):
    texts: Sequence[str] | None
    vectors: Floats | None  # the caller's, in place of the model's

    @classmethod
    def of(cls, texts: Iterable[Any] | None, vectors: Vectors | None) -> "Queries":
        """From what a caller gave. Vectors can stand in the texts' place."""
        items = None if texts is None else as_list(texts, "texts")
        if items and vectors is None and _is_vector(items[0]):
            items, vectors = None, items
        if items is None and vectors is None:
            raise UsageError("Give a text to search for, or a vector.")
        matrix = None if vectors is None else unit_rows(as_matrix(vectors))
        if items is not None and matrix is not None:
            check_one_each(matrix, len(items))
        return cls(None if items is None else check_texts(items), matrix)


def _is_vector(item: Any) -> bool:
    is_listed = isinstance(item, list | tuple) and item and isinstance(item[0], Real)
    return bool(is_listed or getattr(item, "ndim", 0))


class SearchRequest:
    without: str | None = None  # an id to leave out

    def __init__(
        self,
        k: int,
        offset: int,
        where: Where | None,
        min_score: float | None,
        mode: Mode | None,
        exact: bool,
        rerank: RerankerLike,
        explain: bool,
        highlight: bool,
        one_per_file: bool,
        collapse: bool,
        match: MatchLevel | None,
        ignore: Ignore,
    ) -> None:
        check_count("k", k)
        if mode is not None:
            check_choice("mode", mode, MODES)
        if min_score is not None:
            check_between("min_score", min_score, -1, 1)
        check_count("offset", offset, least=0)
        self.offset, self.k = int(offset), int(offset + k)  # k includes those that are skipped
        self.min_score, self.mode, self.exact = min_score, mode, exact
        self.where = None if where is None else parse_filter(where)
        self.rerank, self.explain, self.highlight = rerank, explain, highlight
        self.one_per_file = one_per_file
        self.collapse = DedupeOptions(match=match, ignore=ignore) if collapse else None
        if not collapse and (match or ignore):
            raise UsageError("`match=` and `ignore=` need `collapse=True`.")
