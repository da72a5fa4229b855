"""Each keyword's documents in one revision."""

import math
from collections import defaultdict

import numpy as np

from vecsearch.index.revision import Revision
from vecsearch.runtime.arrays import locate
from vecsearch.search.terms import Lengths, Term
from vecsearch.store import keywords
from vecsearch.store.snapshot import Snapshot


class Postings:
    """Postings read at any revision since the segments changed, corrected for later writes."""

    def __init__(self, snapshot: Snapshot, revision: Revision) -> None:
        self._snapshot = snapshot
        self._revision = revision

    def term(self, term: bytes) -> Term:
        return self._revision.own.get(
            ("term", term), self._revision.number, lambda: self._read(term)
        )

    def _read(self, term: bytes) -> Term:
        revision, snapshot = self._revision, self._snapshot
        positions, counts = revision.lasting.get(
            ("postings", term), revision.number, lambda: keywords.postings(snapshot, term)
        )
        if len(revision.changed):
            places, found = locate(positions, revision.changed)
            positions, counts = (np.delete(a, places[found]) for a in (positions, counts))
            if loose := self._loose().get(term):
                places = positions.searchsorted(list(loose))
                positions = np.insert(positions, places, list(loose))
                counts = np.insert(counts, places, list(loose.values()))
        documents, having = snapshot.state.documents, len(positions)
        # Lucene's form, which unlike FTS5's stays positive for a word that half the rows have.
        rarity = math.log1p((documents - having + 0.5) / (having + 0.5))
        lengths = revision.own.get("lengths", revision.number, self._lengths)
        return Term(positions, counts, rarity, lengths)

    def _loose(self) -> dict[bytes, dict[int, int]]:
        def read() -> dict[bytes, dict[int, int]]:
            rows = self._revision.loose
            counts: dict[bytes, dict[int, int]] = defaultdict(dict)
            for term, text, count in keywords.terms_of([row.ranked_text for row in rows]):
                counts[term][rows[text].position] = count
            return counts

        return self._revision.own.get("loose terms", self._revision.number, read)

    def _lengths(self) -> Lengths:
        revision = self._revision
        stored = revision.lasting.get(
            "lengths", revision.number, lambda: keywords.lengths(self._snapshot)
        )
        lengths = np.zeros(max(len(stored), 1 + revision.changed.max(initial=0)), np.float32)
        lengths[: len(stored)] = stored
        lengths[revision.changed] = 0
        for counts in self._loose().values():
            for position, count in counts.items():
                lengths[position] += count
        total = float(lengths.sum(dtype=np.float64))
        return Lengths(lengths, max(total, 1) / max(self._snapshot.state.documents, 1))
