"""What a search needs from an index. `index.reader` provides it."""

from collections.abc import Sequence
from typing import Protocol

from vecsearch.documents import Metadata
from vecsearch.encoding.encoder import Encoder
from vecsearch.filters.conditions import Filter
from vecsearch.keywords.bm25 import KeywordQuery
from vecsearch.neighbors.top_k import Scope
from vecsearch.runtime.arrays import Floats, Ints, Mask
from vecsearch.store.snapshot import Row


class Matching(Protocol):
    """The documents that pass a filter."""

    masks: list[Mask]  # for each part of the revision, its rows that pass

    @property
    def scopes(self) -> list[Scope]:
        """Their vectors."""


class Reader(Protocol):
    """One unchanging revision. Documents go by their positions."""

    @property
    def documents(self) -> int: ...

    @property
    def is_of_passages(self) -> bool: ...

    @property
    def encoder(self) -> Encoder:
        """For queries."""

    def matching(self, where: Filter | None) -> Matching: ...

    def rows_at(self, positions: Ints) -> list[Row]: ...

    def metadata_of(self, rows: Sequence[Row]) -> list[Metadata]: ...

    def vectors_of(self, rows: Sequence[Row]) -> Floats: ...

    def stored_vectors_of(self, ids: Sequence[str]) -> Floats | None:
        """None if the index averages words."""

    def keywords(self, query: str) -> KeywordQuery: ...
