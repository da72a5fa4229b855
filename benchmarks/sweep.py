"""Every command at three sizes, and on inputs unlike the benchmark's. It shows where to look."""

import csv
import json
import random
from pathlib import Path

from benchmarks.harness import Bench, bound, isolated, latency, lines_of, recall, vecsearch


def run(bench: Bench) -> None:
    for size in (100, 10_000, bench.size):
        _commands(bench, f"{size:,}", bench.texts(size), everything=True)
    for name, path in _unusual_inputs(bench).items():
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


def _unusual_inputs(bench: Bench) -> dict[str, Path]:
    texts, draw, size = lines_of(bench.texts()), random.Random(0), bench.size // 5

    def saved(name: str, lines: list[str]) -> Path:
        (bench.work / name).write_bytes("".join(line + "\n" for line in lines).encode())
        return bench.work / name

    rows = lines_of(bench.data / "pairs/stsb_zh_test.tsv")[1:]
    chinese = [sentence for row in rows for sentence in row.split("\t")[:2]]
    cyrillic = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопярстувшжыз")
    with (wide := bench.work / "wide.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["text", *(f"column{n}" for n in range(100))])
        writer.writerows([text, *range(n, n + 100)] for n, text in enumerate(texts[: size // 2]))
    return {
        f"{len(texts) // 200:,} long documents": saved(
            "long.txt", [" ".join(texts[n : n + 200]) for n in range(0, len(texts), 200)]
        ),
        f"{size:,} Chinese": saved(
            "zh.txt", [draw.choice(chinese)[:12] + draw.choice(chinese)[-12:] for _ in range(size)]
        ),
        f"{size:,} Cyrillic": saved(
            "cyrillic.txt", [text.lower().translate(cyrillic) for text in texts[:size]]
        ),
        f"{size // 2:,} with 100 columns": wide,
        f"{size:,} copies of 200 texts": saved("copies.txt", draw.choices(texts[:200], k=size)),
        f"{size // 2:,} of one template": saved(
            "template.txt",
            [
                f"Your order of {draw.choice(texts).split()[0]} has shipped from our warehouse "
                f"and will arrive in {draw.randint(1, 99)} days"
                for _ in range(size // 2)
            ],
        ),
    }
