"""The bodies and parameters of requests, with their limits."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from vecsearch.option_values import MatchLevel, Mode

MOST_HITS = 1_000
MOST_QUERIES = 1_000
MOST_HITS_IN_ALL = 100_000
MOST_EXPLAINED_OR_RERANKED = 2_000
MOST_DOCUMENTS = 10_000
MOST_CLUSTERS = 100
QUERY_CHARACTERS = 20_000

QueryText = Annotated[str, Field(max_length=QUERY_CHARACTERS)]
Threshold = Annotated[float | None, Field(ge=0, le=1, description="By default, the model's.")]
TypedFilters = Annotated[
    list[str], Field(description="key=value, key>=10 or JSON; repeat for AND.")
]
JsonFilter = Annotated[
    dict[str, Any] | None, Field(description='Such as {"year": {"$gte": 2020}}.')
]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a mistyped filter must not be ignored


class Judging(_Strict):
    match: MatchLevel | None = Field(None, description="What is a duplicate; near by default.")
    ignore: list[str] | str = Field([], description="links, handles, hashtags, numbers or case.")
    rerank: bool = Field(False, description="Needs a server that was started with rerank.")


class Options(Judging):
    k: int = Field(10, ge=1, le=MOST_HITS, description="How many hits.")
    offset: int = Field(0, ge=0, le=MOST_HITS, description="How many of the best to skip.")
    mode: Mode | None = Field(None, description="Hybrid for an index of passages, else vector.")
    min_score: float | None = Field(None, ge=-1, le=1, description="The lowest cosine.")
    exact: bool = Field(False, description="Guarantee the true top k on a large index.")
    explain: bool = Field(False, description="Split each score into pairs of words.")
    highlight: bool = Field(False, description="Give each hit's matching words and best lines.")
    one_per_file: bool = Field(False, description="Keep the best passage of each file.")
    collapse: bool = Field(False, description="Fold duplicates into one hit.")


class Search(Options):
    q: QueryText | None = Field(
        None, description="The text to search for.", examples=["late parcel"]
    )
    like: str | None = Field(None, description="Or the id of a stored document.")
    where: TypedFilters = []
    ignore: list[str] = Field([], description=Judging.model_fields["ignore"].description)


class BatchSearch(Options):
    queries: list[QueryText] | None = Field(
        None, max_length=MOST_QUERIES, examples=[["late parcel", "refund"]]
    )
    vectors: list[list[float]] | None = Field(
        None, max_length=MOST_QUERIES, description="Your own for the queries, or in their place."
    )
    where: JsonFilter = None


class Document(_Strict):
    text: str
    id: str | Annotated[int, Field(strict=True)] | None = None
    metadata: dict[str, Any] | None = None
    vector: list[float] | None = None


class Documents(_Strict):
    documents: list[str | Document] = Field(
        max_length=MOST_DOCUMENTS,
        examples=[[{"id": "a", "text": "My parcel is late", "metadata": {"year": 2024}}]],
    )


class Check(Documents, Judging):
    threshold: Threshold = None
    where: JsonFilter = None


class Add(Check):
    skip_duplicates: bool = False


class Update(Documents):
    replace: bool = Field(False, description="Delete the metadata keys that aren't given.")


class Delete(_Strict):
    ids: list[str] | None = Field(None, max_length=MOST_DOCUMENTS, examples=[["a"]])
    where: JsonFilter = None


class Filtered(_Strict):
    where: TypedFilters = []


class Paged(Filtered):
    offset: int = Field(0, ge=0)
    limit: int = Field(20, ge=1, le=MOST_HITS)


class Faceted(Filtered):
    top: int = Field(10, ge=1, le=MOST_HITS, description="How many values for each key.")


class Clustered(Filtered):
    k: int | None = Field(None, ge=1, le=MOST_CLUSTERS, description="Chosen if not given.")


class ClusterList(Clustered):
    members: int = Field(20, ge=0, le=100, description="How many of each cluster's documents.")


class ClusterPage(Clustered, Paged):
    pass
