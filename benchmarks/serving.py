"""Sixteen clients over loopback. They run on the same cores as the server."""

import asyncio
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path
from typing import Any
from urllib.parse import quote

from benchmarks import building, peers
from benchmarks.harness import Bench, bound, isolated, ratio
from benchmarks.querying import ours_on

_CLIENTS = 16
TOKEN = os.urandom(8).hex()


def run(bench: Bench) -> None:
    searches = [_request("GET", f"/search?k=10&q={quote(query)}") for query in bench.queries]
    in_process = isolated(ours_on, bench.index(), bench.queries)["one"]
    with served(shutil.copytree(bench.index(), bench.fresh("served"))) as port:
        each, _ = asyncio.run(_load(port, searches, 10))
        ratio(
            f"A query on {bench.size:,}, as 1 / throughput",
            each,
            "in process",
            in_process,
            "ms",
            0.33,
        )
        bodies = [
            {"documents": [{"id": str(n + 1), "text": query}]}
            for n, query in enumerate(bench.queries)
        ]
        writes = [
            request
            for n, body in enumerate(bodies)
            for request in (
                _request("PUT", "/documents", body),
                _request("POST", "/documents", {"documents": ["new"]}),
                _request("DELETE", f"/documents/{9000 + n}"),
            )
        ]
        each, errors = asyncio.run(_load(port, searches, 60, writes))
        bound("The same for a minute, with a client writing", each, "ms")
        bound("Errors in that minute", errors, most=0)
    with served(bench.index(bench.smaller)) as port:
        ours, _ = asyncio.run(_load(port, searches, 10))
    ratio(
        f"A query on {bench.smaller:,}",
        ours,
        "Chroma's server, given vectors",
        _chroma(bench),
        "ms",
        2,
    )


def _chroma(bench: Bench) -> float:
    folder = building.chroma(bench)
    collection, vectors = isolated(_chroma_inputs, folder, peers.model_folder(bench), bench.queries)
    path = (
        f"/api/v2/tenants/default_tenant/databases/default_database/collections/{collection}/query"
    )
    options = {"n_results": 10, "include": ["documents", "metadatas", "distances"]}
    requests = [_request("POST", path, {"query_embeddings": [v], **options}) for v in vectors]
    program = Path(sys.executable).with_name("chroma")
    with _server(program, "run", "--path", folder, "--host", "127.0.0.1") as port:
        each, errors = asyncio.run(_load(port, requests, 10))
    if errors:
        raise SystemExit("Chroma refused requests")
    return each


def _chroma_inputs(folder: Path, model: Path, queries: list[str]) -> tuple[str, list[Any]]:
    vectors = peers.model2vec(model).encode(queries).astype(float).round(6)
    return str(peers.chroma_collection(folder).id), vectors.tolist()


def served(index: Path) -> Any:
    return _server(sys.executable, "-m", "vecsearch", "serve", index, "--write", "--token", TOKEN)


@contextmanager
def _server(*arguments: Any) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*map(str, arguments), "--port", str(port)], **quiet) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield port
        finally:
            process.terminate()


def _request(method: str, target: str, body: Any = None) -> bytes:
    content = b"" if body is None else json.dumps(body).encode()
    head = (
        f"{method} {target} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {TOKEN}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
    )
    return head.encode() + content


async def _load(
    port: int, reads: list[bytes], seconds: float, writes: list[bytes] | None = None
) -> tuple[float, int]:
    """Milliseconds a read, and the number of errors. Bare sockets keep the client cheap."""
    start = time.monotonic() + 2  # after a warm-up
    done = errors = 0

    async def client(requests: Iterator[bytes], counts: bool) -> None:
        nonlocal done, errors
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while time.monotonic() < start + seconds:
            writer.write(next(requests))
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
            errors += not head.startswith(b"HTTP/1.1 200")
            done += counts and time.monotonic() > start
        writer.close()

    shared = cycle(reads)
    await asyncio.gather(
        *(client(shared, True) for _ in range(_CLIENTS)),
        *([client(cycle(writes), False)] if writes else []),
    )
    return 1000 * seconds / done, errors
