"""The best documents for each query in each mode, with their exact cosines."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from vecsearch.citations import context_of
from vecsearch.neighbors.top_k import shortlist
from vecsearch.results import Hit
from vecsearch.runtime import threads
from vecsearch.runtime.arrays import (
    Array,
    Floats,
    Ints,
    nonzero_rows,
    paired_scores,
    rank_in_group,
    slices,
)
from vecsearch.search.reader import Reader
from vecsearch.search.request import SearchRequest
from vecsearch.store.snapshot import Row

_HITS_AT_ONCE = 1280  # queries go to FAISS in groups, which share each pass over the codes
_FUSED_DEPTH = 10  # at least this many come from each ranking
KEYWORD_SHARE = 0.4


class Retrieval:
    def __init__(self, reader: Reader, request: SearchRequest) -> None:
        self._reader = reader
        self._matches = reader.matching(request.where)
        self._request = request
        self._has_floor = (request.min_score or 0) > 0  # which a zero vector can't reach

    def best(self, texts: Sequence[str], queries: Floats, depth: int) -> Iterator[list[Hit]]:
        """For each query, its first `depth` hits in order."""
        mode = self._request.mode
        pool = max(depth, _FUSED_DEPTH) if mode == "hybrid" else depth
        groups = list(slices(len(texts), max(8, _HITS_AT_ONCE // pool)))

        def nearest(group: slice) -> tuple[Ints, Ints]:
            return self._nearest(queries[group], pool)

        if mode == "vector":
            found = threads.stream(nearest, groups) if len(groups) > 1 else map(nearest, groups)
            for group, (which, positions) in zip(groups, found, strict=True):
                yield from self._by_cosine(queries[group], which, positions, depth)
            return
        for group in groups:
            needs_vectors = mode == "hybrid" or self._has_floor
            scan = threads.submit(nearest, group) if needs_vectors else None  # runs meanwhile
            keywords = list(map(self._reader.keywords, texts[group]))
            tops = [query.top(pool, self._matches.masks) for query in keywords]
            which, positions = scan.result() if scan else (np.empty(0, np.int64),) * 2
            for i, (top, query) in enumerate(zip(tops, queries[group], strict=True)):
                near = positions[which == i].tolist()
                known = dict(zip(top[0].tolist(), top[1].tolist(), strict=True))
                if self._has_floor and len(near) < pool:
                    # Only `near` can reach min_score; the best sets the scale.
                    known = dict(islice(known.items(), 1))
                elif mode == "keyword":
                    near = []
                if others := list(set(near).difference(known)):
                    known.update(zip(others, keywords[i].scores(np.array(others)), strict=True))
                yield self._with_keywords(query, known, depth)

    def _nearest(self, queries: Floats, depth: int) -> tuple[Ints, Ints]:
        request, scopes = self._request, self._matches.scopes
        usable = nonzero_rows(queries).nonzero()[0]
        floor = -2 if request.min_score is None else request.min_score
        which, positions = shortlist(scopes, queries[usable], depth, request.exact, floor)
        return usable[which], positions

    def _by_cosine(
        self, queries: Floats, which: Ints, positions: Ints, depth: int
    ) -> list[list[Hit]]:
        distinct = np.array(sorted(set(positions.tolist())), np.int64)
        rows = self._reader.rows_at(distinct)
        places = distinct.searchsorted(positions)
        vectors = self._reader.vectors_of(rows)
        scores = paired_scores(queries[which], vectors[places])
        order = np.lexsort((positions, -scores, which))
        order = order[rank_in_group(which[order]) < depth]
        chosen = [rows[place] for place in places[order].tolist()]
        results: list[list[Hit]] = [[] for _ in range(len(queries))]
        for query, hit in zip(
            which[order].tolist(), self._hits(chosen, scores[order]), strict=True
        ):
            results[query].append(hit)
        return results

    def _with_keywords(self, query: Floats, matched: dict[int, float], depth: int) -> list[Hit]:
        """`matched` has the keyword score at each position."""
        fused = self._request.mode == "hybrid"
        positions = np.array(sorted(matched), np.int64)
        if not len(positions):
            return []
        rows = self._reader.rows_at(positions)
        vectors = self._reader.vectors_of(rows)
        cosines = paired_scores(np.broadcast_to(query, vectors.shape), vectors)
        ranking = keyword_scores = np.array([matched[p] for p in positions.tolist()])
        if fused:
            ranking = fuse(cosines, keyword_scores)
        order = np.argsort(-ranking, kind="stable")
        order = order[: depth if fused else min(depth, np.count_nonzero(keyword_scores))]
        hits = self._hits([rows[place] for place in order.tolist()], cosines[order])
        for hit, place in zip(hits, order.tolist(), strict=True):
            hit.keyword_score = float(keyword_scores[place])
            hit.hybrid_score = float(ranking[place]) if fused else None
        return hits

    def _hits(self, rows: list[Row], scores: Array) -> list[Hit]:
        metadata = self._reader.metadata_of(rows)
        columns = zip(rows, scores.tolist(), metadata, strict=True)
        return [Hit(row.id, score, row.text, values) for row, score, values in columns]


def ranked_text(hit: Hit) -> str:
    return context_of(hit.metadata) + hit.text


def fuse(similarities: Array, keyword_scores: Array) -> Array:
    """A weighted mean, with BM25 as a share of the query's best.

    Nothing else enters, so a document's score doesn't depend on how many others were fetched.
    """
    relative = keyword_scores / (keyword_scores.max() or 1)
    return ((1 - KEYWORD_SHARE) * similarities + KEYWORD_SHARE * relative).round(6)
