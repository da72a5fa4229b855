"""Ten times the texts, made by recombining them."""

from pathlib import Path

import numpy as np

from benchmarks.harness import (
    Bench,
    bound,
    isolated,
    latency,
    lines_of,
    middle,
    ratio,
    recall,
    vecsearch,
)


def recombined(bench: Bench) -> Path:
    """The real texts, then nine times as many that join the start of one to the end of another."""
    path = bench.work / f"recombined-{10 * bench.size}.txt"
    if not path.exists():
        split = [text.split() for text in lines_of(bench.texts())]
        starts, ends = (
            [" ".join(w[: len(w) // 2]) for w in split],
            [" ".join(w[len(w) // 2 :]) for w in split],
        )
        with path.open("wb") as file:
            file.write(bench.texts().read_bytes())
            for seed in range(9):
                partners = np.random.default_rng(seed).permutation(len(ends)).tolist()
                file.write(
                    "".join(
                        f"{s} {ends[p]}\n" for s, p in zip(starts, partners, strict=True)
                    ).encode()
                )
    return path


def run(bench: Bench) -> None:
    large, clean = recombined(bench), bench.work / "clean.txt"
    jobs = {
        "Build": (lambda source: vecsearch("build", bench.fresh("scaled"), source), 12, 8000),
        "Dedupe": (lambda source: vecsearch("dedupe", source, "-o", clean), 15, 4000),
    }
    for name, (job, most, megabytes) in jobs.items():
        small, big = middle(lambda job=job: job(bench.texts())), job(large)
        bound(f"{name} {10 * bench.size:,}", big.seconds, "s")
        bound(f"As a multiple of {bench.size:,}", round(big.seconds / small.seconds, 1), most=most)
        bound("Its peak memory", big.megabytes, "MB", most=megabytes)
    (small, _), (big, found) = (
        isolated(_query, i, bench.queries) for i in (bench.index(), bench.work / "scaled")
    )
    bound(f"One query on {10 * bench.size:,}", big, "ms")
    bound(f"As a multiple of {bench.size:,}", round(big / small, 1), most=4)
    bound("Its recall@10", found, least=0.99)
    process = middle(lambda: vecsearch("query", bench.work / "scaled", bench.queries[0]))
    bound("From a new process", process.seconds, "s")
    bound("Its peak memory, with mapped files", process.megabytes, "MB", most=8000)


def run_dask(bench: Bench) -> None:
    """Two worker processes with a thread each, on eight files."""
    from distributed import LocalCluster

    folder, texts = bench.fresh("parts"), lines_of(bench.texts())
    folder.mkdir()
    for part in range(8):
        (folder / f"{part}.txt").write_bytes("\n".join(texts[part::8]).encode())
    source = (folder, "--format", "lines")
    jobs = {
        "embed": ("embed", *source, "-o", bench.work / "X.npy"),
        "dedupe": ("dedupe", *source, "-o", bench.fresh("clean")),
    }
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        for name, job in jobs.items():
            remote = middle(
                lambda job=job: vecsearch(*job, "--scheduler", cluster.scheduler_address)
            )
            ratio(
                f"{name} {bench.size:,}",
                remote.seconds,
                "local threads",
                vecsearch(*job).seconds,
                "s",
            )
            bound("The client's peak memory", remote.megabytes, "MB")


def _query(path: Path, queries: list[str]) -> tuple[float, float]:
    from vecsearch import Index

    index, sample = Index.open(path), queries[1000:1300]
    index.search_many(queries[:1000])
    milliseconds = latency(index.search, sample)
    found = [[hit.score for hit in index.search(query)] for query in sample]
    return milliseconds, recall(
        found, [hits[-1].score for hits in index.search_many(sample, exact=True)]
    )
