"""The bodies and parameters of requests, with their limits."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from vecsearch.option_values import MatchLevel, Mode

MOST_HITS = 1_000
MOST_QUERIES = 1_000
MOST_HITS_IN_ALL = 100_000
MOST_EXPLAINED_OR_RERANKED = 2_000
MOST_DOCUMENTS = 10_000
QUERY_CHARACTERS = 20_000

QueryText = Annotated[str, Field(max_length=QUERY_CHARACTERS)]
Threshold = Annotated[float | None, Field(ge=0, le=1, description="By default, the model's.")]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a mistyped filter must not be ignored


class Judging(_Strict):
    match: MatchLevel | None = Field(None, description="What is a duplicate; near by default.")
    ignore: list[str] | str = Field([], description="links, handles, hashtags, numbers or case.")


class Options(Judging):
    k: int = Field(10, ge=1, le=MOST_HITS)
    mode: Mode | None = Field(None, description="Hybrid for an index of passages, else vector.")
    min_score: float | None = Field(None, ge=-1, le=1)
    exact: bool = False
    explain: bool = False
    highlight: bool = Field(False, description="Give each hit's matching words and best lines.")
    one_per_file: bool = False
    collapse: bool = False
    rerank: bool = Field(False, description="Needs a server that was started with rerank.")


class Search(Options):
    q: QueryText | None = Field(None, description="The text to search for.")
    like: str | None = Field(None, description="Or the id of a stored document.")
    where: list[str] = Field([], description="key=value, key>=10 or JSON; repeat for AND.")
    ignore: list[str] = []


class BatchSearch(Options):
    queries: list[QueryText] | None = Field(None, max_length=MOST_QUERIES)
    vectors: list[list[float]] | None = Field(
        None, max_length=MOST_QUERIES, description="Your own for the queries, or in their place."
    )
    where: dict[str, Any] | None = None


class Document(_Strict):
    text: str
    id: str | Annotated[int, Field(strict=True)] | None = None
    metadata: dict[str, Any] | None = None
    vector: list[float] | None = None


class Documents(_Strict):
    documents: list[str | Document] = Field(max_length=MOST_DOCUMENTS)


class Check(Documents, Judging):
    threshold: Threshold = None


class Add(Check):
    skip_duplicates: bool = False


class Delete(_Strict):
    ids: list[str] | None = Field(None, max_length=MOST_DOCUMENTS)
    where: dict[str, Any] | None = None


class Hit(BaseModel):
    model_config = ConfigDict(extra="allow")
    id: str
    score: float
    text: str
    metadata: dict[str, Any]


class Hits(BaseModel):
    hits: list[Hit]
    notices: list[str] = Field([], description="Why there are no hits, if there is a reason.")


class Results(BaseModel):
    results: list[Hits]
