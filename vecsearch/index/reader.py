"""One revision's documents, vectors and keywords, as searches and filters read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from vecsearch.documents import Metadata
from vecsearch.encoding.encoder import Encoder
from vecsearch.errors import FilterError
from vecsearch.filters.columns import MISSING, Column, values_of
from vecsearch.filters.conditions import Filter
from vecsearch.filters.evaluation import Outcome, evaluate
from vecsearch.filters.groups import name_of
from vecsearch.index.revision import Part, PassingRows, Revision
from vecsearch.index.segments import postings_of
from vecsearch.keywords.bm25 import KeywordQuery, Shelf
from vecsearch.keywords.terms import query_terms
from vecsearch.results import Facet
from vecsearch.runtime import threads
from vecsearch.runtime.arrays import Floats, Ints, Mask
from vecsearch.runtime.feedback import excerpt, log
from vecsearch.store.snapshot import Row, Snapshot


class RevisionReader:
    """The snapshot and the revision must be of the same number."""

    def __init__(self, snapshot: Snapshot, revision: Revision) -> None:
        self.snapshot = snapshot
        self.revision = revision
        self.documents = snapshot.state.documents
        self.is_of_passages = snapshot.state.is_of_passages
        self.encoder: Encoder = revision.encoder

    def rows_at(self, positions: Ints) -> list[Row]:
        return self.snapshot.rows_at(positions)

    def metadata_of(self, rows: Sequence[Row]) -> list[Metadata]:
        return self.snapshot.metadata_of(rows)

    def vectors_of(self, rows: Sequence[Row]) -> Floats:
        return self.revision.vectors.of(self.snapshot, rows)

    def stored_vectors_of(self, ids: Sequence[str]) -> Floats | None:
        if not self.revision.vectors.are_stored:
            return None
        rows = self.snapshot.rows_with(ids)
        return self.vectors_of([rows[id] for id in ids])

    def keywords(self, query: str) -> KeywordQuery:
        return KeywordQuery(query_terms(query), self._shelves, self.documents)

    def having_words(self, words: Sequence[str]) -> Ints:
        """The positions of the documents that have all of them."""
        terms, found = query_terms(" ".join(words)), [np.empty(0, np.int64)]
        for shelf in self._shelves:
            rows = shelf.postings.having_all(terms)
            found.append(shelf.labels[rows[shelf.live[rows]]])
        return np.sort(np.concatenate(found))

    @property
    def _shelves(self) -> list[Shelf]:
        def shelf(part: Part) -> Shelf:
            read = partial(postings_of, self.snapshot, part.positions, part.live)
            postings = part.contents.postings or part.read.get("postings", revision.number, read)
            return Shelf(postings, part.positions, part.live)

        revision = self.revision
        return revision.own.get("shelves", revision.number, lambda: [*map(shelf, revision.parts)])

    def matching(self, where: Filter | None, deleting: bool = False) -> PassingRows:
        parts = self.revision.parts

        def find() -> tuple[PassingRows, Outcome]:
            if where is None or not parts:
                return PassingRows(parts, None), Outcome()
            outcome = evaluate(where, [_Table(part, self.snapshot) for part in parts])
            return PassingRows(parts, outcome.rows), outcome

        # repr() keeps true apart from 1.
        passing, outcome = self.revision.filtered.get(repr(where), self.revision.number, find)
        if deleting and outcome.hazard:
            raise FilterError(outcome.hazard)
        for key in outcome.unknown_keys[:1]:
            keys = ", ".join(map(excerpt, self._metadata_keys()[:30])) or "none"
            log.warning("No document has the key %s; the keys are: %s.", excerpt(key), keys)
        for notice in list(dict.fromkeys(outcome.notices))[:3]:
            log.warning("%s", notice)
        return passing

    def facets(self, where: Filter | None, top: int) -> list[Facet]:
        from vecsearch.filters.facets import facets_of

        def count() -> list[Facet]:
            with threads.collector_paused():
                return facets_of(self.snapshot.metadata_at(self.matching(where).positions), top)

        return self.revision.own.get(("facets", repr(where), top), self.revision.number, count)

    def _metadata_keys(self) -> list[str]:
        def read() -> list[str]:
            blocks = self.snapshot.metadata_at(self.matching(None).positions)
            return sorted({key for block in blocks for key in set().union(*block)})

        return self.revision.own.get("metadata keys", self.revision.number, read)


@dataclass(frozen=True)
class _Table:
    """A part as filters see it."""

    part: Part
    snapshot: Snapshot

    @property
    def live(self) -> Mask:
        return self.part.live

    def column(self, key: str) -> Column:
        return self.part.read.get(("column", key), self._revision, lambda: self._read(key))

    def id_at(self, row: int) -> str:
        return self.snapshot.rows_at(self.part.positions[row : row + 1])[0].id

    @property
    def _revision(self) -> int:
        return self.snapshot.state.revision

    def _read(self, key: str) -> Column:
        """From one standing row of each group that has the same value, or else from them all."""
        rows, places = np.flatnonzero(self.live), np.zeros(len(self.live), np.int32)
        if (groups := self.part.contents.groups.get(name_of(key))) is not None:
            one_of = np.full(int(groups.max()) + 1, -1)
            one_of[groups[rows[::-1]]] = rows[::-1]  # the first, since they lie closest together
            rows = np.sort(one_of[one_of >= 0])
        values = [MISSING]
        with threads.collector_paused():
            for block in self.snapshot.metadata_at(self.part.positions[rows]):
                values += values_of(block, key)
        places[rows] = np.arange(1, len(values))
        return Column(values, places if groups is None else places[one_of].take(groups) * self.live)
