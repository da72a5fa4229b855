"""What frames, LangChain and an assistant's tools add to the plain calls."""

import asyncio
import time
from pathlib import Path
from typing import Any

from benchmarks.harness import Bench, bound, isolated, lines_of, ratio, timed


def run(bench: Bench) -> None:
    for job in ("build", "dedupe"):
        times = {
            kind: isolated(_through, kind, job, bench.texts(), bench.fresh("framed"))
            for kind in ("a list", "pandas", "Polars", "Arrow")
        }
        plain = times.pop("a list")
        for kind, seconds in times.items():
            ratio(f"{job.capitalize()} from {kind}", seconds, "a list", plain, "s", 0.77)
    for name, added in isolated(_added, bench.index(), bench.queries[:1500]).items():
        bound(f"What {name} adds to a query", added, "ms", most=1)


def _through(kind: str, job: str, path: Path, folder: Path) -> float:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

    from vecsearch import Index, deduplicate

    rows: Any = lines_of(path)
    if make := {"pandas": pd.DataFrame, "Polars": pl.DataFrame, "Arrow": pa.table}.get(kind):
        rows = make({"text": rows})
    if job == "build":
        return timed(lambda: Index.create(folder, rows).close())
    return timed(lambda: deduplicate(rows).select(rows))


def _added(path: Path, queries: list[str]) -> dict[str, float]:
    """Medians of the differences, with each query asked in every way in turn."""
    import numpy as np

    from vecsearch import Index
    from vecsearch.langchain import VecsearchVectorStore
    from vecsearch.mcp import create_server

    index = Index.open(path)
    store, server = VecsearchVectorStore(index), create_server(index)

    async def each(query: str) -> tuple[float, float]:
        index.search(query)
        plain = timed(lambda: index.search(query))
        stored = timed(lambda: store.similarity_search(query, k=10))
        start = time.perf_counter()
        await server.call_tool("search", {"query": query, "k": 10})
        return stored - plain, time.perf_counter() - start - plain

    async def all_queries() -> list[tuple[float, float]]:
        return [await each(query) for query in queries]

    medians = 1000 * np.median(asyncio.run(all_queries()), axis=0)
    return dict(zip(("LangChain", "an assistant's tool"), medians.tolist(), strict=True))
