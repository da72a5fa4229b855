"""Running the app under uvicorn."""

from __future__ import annotations

import asyncio
import gc
import logging
import socket
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

from vecsearch.errors import UsageError, VecsearchError
from vecsearch.index import Index
from vecsearch.models.reranker import RerankerLike
from vecsearch.runtime import jit
from vecsearch.runtime.extras import require
from vecsearch.runtime.feedback import log
from vecsearch.server.app import create_app
from vecsearch.server.guard import ANY_HOST

_WORTH_COMPILING = 20_000  # documents
_SHUTDOWN_SECONDS = 5  # for requests under way


def serve(
    index: Index,
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    writable: bool = False,
    token: str | None = None,
    allowed_hosts: Sequence[str] = (),
    rerank: RerankerLike = False,
) -> None:
    """Serve until interrupted. The other arguments are `create_app`'s."""
    uvicorn = require("uvicorn", "serve", "Serving")
    require("httptools", "serve", "Serving")
    is_local = _is_loopback(host)
    if not is_local and not token:
        raise UsageError(
            f"Listening on {host or 'every address'} needs a token: "
            "use `token=`, or set VECSEARCH_TOKEN."
        )
    # Elsewhere the machine's names aren't known, and it is the token that keeps strangers out.
    hosts = [host, *allowed_hosts] if is_local or allowed_hosts else [ANY_HOST]
    app = create_app(index, writable=writable, token=token, allowed_hosts=hosts, rerank=rerank)
    if len(index) > _WORTH_COMPILING:
        jit.expect_long_run()
    index.info()  # opens the vectors
    index.encoder.encode(["warm up"])
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise VecsearchError(
            f"Can't listen on {host}:{port} ({error.strerror}); try another `port=`."
        ) from error
    with listener, suppress(KeyboardInterrupt):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"[{host}]" if ":" in host else host
        log.info(
            "Serving %s at http://%s:%d/ (Ctrl-C stops it)",
            index.path.name,
            address,
            listener.getsockname()[1],
        )
        gc.freeze()  # full collections of the loaded libraries would stall requests
        _run(uvicorn, app, listener)


def _run(uvicorn: Any, app: Any, listener: socket.socket) -> None:
    from vecsearch.server.connections import TimedProtocol, connection_limit

    class Server(uvicorn.Server):
        async def startup(self, sockets: Any = None) -> None:
            await super().startup(sockets)
            listener.listen(socket.SOMAXCONN)  # a burst of clients waits in the kernel

    config = uvicorn.Config(
        app,
        http=TimedProtocol,
        ws="none",
        # asyncio accepts this many at a time, some rounds before they can be counted.
        backlog=max(1, connection_limit() // 8),
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        log_level="warning",
        access_log=False,
        server_header=False,
    )
    logging.getLogger("uvicorn.error").addFilter(_Repeats())
    Server(config).run([listener])


class _Repeats(logging.Filter):
    """A client can cause the same warning without end, so each is shown once a minute."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: dict[object, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError):
            return False  # a request cut off at shutdown, which has a line of its own
        place = record.pathname, record.lineno, record.exc_info and record.exc_info[0]
        if record.created < self._shown.get(place, 0) + 60:
            return False
        self._shown[place] = record.created
        return True


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
