"""The ASGI app."""

from __future__ import annotations

import mimetypes
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles

from vecsearch import __version__, errors
from vecsearch.index import Index
from vecsearch.models.reranker import Reranker, RerankerLike
from vecsearch.runtime.feedback import printable
from vecsearch.runtime.safe_files import StrPath
from vecsearch.server import answers, routes
from vecsearch.server.guard import Guard
from vecsearch.server.topics import add_topics

_PAGE = Path(__file__).with_name("page")
_SHORTEST_TOKEN = 8
_ABOUT_THE_TOKEN = {
    True: "Send the server's token with every request for data: Authorization: Bearer TOKEN",
    False: "This server has no token, and is read-only. One that has needs it with every request "
    "for data: Authorization: Bearer TOKEN",
}
_STATUSES = {
    errors.DocumentNotFoundError: 404,
    errors.ConflictError: 409,
    errors.LimitError: 413,
    errors.StorageError: 503,  # the machine's fault, not the request's
    errors.VecsearchError: 400,
}


def create_app(
    index: Index | StrPath,
    *,
    writable: bool = False,
    token: str | None = None,
    allowed_hosts: Sequence[str] = (),
    rerank: RerankerLike = False,
) -> FastAPI:
    """An app to run, or to mount in your own.

    Args:
        writable: Allow add, update and delete. It needs a token.
        token: Required, as a bearer token, of every request for data.
        allowed_hosts: Host names to answer to besides loopback's; "*" for any.
        rerank: Let requests ask for reranking, by this model (True for the default).
    """
    if writable and not token:
        raise errors.UsageError("Writing needs a token: use `token=`, or set VECSEARCH_TOKEN.")
    if token and not (len(token) >= _SHORTEST_TOKEN and token.isascii() and " " not in token):
        raise errors.UsageError(
            f"A token needs {_SHORTEST_TOKEN} or more ASCII characters, and no space."
        )
    served = index if isinstance(index, Index) else Index.open(index)
    if rerank:
        rerank = Reranker.load(rerank)

    # FastAPI's own docs pages load scripts from other hosts.
    app = FastAPI(
        title="vecsearch",
        version=__version__,
        description=_ABOUT_THE_TOKEN[bool(token)],
        responses={"4XX": {"model": answers.Refusal, "description": "The cause, in a sentence."}},
        docs_url=None,
        redoc_url=None,
    )
    routes.add_searching(app, served, rerank)
    routes.add_documents(app, served, writable, rerank)
    routes.add_overview(app, served, writable, bool(rerank))
    add_topics(app, served)
    app.openapi = partial(_with_token, app.openapi, bool(token))  # type: ignore[method-assign]
    app.get("/", include_in_schema=False)(lambda: FileResponse(_PAGE / "index.html"))
    app.get("/docs", include_in_schema=False)(lambda: FileResponse(_PAGE / "docs.html"))
    # Windows' registry may call scripts text/plain, which a browser then refuses to run.
    for suffix, kind in ((".js", "javascript"), (".css", "css"), (".html", "html")):
        mimetypes.add_type(f"text/{kind}", suffix)
    app.mount("/page", StaticFiles(directory=_PAGE))
    hosts = [allowed_hosts] if isinstance(allowed_hosts, str) else allowed_hosts
    app.add_middleware(Guard, token=token, allowed_hosts=hosts)

    @app.exception_handler(errors.VecsearchError)
    def refuse(request: Request, error: errors.VecsearchError) -> Response:
        status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
        return _refusal(status, str(error).replace(str(served.path), served.path.name))

    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> Response:
        # Not the default, which echoes the input and fails on what JSON can't hold.
        faults = [
            f"{'.'.join(map(str, e['loc'][1:] or e['loc']))[:80]}: {e['msg']}"
            for e in error.errors()[:3]
        ]
        return _refusal(422, "; ".join(faults))

    return app


def _with_token(describe: Callable[[], dict[str, Any]], is_needed: bool) -> dict[str, Any]:
    """The guard checks it ahead of FastAPI, which therefore doesn't know of it."""
    api = describe()
    api["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    api["security"] = [{"token": []}] if is_needed else [{}, {"token": []}]
    api["paths"]["/health"]["get"]["security"] = []
    return api


def _refusal(status: int, detail: str) -> Response:
    return routes.reply({"detail": printable(detail)}, status)
