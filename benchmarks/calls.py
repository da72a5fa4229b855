"""Each call of an open index through Python and HTTP, at two sizes. It shows where to look."""

import json
import shutil
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import numpy as np

from benchmarks import building, serving
from benchmarks.harness import Bench, isolated, ratio, timed

_TIMES = 30
_Timings = dict[str, list[float]]


def run(bench: Bench) -> None:
    for interface, measure in (("Python", _in_python), ("HTTP", _over_http)):
        small, large = (
            isolated(measure, _copy_of_index(replace(bench, size=size)), bench.queries)
            for size in (bench.size // 10, bench.size)
        )
        for name in large:
            for label, figure in (("median", np.median), ("slowest", max)):
                ours, tenth = (1000 * figure(times[name]) for times in (large, small))
                ratio(f"{interface}, {name}, {label}", ours, "on a tenth", tenth, "ms")


def _copy_of_index(bench: Bench) -> Path:
    return shutil.copytree(building.table_index(bench), bench.fresh("called"))


def _timings(calls: dict[str, Callable[[int, str], Any]], queries: list[str]) -> _Timings:
    """A call gets a number and a query that none has had before."""
    fresh = enumerate(queries)
    return {
        name: [timed(lambda call=call: call(*next(fresh))) for _ in range(_TIMES)]
        for name, call in calls.items()
    }


def _in_python(path: Path, queries: list[str]) -> _Timings:
    from vecsearch import Document, Index

    index = Index.open(path)
    calls = {
        "search": lambda n, q: index.search(q),
        "hybrid": lambda n, q: index.search(q, mode="hybrid"),
        "filtered": lambda n, q: index.search(q, where={"likes": {"$lt": n}}),
        "explained": lambda n, q: index.search(q, explain=True, highlight=True),
        "collapsed": lambda n, q: index.search(q, collapse=True),
        "like": lambda n, q: index.search_like(f"d{n}"),
        "100 searches": lambda n, q: index.search_many(queries[10 * n : 10 * n + 100]),
        "duplicates": lambda n, q: index.find_duplicates([q]),
        "get": lambda n, q: index.get(f"d{n}"),
        "list": lambda n, q: list(index.documents(where={"likes": n}, limit=20)),
        "facets": lambda n, q: index.facets(where={"likes": n}),
        "info": lambda n, q: index.info(),
        "add": lambda n, q: index.add([q], skip_duplicates=True),
        "update": lambda n, q: index.update([Document(q, f"d{n}")]),
        "delete by filter": lambda n, q: index.delete(where={"bucket": n}),
    }
    return _timings(calls, queries)


def _over_http(path: Path, queries: list[str]) -> _Timings:
    headers = {"Authorization": f"Bearer {serving.TOKEN}", "Content-Type": "application/json"}
    with serving.served(path) as port, closing(HTTPConnection("127.0.0.1", port)) as connection:

        def send(method: str, target: str, **body: Any) -> None:
            connection.request(method, target, json.dumps(body).encode() if body else None, headers)
            response = connection.getresponse()
            if (answer := response.read()) and response.status != 200:
                raise SystemExit(f"{target}: {answer!r}")

        def get(target: str, **parameters: Any) -> None:
            send("GET", f"{target}?{urlencode(parameters)}")

        calls = {
            "search": lambda n, q: get("/search", q=q),
            "hybrid": lambda n, q: get("/search", q=q, mode="hybrid"),
            "filtered": lambda n, q: get("/search", q=q, where=f"likes<{n}"),
            "explained": lambda n, q: get("/search", q=q, explain=True, highlight=True),
            "collapsed": lambda n, q: get("/search", q=q, collapse=True),
            "like": lambda n, q: get("/search", like=f"d{n}"),
            "100 searches": lambda n, q: send("POST", "/search", queries=queries[10 * n :][:100]),
            "duplicates": lambda n, q: send("POST", "/duplicates", documents=[q]),
            "get": lambda n, q: get(f"/documents/d{n}"),
            "list": lambda n, q: get("/documents", where=f"likes={n}"),
            "facets": lambda n, q: get("/facets", where=f"likes={n}"),
            "info": lambda n, q: get("/info"),
            "clusters": lambda n, q: get("/clusters"),
            "add": lambda n, q: send("POST", "/documents", documents=[q], skip_duplicates=True),
            "update": lambda n, q: send(
                "PUT", "/documents", documents=[{"id": f"d{n}", "text": q}]
            ),
            "delete by filter": lambda n, q: send("POST", "/delete", where={"bucket": n}),
        }
        return _timings(calls, queries)
