"""The endpoints."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import Annotated, Any

import msgspec
from fastapi import FastAPI, HTTPException, Query
from fastapi.responses import Response
from starlette.concurrency import run_in_threadpool

from vecsearch.documents import Document
from vecsearch.errors import LimitError, UsageError
from vecsearch.filters.parsing import from_expressions
from vecsearch.index import Index
from vecsearch.results import Hit, WriteReport
from vecsearch.runtime.feedback import collecting_notices
from vecsearch.server import answers, schemas
from vecsearch.server.batching import Batcher

_SEARCH_OPTIONS = set(schemas.Options.model_fields)


def reply(content: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def add_searching(app: FastAPI, index: Index, reranker: Any) -> None:
    batcher = Batcher(index)

    def options_of(request: schemas.Options, where: Any) -> dict[str, Any]:
        return request.model_dump(include=_SEARCH_OPTIONS) | {
            "where": where,
            "rerank": _reranker_for(request, reranker),
        }

    def search_alone(
        request: schemas.Search, options: dict[str, Any]
    ) -> tuple[list[Hit], list[str]]:
        with collecting_notices() as notices:
            if request.like is not None:
                return index.search_like(request.like, **options), notices
            return index.search(request.q or "", **options), notices

    @app.get("/search", response_model=answers.Hits)
    async def search(request: Annotated[schemas.Search, Query()]) -> Response:
        """The documents most like a text, or like a stored document."""
        if (request.q is None) == (request.like is None):
            raise UsageError("Give either q or like.")
        options = options_of(request, from_expressions(request.where))
        hits = [] if request.q is None else await batcher.search(request.q, options)
        notices: list[str] = []
        if not hits:  # alone, to learn the reason
            hits, notices = await run_in_threadpool(search_alone, request, options)
        shown = [hit.as_dict() for hit in hits]
        return reply({"hits": shown, "notices": notices} if notices else {"hits": shown})

    @app.post("/search", response_model=answers.Results)
    def search_many(request: schemas.BatchSearch) -> Response:
        """Many searches at once."""
        is_slow = request.explain or request.rerank or request.collapse or request.highlight
        most = schemas.MOST_EXPLAINED_OR_RERANKED if is_slow else schemas.MOST_HITS_IN_ALL
        if len(request.queries or request.vectors or ()) * (request.k + request.offset) > most:
            raise LimitError(f"This request can have {most:,} hits at most; lower k, or split it.")
        with collecting_notices() as notices:
            found = index.search_many(
                request.queries, vectors=request.vectors, **options_of(request, request.where)
            )
        results = [{"hits": [hit.as_dict() for hit in hits]} for hits in found]
        return reply({"results": results} | ({"notices": notices} if notices else {}))

    @app.post("/duplicates", response_model=answers.Duplicates)
    def find_duplicates(request: schemas.Check) -> Response:
        """Which of these documents duplicate a stored one. Nothing is written."""
        found = index.find_duplicates(_documents(request), **_judging(request, reranker))
        return reply({"duplicates": found})


def _reranker_for(request: schemas.Judging, reranker: Any) -> Any:
    if request.rerank and not reranker:
        raise UsageError("This server doesn't rerank; it must be started with rerank.")
    return request.rerank and reranker


def _judging(request: schemas.Check, reranker: Any) -> dict[str, Any]:
    return request.model_dump(exclude={"documents"}) | {"rerank": _reranker_for(request, reranker)}


def _documents(request: schemas.Documents) -> list[Any]:
    return [
        item
        if isinstance(item, str)
        else Document(
            item.text, None if item.id is None else str(item.id), item.metadata or {}, item.vector
        )
        for item in request.documents
    ]


def add_documents(app: FastAPI, index: Index, writable: bool, reranker: Any) -> None:
    # Writers take turns anyway; on a thread of their own, they don't use up the readers'.
    writer = ThreadPoolExecutor(1, "vecsearch-writer")

    async def write(change: Callable[[], Any]) -> Any:
        if not writable:
            raise HTTPException(
                403, "This server is read-only; it must be started as writable, with a token."
            )
        return await asyncio.wrap_future(writer.submit(change))

    def written(report: WriteReport) -> Response:
        return reply(
            asdict(report) | {"numbered": list(map(str, report.numbered[: schemas.MOST_DOCUMENTS]))}
        )

    @app.get("/documents", response_model=answers.Documents)
    def list_documents(request: Annotated[schemas.Paged, Query()]) -> Response:
        """The documents that pass a filter, in the order in which they came."""
        where = from_expressions(request.where)
        with collecting_notices() as notices:
            found = index.documents(where=where, offset=request.offset, limit=request.limit)
            answer = {"documents": [d.as_dict() for d in found], "total": index.count(where=where)}
        return reply(answer | {"notices": list(dict.fromkeys(notices))})

    @app.get("/facets", response_model=answers.Facets)
    def facets(request: Annotated[schemas.Faceted, Query()]) -> Response:
        """The keys to filter by, with their commonest values and how many documents have each."""
        with collecting_notices():
            found = index.facets(where=from_expressions(request.where), top=request.top)
        return reply({"facets": found})

    @app.get("/documents/{id:path}", response_model=answers.Document)
    def get_document(id: str) -> Response:
        """One document."""
        return reply(index.get_many([id])[0].as_dict())

    @app.post("/documents", response_model=answers.Written)
    async def add(request: schemas.Add) -> Response:
        """Add documents, all or none. An id that holds other content is a conflict."""
        options = _judging(request, reranker)
        return written(await write(lambda: index.add(_documents(request), **options)))

    @app.put("/documents", response_model=answers.Written)
    async def update(request: schemas.Update) -> Response:
        """Insert or change documents by id."""
        return written(
            await write(lambda: index.update(_documents(request), replace=request.replace))
        )

    @app.delete("/documents/{id:path}", response_model=answers.Deleted)
    async def delete_one(id: str) -> Response:
        """Delete one document."""
        return reply({"deleted": await write(lambda: index.delete([id]))})

    @app.post("/delete", response_model=answers.Deleted)
    async def delete(request: schemas.Delete) -> Response:
        """Delete documents by id or by filter."""
        return reply(
            {"deleted": await write(lambda: index.delete(request.ids, where=request.where))}
        )


def add_overview(app: FastAPI, index: Index, writable: bool, can_rerank: bool) -> None:
    @app.get("/health", response_model=answers.Health)
    def health() -> Response:
        """Whether the index can be read."""
        len(index)
        return reply({"status": "ok"})

    @app.get("/info", response_model=answers.Info)
    def info() -> Response:
        """The index's size and model, and what this server allows."""
        facts = {key: value for key, value in index.info().items() if key != "path"}
        return reply(facts | {"writable": writable, "rerank": can_rerank})
