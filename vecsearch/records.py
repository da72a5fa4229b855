"""The public types that carry documents in and results out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from numbers import Integral
from typing import Any

from vecsearch.errors import InputError, UsageError
from vecsearch.runtime.feedback import excerpt


@dataclass(slots=True)
class Document:
    """A text, with an id (given by the index if None) and metadata that JSON can hold."""

    text: str
    id: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)

    def as_dict(self) -> dict[str, Any]:
        return {"id": self.id, "text": self.text, "metadata": self.metadata}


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

    def strongest(self) -> list[WordMatch]:
        """The few matches that stand out."""
        bar = max([0.02, *(match.score / 8 for match in self.matches[:1])])
        return [match for match in self.matches[:8] if match.score >= bar]


@dataclass(slots=True)
class Hit:
    """A search result. `score` is always the cosine; the other fields are set when asked for."""

    id: str
    score: float
    text: str
    metadata: dict[str, Any]
    keyword_score: float | None = None
    hybrid_score: float | None = None
    rerank_score: float | None = None
    duplicates: int | None = None
    explanation: Explanation | None = None

    def as_dict(self) -> dict[str, Any]:
        shown = {"id": self.id, "score": self.score, "text": self.text, "metadata": self.metadata}
        for name in ("keyword_score", "hybrid_score", "rerank_score", "duplicates"):
            if (value := getattr(self, name)) is not None:
                shown[name] = value
        if self.explanation:
            shown["explanation"] = asdict(self.explanation)
        return shown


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
    numbered: range = range(0)  # new ids were taken from here, passing over any in use


def as_list(items: Iterable[Any], name: str) -> list[Any]:
    """A caller's collection as a list. One string is refused rather than split into letters."""
    is_table = hasattr(items, "columns")
    if is_table or isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise UsageError(f"{name} must be a list or other iterable, not {type(items).__name__}.")
    return items if isinstance(items, list) else list(items)


def check_texts(texts: Sequence[Any]) -> Sequence[str]:
    for text in texts:
        if not isinstance(text, str):
            raise UsageError(f"A text must be a string, not {excerpt(text)}.")
        if not text.isascii() and has_surrogate(text):
            raise InputError(f"{excerpt(text)} holds a lone surrogate, which is not text.")
    return texts


def has_surrogate(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def as_ids(ids: Any) -> list[str]:
    """One id or several, as strings."""
    items = [ids] if isinstance(ids, str | Integral) else as_list(ids, "ids")
    for item in items:
        if isinstance(item, bool) or not isinstance(item, str | Integral):
            raise UsageError(f"An id must be a string, not {excerpt(item)}.")
    return list(check_texts([str(item) for item in items]))
