"""Folding the hits that duplicate each other, and counting them."""

from copy import copy
from dataclasses import replace

from vecsearch.duplicates.collapsing import Collapser
from vecsearch.duplicates.judge import Judge
from vecsearch.duplicates.options import DedupeOptions
from vecsearch.results import Hit
from vecsearch.search.reader import Reader
from vecsearch.search.request import SearchRequest
from vecsearch.search.retrieval import Retrieval, ranked_text

_FIRST_NEIGHBOURS, _DEEPER = 20, 25
_WRAPPING_EFFECT = 0.1  # on the cosine of two copies, as they are stored


class Folding:
    def __init__(self, reader: Reader, request: SearchRequest, options: DedupeOptions) -> None:
        self._reader, self._request = reader, request
        self._collapser = Collapser(Judge(reader.encoder, options))

    def folded(self, hits: list[Hit]) -> list[Hit]:
        vectors = self._reader.stored_vectors_of([hit.id for hit in hits])
        groups = self._collapser.groups([hit.text for hit in hits], vectors)
        return [replace(hits[first], duplicates=len(others)) for first, others in groups.items()]

    def count(self, hits: list[Hit]) -> None:
        """Among each hit's own neighbours, so that no count depends on how far a search went."""
        reader, around = self._reader, copy(self._request)
        floor = self._collapser.judge.threshold - _WRAPPING_EFFECT
        around.mode, around.min_score = "vector", floor
        retrieval, depth = Retrieval(reader, around), _FIRST_NEIGHBOURS
        while hits:
            texts, crowded = list(map(ranked_text, hits)), []
            stored = reader.stored_vectors_of([hit.id for hit in hits])
            vectors = reader.encoder.encode(texts) if stored is None else stored
            for hit, near in zip(hits, retrieval.best(texts, vectors, depth), strict=True):
                skipped = hit.id, around.without
                group = [hit, *(o for o in near if o.id not in skipped and o.score >= floor)]
                known = reader.stored_vectors_of([member.id for member in group])
                count = self._collapser.count([member.text for member in group], known)
                hit.duplicates = max(hit.duplicates or 0, count)
                crowded += [hit] * (len(near) == depth and 2 * count > depth)
            hits, depth = crowded, depth * _DEEPER
