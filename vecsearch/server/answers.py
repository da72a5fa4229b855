"""The shapes of the server's answers, for its OpenAPI description."""

from typing import Any

from pydantic import BaseModel, Field

from vecsearch.results import Explanation, Facet, Match, Snippet


class Document(BaseModel):
    id: str
    text: str
    metadata: dict[str, Any]


class Hit(Document):
    score: float = Field(description="The cosine.")
    keyword_score: float | None = None
    hybrid_score: float | None = None
    rerank_score: float | None = None
    duplicates: int | None = None
    matched: list[str] | None = None
    snippet: Snippet | None = None
    explanation: Explanation | None = None


class Hits(BaseModel):
    hits: list[Hit]
    notices: list[str] = Field([], description="Why there are no hits, if there is a reason.")


class Results(BaseModel):
    results: list[Hits]


class Duplicates(BaseModel):
    duplicates: list[Match]


class Documents(BaseModel):
    documents: list[Document]
    total: int
    notices: list[str] = []


class Facets(BaseModel):
    facets: list[Facet]


class Written(BaseModel):
    added: int
    replaced: int
    unchanged: int
    deleted: int
    without_known_words: int
    skipped: list[Match]
    numbered: list[str] = Field(description="The ids given to documents that had none.")


class Deleted(BaseModel):
    deleted: int


class Member(Document):
    cluster: int
    similarity: float = Field(description="The cosine with its cluster's centre.")


class Members(BaseModel):
    members: list[Member]
    total: int


class Cluster(BaseModel):
    number: int
    size: int
    words: list[str]
    typical: list[str]
    members: list[Member]


class Clusters(BaseModel):
    documents: int
    sampled: int | None = Field(
        description="How many were clustered, if not all; sizes are scaled."
    )
    clusters: list[Cluster]


class Point(BaseModel):
    x: float
    y: float
    cluster: int
    text: str


class Map(BaseModel):
    points: list[Point]


class Health(BaseModel):
    status: str


class Info(BaseModel):
    name: str
    documents: int
    model: str
    dimensions: int
    mode: str
    revision: int
    writable: bool
    rerank: bool


class Refusal(BaseModel):
    detail: str
