"""The endpoints for clusters. They share a few results, since each takes seconds to make."""

import threading
from dataclasses import asdict
from functools import cached_property, lru_cache
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Query
from fastapi.responses import Response

from vecsearch.filters.parsing import from_expressions
from vecsearch.index import Index
from vecsearch.server import answers, schemas
from vecsearch.server.routes import reply

_MOST_CLUSTERED = 1_000_000  # documents; their texts are held in memory
_MAPPED = 1_500


class _Topics:
    def __init__(self, index: Index, k: int | None, filters: tuple[str, ...]) -> None:
        from vecsearch.analysis.clusters import cluster

        where = from_expressions(filters)
        self._index, self.documents = index, index.count(where=where)
        self.result = cluster(index.documents(where=where, sample=_MOST_CLUSTERED), k)

    def members(self, number: int, offset: int, limit: int) -> list[dict[str, Any]]:
        rows = list(self.result.rows(self.result.members(number)[offset:][:limit]))
        stored = self._index.get_many([str(row["id"]) for row in rows], missing_ok=True)
        metadata = {document.id: document.metadata for document in stored}
        return [row | {"metadata": metadata.get(str(row["id"]), {})} for row in rows]

    @cached_property
    def points(self) -> list[dict[str, Any]]:
        rows, points = self.result.map(_MAPPED)
        return [
            {"x": x, "y": y, "cluster": row["cluster"], "text": str(row["text"])[:200]}
            for row, (x, y) in zip(self.result.rows(rows), points.round(3).tolist(), strict=True)
        ]


def add_topics(app: FastAPI, index: Index) -> None:
    lock = threading.Lock()

    @lru_cache(maxsize=3)
    def made(revision: int, k: int | None, filters: tuple[str, ...]) -> _Topics:
        return _Topics(index, k, filters)

    def topics_of(request: schemas.Clustered) -> _Topics:
        with lock:
            return made(index.revision, request.k, tuple(request.where))

    @app.get("/clusters", response_model=answers.Clusters)
    def clusters(request: Annotated[schemas.ClusterList, Query()]) -> Response:
        """The topics of the documents that pass a filter, each with its most typical ones."""
        topics = topics_of(request)
        clustered = len(topics.result.texts)
        is_sample = clustered == _MOST_CLUSTERED < topics.documents
        scale = topics.documents / clustered if is_sample else 1
        found = [
            asdict(cluster)
            | {"size": round(cluster.size * scale)}
            | {"members": topics.members(cluster.number, 0, request.members)}
            for cluster in topics.result.clusters
        ]
        sampled = clustered if is_sample else None
        return reply({"documents": topics.documents, "sampled": sampled, "clusters": found})

    @app.get("/clusters/map", response_model=answers.Map)
    def cluster_map(request: Annotated[schemas.Clustered, Query()]) -> Response:
        """A point in the plane for each of a sample of the documents. It needs the plot extra."""
        return reply({"points": topics_of(request).points})

    @app.get("/clusters/{number}", response_model=answers.Members)
    def members(number: int, request: Annotated[schemas.ClusterPage, Query()]) -> Response:
        """One cluster's documents, the most typical first."""
        topics = topics_of(request)
        if not 0 <= number < len(topics.result.clusters):
            raise HTTPException(404, f"There is no cluster {number}.")
        found = topics.members(number, request.offset, request.limit)
        return reply({"members": found, "total": topics.result.clusters[number].size})
