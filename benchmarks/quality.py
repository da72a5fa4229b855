"""Agreement with public labels. The tests hold those without reranking too."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import Bench, bound, lines_of

# Without and with rerank: the level, the least share of duplicates, the most of different pairs.
_QUORA_FLOORS = ([("near", 18, 1.5), ("paraphrase", 32, 3)], [("paraphrase", 38, 3)])


class Figure(NamedTuple):
    name: str
    value: float
    least: float | None = None
    most: float | None = None


def run(bench: Bench) -> None:
    for figure in [*figures(bench.data, rerank=False), *figures(bench.data, rerank=True)]:
        bound(figure.name, round(figure.value, 2), least=figure.least, most=figure.most)
    if find_spec("gensim"):
        bound("SMS spam, % right with trained vectors", round(spam(bench.data), 2), least=97.8)


def figures(data: Path, rerank: bool) -> Iterator[Figure]:
    from vecsearch import evaluate

    how = ", reranked" if rerank else ""
    for name, file, targets in (
        ("STS-B test, Spearman", "stsb_en_test", (79, 82.5)),
        ("PIT-2015 dev, average precision", "pit2015_dev", (62, 73)),
    ):
        scores = list(evaluate(data / f"pairs/{file}.tsv", rerank=rerank).scores.values())
        yield Figure(name + how, 100 * scores[rerank], targets[rerank])
    stored, asked = banking(data)
    with scratch_index(stored) as index:
        yield Figure("BANKING77, top hit" + how, top_hit(index, asked, rerank), (88.3, 92)[rerank])
    with scratch_index(data / "retrieval/cranfield/docs.tsv") as index:
        for mode in ("hybrid",) if rerank else ("vector", "keyword", "hybrid"):
            target = (39, 41)[rerank] if mode == "hybrid" else None
            score = cranfield(index, data, mode, rerank)
            yield Figure(f"Cranfield, nDCG@10, {mode}{how}", score, target)
    # The judge was fitted on these two sets, so they only show that the product applies it.
    for match, found, false in _QUORA_FLOORS[rerank]:
        shares = _merges(data / "pairs/quora_a.tsv", match, rerank)
        yield Figure(f"Quora (fitted on), % of duplicates found, {match}{how}", shares["1"], found)
        yield Figure("And % of different pairs merged", shares["0"], most=false)
    if not rerank:
        shares = _merges(data / "pairs/near_pairs.tsv")
        yield Figure("Near pairs (fitted on), % of copies found", shares["copy"], 75)
        yield Figure("And % of different pairs merged", shares["different"], most=1)
        shares = _merges(data / "pairs/paws_dev.tsv")
        yield Figure("PAWS, % of different pairs merged", shares["0"], most=2.2)
        for language, least in (("en", 78.8), ("de", 67.3), ("zh", 68)):
            yield Figure(f"STS-B test in an index, {language}", _indexed_sts(data, language), least)
        yield Figure("Quora, % with the duplicate in the top five", _asked_before(data), 88)


@contextmanager
def scratch_index(documents: Any, **options: Any) -> Iterator[Any]:
    from vecsearch import Index

    with (
        tempfile.TemporaryDirectory() as folder,
        Index.create(folder, documents, **options) as made,
    ):
        yield made


def banking(data: Path) -> list[list[Any]]:
    """The documents and the queries."""
    from vecsearch import read

    return [list(read(data / f"labelled/banking77_{part}.tsv")) for part in ("train", "test")]


def top_hit(index: Any, queries: list[Any], rerank: bool = False) -> float:
    """How often it has the query's label."""
    results = index.search_many([query.text for query in queries], k=1, rerank=rerank)
    return 100 * np.mean(
        [hits[0].metadata == q.metadata for q, hits in zip(queries, results, strict=True)]
    )


def cranfield(index: Any, data: Path, mode: str, rerank: bool = False) -> float:
    from vecsearch import read

    source, relevant = data / "retrieval/cranfield", defaultdict(set)
    for query, document, grade in map(str.split, lines_of(source / "qrels.tsv")[1:]):
        if int(grade) > 0:
            relevant[query].add(document)
    queries, gains = list(read(source / "queries.tsv")), 1 / np.log2(np.arange(10) + 2)
    results = index.search_many([query.text for query in queries], mode=mode, rerank=rerank)
    return 100 * np.mean(
        [
            gains[: len(hits)]
            @ [hit.id in relevant[query.id] for hit in hits]
            / gains[: len(relevant[query.id])].sum()
            for query, hits in zip(queries, results, strict=True)
        ]
    )


def _indexed_sts(data: Path, language: str) -> float:
    """With the model of a default index of all the sentences."""
    from scipy.stats import spearmanr

    left, right, labels = zip(
        *labelled_pairs(data / f"pairs/stsb_{language}_test.tsv"), strict=True
    )
    with scratch_index(left + right) as index:
        return 100 * spearmanr(index.encoder.score_pairs(left, right), np.array(labels, float))[0]


def labelled_pairs(path: Path) -> list[list[str]]:
    """Two texts and a label."""
    return [line.split("\t")[:3] for line in lines_of(path)[1:]]


def merged_shares(pairs: list[list[str]], merged: Sequence[bool]) -> dict[str, float]:
    """For each label, in percent."""
    labels = np.array([label for _, _, label in pairs])
    return {label: 100 * np.mean(merged, where=labels == label) for label in sorted(set(labels))}


def _merges(path: Path, match: str = "near", rerank: bool = False) -> dict[str, float]:
    """Each pair is a group of its own in one run of `deduplicate`."""
    from vecsearch import deduplicate

    pairs = labelled_pairs(path)
    rows = [{"text": text, "pair": n} for n, pair in enumerate(pairs) for text in pair[:2]]
    is_kept = deduplicate(rows, within="pair", match=match, rerank=rerank).is_kept
    return merged_shares(pairs, ~is_kept.reshape(-1, 2).all(axis=1))


def _asked_before(data: Path) -> float:
    """The second question of every pair is indexed, and the first of each duplicate pair asked."""
    pairs = labelled_pairs(data / "pairs/quora_a.tsv")
    asked = {first: second for first, second, label in pairs if label == "1"}
    with scratch_index(list({second: None for _, second, _ in pairs})) as index:
        results = zip(index.search_many(list(asked), k=5), asked.values(), strict=True)
        return 100 * np.mean([second in [hit.text for hit in hits] for hits, second in results])


def spam(data: Path) -> float:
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
