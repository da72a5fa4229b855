"""Searching, beside the fastest tools that do one job only. No query is repeated.

ScaNN and FAISS are given finished vectors and return only numbers. tantivy returns the texts.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Bench, bound, isolated, lines_of, ratio, recall, timed

_CHECKED = slice(1000, 2000)  # the queries whose recall is measured
_BATCHES = [slice(start, start + 1000) for start in (2000, 3000, 4000)]
_RECALL = 0.99


def run(bench: Bench) -> None:
    queries = bench.queries
    floors, flat = isolated(_flat, bench.texts(), queries)
    built = _once(bench.work / f"scann-{bench.size}", _build_scann, bench.texts())
    scann = isolated(_scann, bench.work / f"scann-{bench.size}", queries, floors)
    ours = isolated(_ours, bench.index(), queries, floors)
    name = f"ScaNN ({scann['setting']} leaves, recall {scann['recall']:.3f})"
    _compare("One query", ours["times"], name, scann["times"], 2, 0)
    bound("Its recall@10", ours["recall"], least=_RECALL)
    ratio("1,000 at once", ours["many"], "ScaNN", scann["many"], "s", 2)
    bound("ScaNN's build", built, "s")
    ratio("1,000 at once, exactly", ours["exact"], "FAISS flat", flat, "s", 1)


def run_keywords(bench: Bench) -> None:
    folder = bench.work / f"tantivy-{bench.size}"
    built = _once(folder, _build_tantivy, bench.texts())
    ours = isolated(query_times, bench.index(), bench.queries, "keyword")
    _compare("One query", ours, "tantivy", isolated(_tantivy, folder, bench.queries), 2, 1)
    bound("tantivy's build", built, "s")


def run_hnsw(bench: Bench) -> None:
    floors, _ = isolated(_flat, bench.texts(), bench.queries)
    path = bench.work / f"hnsw-{bench.size}"
    bound("HNSW's build", _once(path, _build_hnsw, bench.texts()), "s")
    ours = isolated(_ours, bench.index(), bench.queries, floors)
    for effort, (times, many, found) in isolated(_hnsw, path, bench.queries, floors).items():
        name = f"HNSW (efSearch {effort}, recall {found:.3f})"
        ratio("One query", np.median(ours["times"]), name, np.median(times), "ms")
        ratio("1,000 at once", ours["many"], name, many, "s")


def _compare(work: str, ours: Any, name: str, theirs: Any, usual: float, tail: float) -> None:
    ratio(f"{work}, median", np.median(ours), name, np.median(theirs), "ms", usual)
    ratio("Its p99", np.percentile(ours, 99), "", np.percentile(theirs, 99), "ms", tail)
    ratio("Its first", ours[0], "", theirs[0], "ms")
    ratio("The slowest after that", ours[1:].max(), "", theirs[1:].max(), "ms")


def _once(folder: Path, build: Callable[[Path, Path], float], texts: Path) -> float:
    """The seconds that a peer's index took to build, now or in an earlier run."""
    if not (note := folder / "seconds").exists():
        folder.mkdir(exist_ok=True)
        note.write_text(str(isolated(build, texts, folder)))
    return float(note.read_text())


def _times(search: Callable[[Any], Any], queries: Any) -> Any:
    return 1000 * np.array([timed(lambda query=query: search(query)) for query in queries])


def query_times(path: Path, queries: list[str], mode: str) -> Any:
    """Milliseconds, from a process's first query on."""
    from vecsearch import Index

    index = Index.open(path)
    return _times(lambda query: index.search(query, mode=mode), queries)


def _vectors(texts: list[str]) -> Any:
    from vecsearch import Encoder

    return Encoder.load().encode(texts)


