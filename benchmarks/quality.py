"""Agreement with public labels. The tests hold those without reranking too."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import Bench, bound


class Figure(NamedTuple):
    name: str
    value: float
    least: float | None = None
    most: float | None = None


def run(bench: Bench) -> None:
    for figure in [*figures(bench.data, rerank=False), *figures(bench.data, rerank=True)]:
        bound(figure.name, round(figure.value, 2), least=figure.least, most=figure.most)


def figures(data: Path, rerank: bool) -> Iterator[Figure]:
    from vecsearch import evaluate

    how = ", reranked" if rerank else ""
    for name, file, targets in (
        ("STS-B test, Spearman", "stsb_en_test", (78, 82.5)),
        ("PIT-2015 dev, average precision", "pit2015_dev", (62, 73)),
    ):
        scores = list(evaluate(data / f"pairs/{file}.tsv", rerank=rerank).scores.values())
        yield Figure(name + how, 100 * scores[rerank], targets[rerank])
    yield Figure("BANKING77, top hit" + how, _banking(data, rerank), (88.3, 92)[rerank])
    for mode in ("hybrid",) if rerank else ("vector", "keyword", "hybrid"):
        target = (38.5, 41)[rerank] if mode == "hybrid" else None
        yield Figure(f"Cranfield, nDCG@10, {mode}{how}", _cranfield(data, mode, rerank), target)
    found, false = _merges(data / "pairs/quora_a.tsv", rerank)
    yield Figure(f"Quora, % of duplicates found{how}", found, (22, 32)[rerank])
    yield Figure(f"Quora, % of different pairs merged{how}", false, most=3)
    if not rerank:
        yield Figure(
            "PAWS, % of different pairs merged",
            _merges(data / "pairs/paws_dev.tsv", False)[1],
            most=35,
        )
        yield Figure("SMS spam, % right with trained vectors", _spam(data), 97)


def _banking(data: Path, rerank: bool) -> float:
    from vecsearch import Index, read

    queries = list(read(data / "labelled/banking77_test.tsv"))
    with (
        tempfile.TemporaryDirectory() as folder,
        Index.create(folder, read(data / "labelled/banking77_train.tsv")) as index,
    ):
        results = index.search_many([query.text for query in queries], k=1, rerank=rerank)
    return 100 * np.mean(
        [hits[0].metadata == q.metadata for q, hits in zip(queries, results, strict=True)]
    )


def _cranfield(data: Path, mode: str, rerank: bool) -> float:
    from vecsearch import Index, read

    source, relevant = data / "retrieval/cranfield", defaultdict(set)
    for query, document, grade in map(
        str.split, (source / "qrels.tsv").read_text().splitlines()[1:]
    ):
        if int(grade) > 0:
            relevant[query].add(document)
    queries, gains = list(read(source / "queries.tsv")), 1 / np.log2(np.arange(10) + 2)
    with (
        tempfile.TemporaryDirectory() as folder,
        Index.create(folder, read(source / "docs.tsv")) as index,
    ):
        results = index.search_many([query.text for query in queries], mode=mode, rerank=rerank)
    return 100 * np.mean(
        [
            gains[: len(hits)]
            @ [hit.id in relevant[query.id] for hit in hits]
            / gains[: len(relevant[query.id])].sum()
            for query, hits in zip(queries, results, strict=True)
        ]
    )


def _merges(path: Path, rerank: bool) -> tuple[float, float]:
    """Each pair is a group of its own in one run of `deduplicate`."""
    from vecsearch import deduplicate

    pairs = [line.split("\t") for line in path.read_bytes().decode().split("\n")[1:-1]]
    rows = [{"text": text, "pair": n} for n, pair in enumerate(pairs) for text in pair[:2]]
    merged = ~deduplicate(rows, within="pair", rerank=rerank).is_kept[1::2]
    is_duplicate = np.array([float(pair[2]) > 0 for pair in pairs])
    return 100 * merged[is_duplicate].mean(), 100 * merged[~is_duplicate].mean()


def _spam(data: Path) -> float:
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score

    from vecsearch import Encoder, read, train

    messages = list(read(data / "raw/spam.csv", text="v2", encoding="cp1252"))
    texts = [message.text for message in messages]
    vectors = Encoder.load(train(texts, epochs=50, seed=42, workers=1)).encode(
        texts, normalize=False
    )
    labels = [message.metadata["v1"] for message in messages]
    return 100 * cross_val_score(LogisticRegression(max_iter=1000), vectors, labels).mean()
