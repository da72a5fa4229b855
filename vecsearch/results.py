"""What searches and writes give back."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import TypedDict

from vecsearch.documents import Metadata


@dataclass(slots=True)
class WordMatch:
    """One term of a score: what a word of the query and a word of the document add together."""

    query: str
    document: str
    score: float


@dataclass(slots=True)
class Explanation:
    """The largest word-pair terms of a score. With `rest`, they add up to it."""

    matches: list[WordMatch]
    rest: float
    unknown: list[str]  # words of either text that the model doesn't know


@dataclass(slots=True)
class Snippet:
    """The two or three lines of a hit that match best."""

    text: str
    line: int | None  # where it starts in a passage's file
    headings: list[str]  # those above these lines


@dataclass(slots=True)
class Hit:
    """A search result. `score` is always the cosine; the other fields are set when asked for."""

    id: str
    score: float
    text: str
    metadata: Metadata
    keyword_score: float | None = None
    hybrid_score: float | None = None
    rerank_score: float | None = None
    duplicates: int | None = None
    explanation: Explanation | None = None
    matched: list[str] | None = None  # its words that match the query, as they are written
    snippet: Snippet | None = None

    def as_dict(self) -> dict[str, object]:
        """The hit as the command line and the server give it in JSON."""
        shown: dict[str, object] = {
            "id": self.id,
            "score": self.score,
            "text": self.text,
            "metadata": self.metadata,
        }
        for name in ("keyword_score", "hybrid_score", "rerank_score", "duplicates", "matched"):
            if (value := getattr(self, name)) is not None:
                shown[name] = value
        if self.explanation:
            shown["explanation"] = asdict(self.explanation)
        if self.snippet:
            shown["snippet"] = asdict(self.snippet)
        return shown


@dataclass(frozen=True)
class Facet:
    """A metadata key, with its commonest values and how many documents have each."""

    key: str
    documents: int  # that have a value for it
    distinct: int
    values: list[tuple[str | float | bool, int]]


@dataclass(slots=True)
class Match:
    """A document, and the stored one that it duplicates."""

    position: int  # in the input
    id: str | None
    text: str
    of: str  # the stored document's id
    of_text: str
    score: float
    kind: str
    confidence: float = 1.0
    reason: str = ""  # how it differs from the stored one


@dataclass(slots=True)
class WriteReport:
    """What a write did."""

    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    deleted: int = 0
    superseded: int = 0  # rows of an update whose id came again later
    without_known_words: int = 0
    skipped: list[Match] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)  # why each such file was left out
    numbered: range = range(0)  # new ids were taken from here, passing over any in use


@dataclass(frozen=True)
class Agreement:
    """Of a teacher's ten nearest neighbours of held-back texts, the share that a model finds."""

    teacher: str
    held_back: int
    before: float  # by the base model
    after: float  # by the distilled one
    is_distilled: bool  # otherwise the base model was kept


class IndexInfo(TypedDict):
    """What `Index.info` gives."""

    name: str
    path: str
    documents: int
    without_known_words: int
    model: str
    dimensions: int
    weighting: str
    search: str  # "exact" or "compressed"
    mode: str  # of a search that names none
    revision: int
    format_version: int
    bytes: int
