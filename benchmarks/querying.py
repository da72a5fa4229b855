"""Text in, documents out. No query is repeated, and each filter differs from the last."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import building, peers
from benchmarks.harness import (
    BUCKETS,
    Bench,
    bound,
    isolated,
    latency,
    lines_of,
    middle,
    peer,
    ratio,
    recall,
    timed,
    vecsearch,
)

_WARM_UP = 1000  # queries before the timed ones, for every tool that keeps caches
_TIMED = slice(_WARM_UP, _WARM_UP + 1000)


def run(bench: Bench) -> None:
    queries, model = bench.queries, peers.model_folder(bench)
    flat = isolated(_flat, bench.texts(), queries[_TIMED])
    ours = isolated(ours_on, bench.index(), queries)
    lance_folder = building.lance(bench, "keywords")
    lance = isolated(_lance, model, lance_folder, queries)
    work = f"One query on {bench.size:,}"
    ratio(work, ours["one"], "FAISS flat", flat["one"], "ms", 20)
    ratio(work, ours["one"], f"LanceDB (recall {lance['recall']:.2f})", lance["one"], "ms", 3)
    bound("Its recall@10, against FAISS flat", recall(ours["scores"], flat["floors"]), least=0.99)
    ratio("The first 200 of a process", ours["first"], "LanceDB", lance["first"], "ms")
    ratio("With --exact", ours["exact"], "FAISS flat", flat["one"], "ms")
    ratio("1,000 queries at once", ours["many"], "FAISS flat", flat["many"], "s", 10)
    ratio("One hybrid query", ours["hybrid"], "LanceDB", lance["hybrid"], "ms", 2)
    ratio(
        "The first 200 hybrid queries", ours["first hybrid"], "LanceDB", lance["first hybrid"], "ms"
    )
    whole, alone = isolated(_reranked, bench.index(), queries)
    ratio("One reranked query", whole, "the model alone", alone, "ms", round(1 / 1.5, 2))
    ratio(
        "A query from a new process",
        middle(lambda: vecsearch("query", bench.index(), queries[0]), 7).seconds,
        "a LanceDB script",
        middle(lambda: peer("lance_query", model, lance_folder, queries[0]), 7).seconds,
        "s",
        4,
    )
    smaller = isolated(ours_on, bench.index(bench.smaller), queries)
    chroma = isolated(_chroma, model, building.chroma(bench), queries)
    ratio(f"One query on {bench.smaller:,}", smaller["one"], "Chroma", chroma, "ms", 2)
    floors = isolated(_flat, bench.texts(bench.smaller), queries[_TIMED])["floors"]
    bound("Its recall@10", recall(smaller["scores"], floors), least=0.99)


def _phases(search: Any, queries: list[str]) -> tuple[float, float]:
    first = latency(search, queries[:200])
    latency(search, queries[200:_WARM_UP])
    return first, latency(search, queries[_TIMED])


def ours_on(path: Path, queries: list[str]) -> dict[str, Any]:
    from vecsearch import Index

    index, found = Index.open(path), {}
    found["first"], found["one"] = _phases(index.search, queries)
    found["scores"] = [[hit.score for hit in hits] for hits in index.search_many(queries[_TIMED])]
    found["many"] = np.median(
        [timed(lambda n=n: index.search_many(queries[n : n + 1000])) for n in (2000, 3000, 4000)]
    )
    found["exact"] = latency(lambda query: index.search(query, exact=True), queries[:30])
    found["first hybrid"], found["hybrid"] = _phases(
        lambda query: index.search(query, mode="hybrid"), queries
    )
    return found


def _flat(path: Path, queries: list[str]) -> dict[str, Any]:
    """It is given the vectors, and returns only numbers."""
    import faiss

    from vecsearch import Encoder

    encoder = Encoder.load()
    index, vectors = faiss.IndexFlatIP(encoder.dim), encoder.encode(queries)
    index.add(encoder.encode(lines_of(path)))
    scores: list[Any] = []
    many = timed(lambda: scores.extend(index.search(vectors, 10)[0]))
    one = latency(lambda vector: index.search(vector[None], 10), vectors[:100])
    return {"one": one, "many": many, "floors": [row[-1] for row in scores]}


def _lance_recall(lance: peers.Lance, jobs: list[tuple[str, str | None]]) -> float:
    found = [[-hit["_distance"] for hit in lance.search(*job)] for job in jobs]
    return recall(found, [-lance.search(*job, exact=True)[-1]["_distance"] for job in jobs])


def _lance(model: Path, folder: Path, queries: list[str]) -> dict[str, float]:
    lance, found = peers.Lance(model, folder), {}
    found["first"], found["one"] = _phases(lance.search, queries)
    found["first hybrid"], found["hybrid"] = _phases(lance.hybrid, queries)
    return found | {"recall": _lance_recall(lance, [(query, None) for query in queries[:50]])}


def _chroma(model: Path, folder: Path, queries: list[str]) -> float:
    encoder, collection = peers.model2vec(model), peers.chroma_collection(folder)
    return _phases(lambda query: collection.query(encoder.encode([query]), n_results=10), queries)[
        1
    ]


def _reranked(path: Path, queries: list[str]) -> tuple[float, float]:
    from vecsearch import Index, Reranker

    index, reranker = Index.open(path), Reranker.load()
    index.search_many(queries[:_WARM_UP])
    timed_queries = queries[_TIMED][:200]
    whole = latency(lambda query: index.search(query, rerank=True), timed_queries)
    texts = {query: [hit.text for hit in index.search(query, k=20)] for query in timed_queries}
    return whole, latency(lambda query: reranker.score(query, texts[query]), timed_queries)


def run_filters(bench: Bench) -> None:
    index = building.table_index(bench)
    model, folder = peers.model_folder(bench), building.lance(bench, "metadata")
    for width in (1, 100, 1000, 5000):
        starts = np.random.default_rng(0).integers(BUCKETS - width, size=900).tolist()
        jobs = [
            (query, start, start + width)
            for query, start in zip(bench.queries, starts, strict=False)
        ]
        ours, our_recall = isolated(_ours_filtered, index, jobs)
        theirs, their_recall = isolated(_lance_filtered, model, folder, jobs)
        work = f"A filter that {100 * width / BUCKETS:g}% pass"
        ratio(work, ours, f"LanceDB (recall {their_recall:.2f})", theirs, "ms", 2)
        bound("Its recall@10", our_recall, least=0.99)

    def seconds(*options: str) -> float:
        return middle(lambda: vecsearch("query", index, bench.queries[0], *options), 7).seconds

    for label, where in (("50%", "bucket<5000"), ("0.01%", "bucket=7"), ("0.002%", "user=user7")):
        work = f"From a new process, {label} passing"
        ratio(work, seconds("--where", where), "no filter", seconds(), "s", round(1 / 1.5, 2))


def _ours_filtered(path: Path, jobs: list[tuple[str, int, int]]) -> tuple[float, float]:
    from vecsearch import Index

    index = Index.open(path)

    def search(job: tuple[str, int, int], exact: bool = False) -> list[float]:
        where = {"bucket": {"$gte": job[1], "$lt": job[2]}}
        return [hit.score for hit in index.search(job[0], where=where, exact=exact)]

    latency(search, jobs[:600])
    milliseconds, timed_jobs = latency(search, jobs[600:]), jobs[600:]
    return milliseconds, recall(
        list(map(search, timed_jobs)), [search(job, True)[-1] for job in timed_jobs]
    )


def _lance_filtered(
    model: Path, folder: Path, jobs: list[tuple[str, int, int]]
) -> tuple[float, float]:
    lance = peers.Lance(model, folder)
    typed = [(query, f"bucket >= {low} AND bucket < {high}") for query, low, high in jobs]
    latency(lambda job: lance.search(*job), typed[:600])
    return latency(lambda job: lance.search(*job), typed[600:]), _lance_recall(lance, typed[:30])
