"""Random kills, and eight processes on one index. Every acknowledged write must last."""

import multiprocessing
import os
import random
import signal
import time
from itertools import count
from pathlib import Path

from benchmarks.harness import Bench, bound, isolated, lines_of

_KILLS = 500
_MIXED_SECONDS = 40

Rows = dict[str, str]


def run(bench: Bench) -> None:
    wrong, acknowledged = isolated(_kills, bench.fresh("killed"), bench.texts(50_000))
    bound(
        f"Wrong states after {_KILLS} random kills ({acknowledged:,} writes acknowledged)",
        wrong,
        most=0,
    )
    wrong, acknowledged = isolated(_mixed, bench.fresh("mixed"), bench.texts(50_000))
    bound(
        f"Faults with 4 writers and 4 readers ({acknowledged:,} writes acknowledged)", wrong, most=0
    )


def _plan(rows: Rows, texts: list[str], seed: str) -> tuple[str, Rows]:
    """A write, as a function of the rows before it: its kind, and the rows after it."""
    draw = random.Random(seed)
    kind = draw.choices(["add", "update", "delete", "compact", "replace"], [40, 30, 25, 2, 1])[0]
    size = draw.choice([1, 1, 1, 20, 400, 2500])
    chosen = draw.sample(list(rows), min(size, len(rows) // 2))
    if kind == "add":
        return kind, rows | {f"{seed}-{n}": draw.choice(texts) for n in range(size)}
    if kind == "update":
        return kind, rows | {key: draw.choice(texts) for key in chosen}
    if kind == "delete":
        return kind, {key: rows[key] for key in sorted(rows.keys() - set(chosen))}
    if kind == "replace":
        return kind, {str(n): text for n, text in enumerate(draw.sample(texts, 22_000))}
    return kind, rows


def _apply(index, kind: str, before: Rows, after: Rows) -> None:
    from vecsearch import Document, Index

    changed = [
        Document(text, key)
        for key, text in after.items()
        if kind == "replace" or before.get(key) != text
    ]
    if kind == "replace":
        Index.create(index.path, changed, replace=True).close()
    elif kind == "compact":
        index.compact()
    elif kind == "delete":
        index.delete(before.keys() - after.keys())
    else:
        getattr(index, kind)(changed)


def _kills(path: Path, source: Path) -> tuple[int, int]:
    from vecsearch import Document, Index

    texts = lines_of(source)
    rows = {str(n): text for n, text in enumerate(texts[:22_000])}
    Index.create(path, [Document(text, key) for key, text in rows.items()]).close()
    wrong = acknowledged = 0
    for kill in range(_KILLS):
        receive, send = os.pipe()
        if not (child := os.fork()):
            try:
                index = Index.open(path)
                for step in count():
                    kind, after = _plan(rows, texts, f"{kill}.{step}")
                    _apply(index, kind, rows, rows := after)
                    os.write(send, b".")
            finally:
                os._exit(1)
        os.close(send)
        time.sleep(random.Random(kill).uniform(0.01, 0.4))
        os.kill(child, signal.SIGKILL)
        wrong += os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != -signal.SIGKILL
        with os.fdopen(receive, "rb") as pipe:
            done = len(pipe.read())
        for step in range(done):
            rows = _plan(rows, texts, f"{kill}.{step}")[1]
        in_flight = _plan(rows, texts, f"{kill}.{done}")[1]
        with Index.open(path) as index:
            stored = {document.id: document.text for document in index}
            wrong += stored not in (rows, in_flight) or bool(index.check())
        rows, acknowledged = stored, acknowledged + done
    return wrong, acknowledged


def _writer(path: Path, texts: list[str], name: int) -> tuple[Rows, int, int]:
    from vecsearch import Index

    index, rows, deadline = Index.open(path), {}, time.monotonic() + _MIXED_SECONDS
    writes = 0
    for step in count():
        kind, after = _plan(rows, texts, f"w{name}.{step}")
        if time.monotonic() > deadline:
            break
        if kind != "replace":
            _apply(index, kind, rows, rows := after)
            writes += 1
    return rows, writes, 0


def _reader(path: Path, texts: list[str], name: int) -> tuple[Rows, int, int]:
    from vecsearch import Index

    index, draw, deadline = Index.open(path), random.Random(name), time.monotonic() + _MIXED_SECONDS
    wrong = 0
    while time.monotonic() < deadline:
        query = draw.choice(texts[:22_000])  # these stay stored throughout
        hits = index.search(query, mode=draw.choice(["vector", "hybrid"]))
        exact = index.encoder.score_pairs([query] * len(hits), [hit.text for hit in hits])
        has_words = index.encoder.encode([query]).any()
        wrong += [hit.score for hit in hits] != exact.tolist() or bool(
            has_words and exact.max() < 1
        )
    return {}, 0, wrong


def _mixed(path: Path, source: Path) -> tuple[int, int]:
    from vecsearch import Index

    texts = lines_of(source)
    expected = {document.id: document.text for document in Index.create(path, texts[:22_000])}
    with multiprocessing.get_context("fork").Pool(8) as pool:
        jobs = [
            pool.apply_async(role, (path, texts, n))
            for role in (_writer, _reader)
            for n in range(4)
        ]
        rows, writes, faults = zip(*(job.get() for job in jobs), strict=True)
    for own in rows:
        expected |= own
    with Index.open(path) as index:
        stored = {document.id: document.text for document in index}
        return sum(faults) + len(stored.items() ^ expected.items()) + len(index.check()), sum(
            writes
        )
