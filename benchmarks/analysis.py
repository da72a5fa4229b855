"""Clustering, beside scikit-learn's two k-means on the same vectors."""

import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import Bench, bound, isolated, lines_of, ratio, timed

_SEEDS = range(5)
_PEERS = "KMeans", "MiniBatchKMeans"


def run(bench: Bench) -> None:
    ours, theirs = mutual_information(bench.data)
    bound("Stack Overflow tags, NMI (target: KMeans's)", ours, least=round(theirs, 4))
    (ours, fit), *others = isolated(_speed, bench.texts())
    for name, target, (theirs, their_fit) in zip(_PEERS, (5, 0), others, strict=True):
        work = f"Cluster {bench.size:,} texts, k = 20"
        ratio(work, ours, f"{name}, given the vectors", theirs, "s", target)
        bound("Mean cosine to the centre, as a share of theirs", fit / their_fit)
    bound("MiniBatchKMeans's NMI", mutual_information(bench.data, "MiniBatchKMeans")[1])


def mutual_information(data: Path, peer: str = "KMeans") -> tuple[float, float]:
    """Means over five seeds."""
    from sklearn.metrics import normalized_mutual_info_score

    from vecsearch import Encoder, cluster, read

    titles = list(read(data / "labelled/stackoverflow.tsv"))
    tags, vectors = (
        [t.metadata["label"] for t in titles],
        Encoder.load().encode([t.text for t in titles]),
    )
    ours = [cluster(titles, 20, seed=seed).labels for seed in _SEEDS]
    theirs = [_fitted(peer, vectors, seed).labels_ for seed in _SEEDS]
    return tuple(
        statistics.mean(normalized_mutual_info_score(tags, run) for run in runs)
        for runs in (ours, theirs)
    )


def _fitted(peer: str, vectors: Any, seed: int) -> Any:
    from sklearn import cluster

    return getattr(cluster, peer)(20, random_state=seed).fit(vectors)


def _speed(path: Path) -> list[tuple[float, float]]:
    """For ours and each peer: the seconds, and the mean cosine of a text with its centre."""
    from vecsearch import Encoder, cluster
    from vecsearch.runtime.arrays import unit

    def thrice(fit: Callable[[int], Any]) -> tuple[float, Any]:
        results: list[Any] = []
        times = [timed(lambda seed=seed: results.append(fit(seed))) for seed in _SEEDS[:3]]
        return statistics.median(times), results[0]

    texts = lines_of(path)
    vectors = Encoder.load().encode(texts)
    seconds, ours = thrice(lambda seed: cluster(texts, 20, seed=seed))
    found = [(seconds, ours.similarities.mean())]
    for peer in _PEERS:
        seconds, theirs = thrice(partial(_fitted, peer, vectors))
        found.append((seconds, (vectors @ unit(theirs.cluster_centers_).T).max(axis=1).mean()))
    return found