def _ours(path: Path, queries: list[str], floors: list[float]) -> dict[str, Any]:
    from vecsearch import Index

    times, index = query_times(path, queries[:2000], "vector"), Index.open(path)
    scores = [[hit.score for hit in hits] for hits in index.search_many(queries[_CHECKED])]
    many = [timed(lambda b=b: index.search_many(queries[b])) for b in _BATCHES]
    exact = timed(lambda: index.search_many(queries[_CHECKED], exact=True))
    return {
        "times": times,
        "recall": recall(scores, floors),
        "many": np.median(many),
        "exact": exact,
    }


def _flat(texts: Path, queries: list[str]) -> tuple[list[float], float]:
    import faiss

    vectors, asked, scores = _vectors(lines_of(texts)), _vectors(queries[_CHECKED]), []
    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    seconds = timed(lambda: scores.extend(index.search(asked, 10)[0]))
    return [row[-1] for row in scores], seconds


def _build_scann(texts: Path, folder: Path) -> float:
    import scann

    builder, built = (
        scann.scann_ops_pybind.builder(_vectors(lines_of(texts)), 10, "dot_product"),
        [],
    )
    builder.tree(2000, 400, training_sample_size=250_000, soar_lambda=1.5)
    builder.score_ah(2, anisotropic_quantization_threshold=0.2).reorder(200)
    seconds = timed(lambda: built.append(builder.build()))
    built[0].serialize(str(folder))
    return seconds


def _scann(folder: Path, queries: list[str], floors: list[float]) -> dict[str, Any]:
    """With the fewest leaves, in steps of 25, that reach the recall."""
    import scann

    searcher, vectors = scann.scann_ops_pybind.load_searcher(str(folder)), _vectors(queries)
    for leaves in range(100, 2001, 25):
        scores = searcher.search_batched_parallel(vectors[_CHECKED], leaves_to_search=leaves)[1]
        if (found := recall(scores.tolist(), floors)) >= _RECALL:
            break
    many = [
        timed(lambda b=b: searcher.search_batched_parallel(vectors[b], leaves_to_search=leaves))
        for b in _BATCHES
    ]
    times = _times(lambda vector: searcher.search(vector, leaves_to_search=leaves), vectors[:2000])
    return {"setting": leaves, "recall": found, "many": np.median(many), "times": times}


def _build_hnsw(texts: Path, folder: Path) -> float:
    import faiss

    vectors = _vectors(lines_of(texts))
    index = faiss.IndexHNSWFlat(vectors.shape[1], 32, faiss.METRIC_INNER_PRODUCT)
    seconds = timed(lambda: index.add(vectors))
    faiss.write_index(index, str(folder / "index"))
    return seconds


def _hnsw(folder: Path, queries: list[str], floors: list[float]) -> dict[int, Any]:
    import faiss

    index, vectors, found = faiss.read_index(str(folder / "index")), _vectors(queries[_CHECKED]), {}
    for index.hnsw.efSearch in (128, 2048):
        scores: list[Any] = []
        many = timed(lambda scores=scores: scores.extend(index.search(vectors, 10)[0].tolist()))
        times = _times(lambda vector: index.search(vector[None], 10), vectors[:300])
        found[index.hnsw.efSearch] = times, many, recall(scores, floors)
    return found


def _build_tantivy(texts: Path, folder: Path) -> float:
    import tantivy

    def build() -> None:
        schema = tantivy.SchemaBuilder().add_text_field(
            "text", stored=True, tokenizer_name="en_stem"
        )
        writer = tantivy.Index(schema.build(), str(folder)).writer(500_000_000)
        for text in lines_of(texts):
            writer.add_document(tantivy.Document(text=text))
        writer.commit()
        writer.wait_merging_threads()

    return timed(build)


def _tantivy(folder: Path, queries: list[str]) -> Any:
    import tantivy

    index = tantivy.Index.open(str(folder))
    searcher = index.searcher()

    def search(text: str) -> list[Any]:
        query = index.parse_query(" ".join(re.findall(r"[^\W_]+", text.lower())), ["text"])
        hits = searcher.search(query, 10, count=False).hits
        return [searcher.doc(address)["text"] for _, address in hits]

    return _times(search, queries)
