"""Running the app under uvicorn."""

import gc
import socket
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

from vecsearch.errors import UsageError, VecsearchError
from vecsearch.index import Index
from vecsearch.runtime import jit
from vecsearch.runtime.extras import require
from vecsearch.runtime.feedback import log
from vecsearch.server.app import create_app
from vecsearch.server.guard import ANY_HOST

_WORTH_COMPILING = 20_000  # documents


def serve(
    index: Index,
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    token: str | None = None,
    allowed_hosts: Sequence[str] = (),
    **settings: Any,
) -> None:
    """Serve until interrupted. The other arguments are `create_app`'s."""
    uvicorn = require("uvicorn", "serve", "Serving")
    is_local = _is_loopback(host)
    if not is_local and not token:
        raise UsageError(
            f"Listening on {host or 'every address'} needs a token: "
            "use --token, or set VECSEARCH_TOKEN."
        )
    # Elsewhere the machine's names aren't known, and it is the token that keeps strangers out.
    hosts = [host, *allowed_hosts] if is_local or allowed_hosts else [ANY_HOST]
    app = create_app(index, token=token, allowed_hosts=hosts, **settings)
    if len(index) > _WORTH_COMPILING:
        jit.always_compile()  # now, and not in the middle of someone's query
    index.info()  # opens the vectors
    index.encoder.encode(["warm up"])
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise VecsearchError(
            f"Can't listen on {host}:{port} ({error.strerror}); try another --port."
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
        config = uvicorn.Config(app, log_level="warning", access_log=False, server_header=False)
        uvicorn.Server(config).run([listener])


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
