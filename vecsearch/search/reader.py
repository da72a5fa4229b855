"""What a search needs from an index. `index.reader` provides it."""

from collections.abc import Sequence
from typing import Protocol

from vecsearch.documents import Metadata
from vecsearch.encoding.encoder import Encoder
from vecsearch.filters.conditions import Filter
from vecsearch.neighbors.top_k import Scope
from vecsearch.runtime.arrays import Floats, Ints, Mask
from vecsearch.search.terms import Term
from vecsearch.store.snapshot import Row


class Matching(Protocol):
    """The documents that pass a filter."""

    is_all: bool

    @property
    def scopes(self) -> list[Scope]:
        """Their vectors."""

    @property
    def by_position(self) -> Mask: ...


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

    def terms_of(self, query: str) -> list[Term]: ...
