"""A document, and the forms in which callers can give many."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

type Metadata = dict[str, Any]
"""Keys with values that JSON can hold."""

type Vector = Collection[float]
"""A list of numbers, or an array of one dimension."""

type Vectors = Collection[Vector] | str | os.PathLike[str]
"""A vector for each document, in their order: an array, lists, or the path of a .npy file."""


@dataclass(slots=True)
class Document:
    """A text, with an id (given by the index if None) and metadata that JSON can hold.

    A `vector` is stored in place of the model's; see `Index.create`.
    """

    text: str
    id: str | None = None
    metadata: Metadata = field(default_factory=dict)
    vector: Vector | None = field(default=None, compare=False, repr=False)

    def as_dict(self) -> dict[str, object]:
        """The document as `export` writes it."""
        shown: dict[str, object] = {"id": self.id, "text": self.text, "metadata": self.metadata}
        if self.vector is not None:  # nine digits tell all float32 numbers apart
            shown["vector"] = [float(f"{number:.9g}") for number in self.vector]
        return shown


class Frame(Protocol):
    """A pandas or Polars data frame, or an Arrow table."""

    @property
    def columns(self) -> Iterable[object]: ...


class DocumentStore(ABC):
    """What holds documents and can stream them as a `Source`: an `Index`."""

    @abstractmethod
    def documents(self) -> Iterable[Document]: ...

    def __iter__(self) -> Iterator[Document]:
        return iter(self.documents())


type Documents = (
    Iterable[str | Document | Mapping[str, object]] | Document | Frame | os.PathLike[str]
)
"""Strings, dicts or Documents; a frame; what `read` returns; an Index; or a file's `Path`."""

type Ids = str | int | Iterable[str | int]
"""One id or several. A whole number stands for its digits."""

type TextColumns = str | Sequence[str]
"""The column that holds the text, or several to join."""
