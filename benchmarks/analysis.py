"""Clustering, beside scikit-learn's KMeans on the same vectors."""

import statistics
from pathlib import Path

from benchmarks.harness import Bench, bound, isolated, lines_of, ratio, timed

_SEEDS = range(5)


def run(bench: Bench) -> None:
    ours, theirs = mutual_information(bench.data)
    bound("Stack Overflow tags, NMI (target: KMeans's)", ours, least=round(theirs, 4))
    ours, theirs, fit, their_fit = isolated(_speed, bench.texts())
    ratio(
        f"Cluster {bench.size:,} texts, k = 20", ours, "KMeans, given the vectors", theirs, "s", 5
    )
    bound("Mean cosine to the centre, as a share of KMeans's", fit / their_fit)


def mutual_information(data: Path) -> tuple[float, float]:
    """Means over five seeds."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import normalized_mutual_info_score

    from vecsearch import Encoder, cluster, read

    titles = list(read(data / "labelled/stackoverflow.tsv"))
    tags, vectors = (
        [t.metadata["label"] for t in titles],
        Encoder.load().encode([t.text for t in titles]),
    )
    ours = [cluster(titles, 20, seed=seed).labels for seed in _SEEDS]
    theirs = [KMeans(20, random_state=seed).fit_predict(vectors) for seed in _SEEDS]
    return tuple(
        statistics.mean(normalized_mutual_info_score(tags, run) for run in runs)
        for runs in (ours, theirs)
    )


def _speed(path: Path) -> tuple[float, ...]:
    from sklearn.cluster import KMeans

    from vecsearch import Encoder, cluster
    from vecsearch.runtime.arrays import unit

    texts, results, models = lines_of(path), [], []
    vectors = Encoder.load().encode(texts)
    ours = [
        timed(lambda seed=seed: results.append(cluster(texts, 20, seed=seed)))
        for seed in _SEEDS[:3]
    ]
    theirs = [
        timed(lambda seed=seed: models.append(KMeans(20, random_state=seed).fit(vectors)))
        for seed in _SEEDS[:3]
    ]
    their_fit = (vectors @ unit(models[0].cluster_centers_).T).max(axis=1).mean()
    return (
        statistics.median(ours),
        statistics.median(theirs),
        results[0].similarities.mean(),
        their_fit,
    )
