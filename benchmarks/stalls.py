"""What a median hides: waits for the compiler, and inputs that take a slow path."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks import unusual_inputs
from benchmarks.harness import Bench, bound, isolated, lines_of, middle, ratio, timed, vecsearch
from benchmarks.specialists import query_times

_LONGEST_TEXT = 999_000  # characters


def run(bench: Bench) -> None:
    _queries(bench)
    _first_jobs(bench)
    _crowds(bench)
    for keys, milliseconds in isolated(_wide_filters, bench.fresh("wide"), bench.texts()).items():
        bound(f"A filter on {keys} keys, the second time", milliseconds, "ms")
    for option, seconds in isolated(_long_hits, bench.fresh("long"), bench.texts()).items():
        bound(f"Ten hits of 1 MB, with {option}", seconds, "s")


@contextmanager
def _just_installed(bench: Bench) -> Iterator[None]:
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(bench.fresh("numba"))):
        yield


def _queries(bench: Bench) -> None:
    for size, queries in ((15, bench.queries * 3), (bench.size, bench.queries)):
        for mode in ("vector", "hybrid"):
            measure = partial(isolated, query_times, bench.index(size), queries, mode)
            usual = measure()
            with _just_installed(bench):
                fresh = measure()
            for state, times in (("", usual), (", after an install", fresh)):
                work = f"{len(queries):,} {mode} queries on {size:,}{state}"
                bound(f"{work}: p99", np.percentile(times, 99), "ms")
                bound("The slowest but the first", times[1:].max(), "ms", most=50)


def _first_jobs(bench: Bench) -> None:
    jobs = {
        "build": lambda: vecsearch("build", bench.fresh("built"), bench.texts()),
        "dedupe": lambda: vecsearch("dedupe", bench.texts(), "-o", bench.work / "clean.txt"),
    }
    for name, job in jobs.items():
        losses = []
        for _ in range(3):
            with _just_installed(bench):
                losses.append(job().seconds - job().seconds)
        bound(f"The first {name} after an install loses", np.median(losses), "s", most=1)


def _crowds(bench: Bench) -> None:
    def seconds(source: Path) -> float:
        return middle(lambda: vecsearch("dedupe", source, "-o", bench.work / "clean.txt")).seconds

    template = seconds(unusual_inputs.one_template(bench, bench.smaller))
    ordinary = seconds(bench.texts(bench.smaller))
    ratio(f"Dedupe {bench.smaller:,} of one template", template, "ordinary", ordinary, "s", 0.33)
    for count in (bench.size // 2000, bench.size // 200):
        long = unusual_inputs.long_documents(bench, count)
        bound(f"Dedupe {count:,} long documents", seconds(long), "s")


def _wide_filters(path: Path, texts: Path) -> dict[int, float]:
    from vecsearch import Index

    rows = (
        {"text": text, **{f"k{key}": (n + key) % 7 for key in range(40)}}
        for n, text in enumerate(lines_of(texts)[:100_000])
    )
    found = {}
    with Index.create(path, rows) as index:
        for keys in (32, 33):
            for value in (0, 1):
                where = {f"k{key}": {"$gte": value} for key in range(keys)}
                found[keys] = 1000 * timed(partial(index.search, "flight", where=where))
    return found


def _long_hits(path: Path, texts: Path) -> dict[str, float]:
    from vecsearch import Index

    whole = " ".join(lines_of(texts))
    starts = range(0, len(whole), _LONGEST_TEXT)[:19]
    documents = [whole[start : start + _LONGEST_TEXT] for start in starts]
    with Index.create(path, [*documents, documents[0][:-50]]) as index:
        return {
            option: timed(partial(index.search, "flight delayed", **{option: True}))
            for option in ("explain", "collapse")
        }
