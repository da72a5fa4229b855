"""Every command at three sizes, and on inputs unlike the benchmark's. It shows where to look."""

import json
from pathlib import Path

from benchmarks import unusual_inputs
from benchmarks.harness import Bench, bound, isolated, latency, recall, vecsearch


def run(bench: Bench) -> None:
    for size in (100, bench.size // 10, bench.size):
        _commands(bench, f"{size:,}", bench.texts(size), everything=True)
    for name, path in unusual_inputs.of_every_kind(bench).items():
        _commands(bench, name, path, everything=False)


def _commands(bench: Bench, label: str, source: Path, everything: bool) -> None:
    index, out, query = bench.fresh("swept"), bench.work / "out", bench.queries[0]
    one = bench.work / "one.jsonl"
    one.write_text(json.dumps({"id": "new", "text": query}))
    commands = {
        "build": ["build", index, source],
        "query": ["query", index, query],
        "query --mode hybrid": ["query", index, query, "--mode", "hybrid"],
        "dedupe": ["dedupe", source, "-o", out.with_suffix(source.suffix)],
    }
    if everything:
        commands |= {
            "query --explain --collapse": ["query", index, query, "--explain", "--collapse"],
            "add --skip-duplicates": ["add", index, one, "--skip-duplicates"],
            "update": ["update", index, one],
            "get": ["get", index, "1"],
            "delete": ["delete", index, "2"],
            "info": ["info", index],
            "export": ["export", index],
            "check": ["check", index],
            "compact": ["compact", index],
            "embed": ["embed", source, "-o", out.with_suffix(".npy")],
            "cluster": ["cluster", source],
        }
    for name, arguments in commands.items():
        bound(f"{name}: {label}", vecsearch(*arguments).seconds, "s")
    for state, deleting in (("", False), (", a quarter deleted", True)):
        milliseconds, found = isolated(_in_process, index, deleting)
        bound(f"search() (recall {found:.3f}): {label}{state}", milliseconds, "ms")


def _in_process(path: Path, deleting: bool) -> tuple[float, float]:
    from vecsearch import Index

    index = Index.open(path)
    if deleting:
        index.delete([document.id for document in index.documents(sample=len(index) // 4)])
    queries = [document.text[:60] for document in index.documents(sample=300)]
    index.encoder.encode(queries * 200)  # a process that has been running for a while
    exact = index.search_many(queries, exact=True)
    found = [
        ([hit.score for hit in index.search(q)], hits[-1].score)
        for q, hits in zip(queries, exact, strict=True)
        if hits
    ]
    return latency(index.search, queries), recall(*zip(*found, strict=True))
