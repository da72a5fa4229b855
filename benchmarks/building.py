"""From a file to a durable index, as whole processes; and changing one document."""

import csv
import json
import os
import shutil
import statistics
from pathlib import Path

from benchmarks import peers
from benchmarks.harness import (
    COLUMNS,
    Bench,
    Run,
    bound,
    disk_megabytes,
    isolated,
    lines_of,
    metadata_of,
    middle,
    peer,
    ratio,
    timed,
    vecsearch,
)


def table_file(bench: Bench, suffix: str) -> Path:
    path = bench.work / f"table-{bench.size}{suffix}"
    if not path.exists():
        rows = (
            {"id": f"d{n}", "text": text, **metadata_of(n)}
            for n, text in enumerate(lines_of(bench.texts()))
        )
        with path.open("w", newline="", encoding="utf-8") as file:
            if suffix == ".jsonl":
                file.writelines(json.dumps(row) + "\n" for row in rows)
            else:
                writer = csv.DictWriter(file, ["id", "text", *COLUMNS])
                writer.writeheader()
                writer.writerows(rows)
    return path


def table_index(bench: Bench) -> Path:
    if not (index := bench.work / f"table-index-{bench.size}").exists():
        vecsearch("build", index, table_file(bench, ".csv"))
    return index


def build_lance(bench: Bench, extras: str) -> tuple[Path, Run]:
    folder = bench.fresh(f"lance-{extras}-{bench.size}")
    return folder, peer("lance_build", peers.model_folder(bench), bench.texts(), folder, extras)


def build_chroma(bench: Bench) -> tuple[Path, Run]:
    folder = bench.fresh(f"chroma-{bench.smaller}")
    return folder, peer(
        "chroma_build", peers.model_folder(bench), bench.texts(bench.smaller), folder
    )


def lance(bench: Bench, extras: str) -> Path:
    folder = bench.work / f"lance-{extras}-{bench.size}"
    return folder if folder.exists() else build_lance(bench, extras)[0]


def chroma(bench: Bench) -> Path:
    folder = bench.work / f"chroma-{bench.smaller}"
    return folder if folder.exists() else build_chroma(bench)[0]


def run(bench: Bench) -> None:
    def build(source: Path) -> Run:
        return middle(lambda: vecsearch("build", bench.fresh("built"), source))

    ours, size = build(bench.texts()), disk_megabytes(bench.work / "built")
    for extras, name in (("plain", "LanceDB"), ("keywords", "LanceDB with full text")):
        theirs = middle(lambda extras=extras: build_lance(bench, extras)[1])
        ratio(f"Build {bench.size:,}, with full text", ours.seconds, name, theirs.seconds, "s", 4)
        ratio("Its disk", size, name, disk_megabytes(lance(bench, extras)), "MB", 2)
    bound("Its peak memory", ours.megabytes, "MB", most=1000)
    for suffix in (".csv", ".jsonl"):
        wide = build(table_file(bench, suffix))
        ratio(
            f"From {suffix} with five more columns",
            wide.seconds,
            "plain lines",
            ours.seconds,
            "s",
            0.5,
        )
    smaller = build(bench.texts(bench.smaller))
    ratio(
        f"Build {bench.smaller:,}",
        smaller.seconds,
        "Chroma",
        build_chroma(bench)[1].seconds,
        "s",
        20,
    )

    copies = (
        shutil.copytree(bench.index(size), bench.fresh(f"copy-{size}"))
        for size in (bench.size, 10_000)
    )
    large, small = (isolated(_one_document, copy, bench.queries[:3000]) for copy in copies)
    for change in large:
        ratio(f"{change} one document (mean)", large[change], "in 10,000", small[change], "ms", 0.5)


def _one_document(path: Path, texts: list[str]) -> dict[str, float]:
    """The mean, so that the writes which fold changes into segments count too."""
    from vecsearch import Document, Index

    with Index.open(path) as index:
        os.sync()  # of the copy
        index.encoder.encode(texts * 40)  # loads the kernels, which is not a cost of either size
        step = len(index) // len(texts)
        changes = {
            "Add": lambda n: index.add([texts[n]]),
            "Update": lambda n: index.update([Document(texts[n], str(1 + n * step))]),
            "Delete": lambda n: index.delete(str(2 + n * step)),
        }
        return {
            name: 1000
            * statistics.mean(timed(lambda c=change, n=n: c(n)) for n in range(len(texts)))
            for name, change in changes.items()
        }
