"""The options of a search, checked once."""

from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from vecsearch.choices import MODES
from vecsearch.filters.conditions import Filter, Where
from vecsearch.filters.parsing import parse_filter
from vecsearch.limits import check_between, check_choice, check_count

Mode = Literal["vector", "keyword", "hybrid"]


class SearchOptions(TypedDict, total=False):
    """The keyword arguments of every search method."""

    where: Where | None  # a metadata filter
    min_score: float | None  # the lowest cosine to return
    mode: Mode
    exact: bool  # guarantee the true top k on a large index, at the cost of a full scan
    rerank: Any  # True, a model's name or folder, or a Reranker
    explain: bool  # split each score into word pairs
    collapse: bool  # fold near-duplicate hits into one


@dataclass(slots=True)
class Request:
    k: int
    where: Filter | None = None
    min_score: float | None = None
    mode: Mode = "vector"
    exact: bool = False
    rerank: Any = False
    explain: bool = False
    collapse: bool = False
    without: str | None = None  # an id to leave out

    @classmethod
    def checked(cls, k: int, options: SearchOptions) -> "Request":
        check_count("k", k)
        for name in options:
            check_choice("A search option", name, SearchOptions.__annotations__)
        given: dict[str, Any] = dict(options)
        where = given.pop("where", None)
        request = cls(int(k), None if where is None else parse_filter(where), **given)
        check_choice("mode", request.mode, MODES)
        if request.min_score is not None:
            check_between("min_score", request.min_score, -1, 1)
        return request
