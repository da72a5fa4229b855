"""Spherical k-means over texts, and words and examples that say what each cluster is."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from vecsearch.analysis.naming import telling_words
from vecsearch.arguments import check_between, check_count, checks_options
from vecsearch.batches import with_vectors
from vecsearch.documents import Documents, TextColumns, Vectors
from vecsearch.encoding.adapting import SAMPLE_TEXTS
from vecsearch.encoding.encoder import Encoder, ModelLike
from vecsearch.encoding.sentence_encoder import SentenceEncoder
from vecsearch.errors import InputError
from vecsearch.neighbors import kmeans
from vecsearch.own_vectors import as_matrix, check_length
from vecsearch.readers.source import Source, as_source, encoder_for
from vecsearch.runtime import threads
from vecsearch.runtime.arrays import (
    Doubles,
    Floats,
    Ints,
    as_scores,
    nonzero_rows,
    sample_of,
    slices,
    unit,
)
from vecsearch.runtime.feedback import progress
from vecsearch.runtime.safe_files import StrPath
from vecsearch.tabular import FrameLibrary, NewFrame, Results
from vecsearch.text.subjects import subjects_of

MOST_CLUSTERS = 10_000
NO_CLUSTER = -1  # for a text with no known word
_TRAINING_ROWS = 40_000
_TRIAL_ROWS = 6_000  # starts are tried on this many, and the best is refined on all
_CHOICES_OF_K = (2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 24, 30)
# Silhouettes. Texts with no clear groups score best at k = 2 or 3, which tells a reader nothing.
_CLEAR, _CLEAR_IF_FEW = 0.1, 0.15
_TYPICAL, _TEXTS_FOR_WORDS = 3, 30_000


@dataclass
class Cluster:
    """A group of texts, with the words and the texts that say most about it."""

    number: int  # from 0, largest first
    size: int
    words: list[str]
    typical: list[str]


@dataclass
class Clustering:
    """The clusters, and each row's place in them."""

    clusters: Results[Cluster]
    labels: Ints = field(repr=False)  # each row's cluster, or -1 if it has no known word
    similarities: Doubles = field(repr=False)  # each row's cosine with its cluster's centre
    centres: Floats = field(repr=False)
    texts: list[str] = field(repr=False)
    ids: list[str | None] = field(repr=False)
    encoder: Encoder = field(repr=False)
    vectors: Floats | None = field(default=None, repr=False)  # unless words were averaged

    def members(self, number: int) -> Ints:
        """A cluster's positions, most typical first."""
        rows = np.flatnonzero(self.labels == number)
        return rows[np.argsort(-self.similarities[rows], kind="stable")]

    def outliers(self, count: int = 10) -> Ints:
        """The positions that lie farthest from their centres."""
        rows = np.flatnonzero(self.labels != NO_CLUSTER)
        return rows[np.argsort(self.similarities[rows], kind="stable")[:count]]

    def rows(self, positions: Ints | None = None) -> Iterator[dict[str, object]]:
        """The id, cluster, similarity and text of all rows, or of those at some positions."""
        chosen = np.arange(len(self.texts)) if positions is None else positions
        columns = (chosen, self.labels[chosen], self.similarities[chosen])
        for row, label, similarity in zip(*(column.tolist() for column in columns), strict=True):
            key = self.ids[row] or str(row + 1)
            yield {"id": key, "cluster": label, "similarity": similarity, "text": self.texts[row]}

    def to_frame(self, library: FrameLibrary | None = None) -> NewFrame:
        """The `rows`, in input order. `clusters.to_frame()` has a row for each cluster."""
        return Results(self.rows()).to_frame(library)

    def _repr_html_(self) -> str:
        return self.clusters._repr_html_()

    def map(self, most: int = 2_500) -> tuple[Ints, Doubles]:
        """The positions of a sample, and a point in the plane for each, by t-SNE."""
        from vecsearch.analysis.plots import flatten

        known = np.flatnonzero(self.labels != NO_CLUSTER)
        rows = known[sample_of(len(known), most)]
        return rows, flatten(_vectors_at(rows, self.texts, self.encoder, self.vectors))

    def plot(self, path: StrPath) -> None:
        """Draw the map with labels, as PNG or SVG."""
        from vecsearch.analysis.plots import check_plot, draw_map

        check_plot(path)
        rows, points = self.map()
        draw_map(points, self.labels[rows], [", ".join(c.words[:2]) for c in self.clusters], path)


@checks_options
def cluster(
    documents: Documents,
    k: int | None = None,
    *,
    text: TextColumns | None = None,
    id: str | None = None,
    vectors: Vectors | None = None,
    model: ModelLike | None = None,
    seed: int = 0,
) -> Clustering:
    """Group documents into k clusters, or a number that it chooses. An index has its own model.

    `text` and `id` are as in `read`. `vectors` are your own, one for each document.
    """
    if k is not None:
        check_count("k", k)
        check_between("k", k, 1, MOST_CLUSTERS)
    check_count("seed", seed, least=0)
    items, ids, encoder, known = _read(as_source(documents, text, id), vectors, model)
    chosen = sample_of(len(items), max(_TRAINING_ROWS, 30 * (k or 0)))
    sample = _vectors_at(chosen, items, encoder, known)
    sample = sample[nonzero_rows(sample)]
    if len(sample) < (k or 1):
        raise InputError(f"Only {len(sample):,} texts have a known word: too few for k = {k or 1}.")

    labels, similarities = np.empty(len(items), np.int64), np.empty(len(items))
    with threads.serial_blas(), progress("Clustering", len(items)) as advance:
        random = np.random.default_rng(seed)
        sample = _distinct(sample)  # so that no campaign's copies take centres, or get split
        centres = _centres(sample, min(k or _choose_k(sample, random), len(sample)), random)
        directions = unit(centres)

        def assign(block: slice, vectors: Floats) -> None:
            best, _ = kmeans.nearest(vectors, centres)
            labels[block] = np.where(nonzero_rows(vectors), best, NO_CLUSTER)
            similarities[block] = (vectors @ directions.T)[np.arange(len(best)), best]
            advance(len(vectors))

        if known is None:
            encoder.encode_each(subjects_of(items), assign)
        else:
            threads.each(lambda block: assign(block, known[block]), slices(len(known), 1 << 13))
    sizes = np.bincount(labels[labels != NO_CLUSTER], minlength=len(centres))
    by_size = np.argsort(-sizes, kind="stable")
    labels = np.append(np.argsort(by_size), NO_CLUSTER)[labels]
    by_size = by_size[: np.count_nonzero(sizes)]  # copies can leave a centre with no texts
    result = Clustering(
        Results(), labels, as_scores(similarities), directions[by_size], items, ids, encoder, known
    )
    result.clusters = Results(_describe(result, sizes[by_size].tolist()))
    return result


def _read(
    source: Source, vectors: Vectors | None, model: ModelLike | None
) -> tuple[list[str], list[str | None], Encoder, Floats | None]:
    """The texts, their ids, the encoder, and unless it averages words, all the vectors."""
    matrix = None if vectors is None else as_matrix(vectors)
    encoder = encoder_for(model, source, vectors=matrix)
    texts, ids, parts = list[str](), list[str | None](), [np.empty((0, encoder.dim), np.float32)]
    is_slow = isinstance(encoder, SentenceEncoder)
    for batch in with_vectors(source.for_encoder(encoder).batches(), matrix):
        texts += batch.texts
        ids += batch.ids or [None] * len(batch)
        if is_slow:
            parts.append(
                encoder.encode(subjects_of(batch.texts)) if batch.vectors is None else batch.vectors
            )
            check_length(parts[-1], encoder.dim, encoder.name)
    if is_slow:
        return texts, ids, encoder, np.concatenate(parts)
    sample = subjects_of([texts[row] for row in sample_of(len(texts), SAMPLE_TEXTS)])
    return texts, ids, encoder.ready_for(texts).suited_to(sample), None


def _vectors_at(rows: Ints, texts: list[str], encoder: Encoder, known: Floats | None) -> Floats:
    return (
        encoder.encode(subjects_of([texts[row] for row in rows])) if known is None else known[rows]
    )


def _distinct(vectors: Floats) -> Floats:
    """In their order. Vectors count as one if they agree along a few random directions."""
    directions = np.random.default_rng(0).normal(size=(vectors.shape[1], 4))
    return vectors[
        np.sort(np.unique((vectors @ directions).round(3), axis=0, return_index=True)[1])
    ]


def _centres(sample: Floats, k: int, random: np.random.Generator) -> Floats:
    trial = sample[: max(_TRIAL_ROWS, 10 * k)]

    def attempt(own: np.random.Generator) -> tuple[Floats, float]:
        directions, _ = kmeans.refine(trial, kmeans.spread_out(trial, k, own), rounds=6)
        return kmeans.refine(trial, directions, rounds=20, by_tightness=True)

    attempts = threads.each(attempt, random.spawn(max(1, min(12, 400 // k))))
    best, _ = max(attempts, key=lambda result: result[1])
    return kmeans.refine(sample, best, rounds=30, by_tightness=True)[0]


def _choose_k(sample: Floats, random: np.random.Generator) -> int:
    """The k with the best silhouette if that is clear, or else one for that many texts."""
    trial = sample[: _TRIAL_ROWS // 2]
    choices = [k for k in _CHOICES_OF_K if k <= max(math.sqrt(len(trial)), min(3, len(trial) / 2))]

    def quality(job: tuple[int, np.random.Generator]) -> float:
        k, own = job
        tries = [
            kmeans.refine(trial, kmeans.spread_out(trial, k, own), rounds=15) for _ in range(3)
        ]
        return _silhouette(trial, kmeans.nearest(trial, max(tries, key=lambda t: t[1])[0])[0], k)

    scores = threads.each(quality, zip(choices, random.spawn(len(choices)), strict=True))
    usual = min(len(sample), max(2, round(len(sample) ** (1 / 3) / 1.6)))
    pairs = zip(scores, choices, strict=True)
    clear = [(score, k) for score, k in pairs if score >= (_CLEAR if k >= usual else _CLEAR_IF_FEW)]
    return max(clear)[1] if clear else usual


def _silhouette(vectors: Floats, labels: Ints, k: int) -> float:
    """With cosine distance, the mean distance to a cluster's texts needs only their sum."""
    sizes, rows = np.bincount(labels, minlength=k), np.arange(len(labels))
    totals = sizes - vectors @ kmeans.sums_by_label(vectors, labels, k).T
    own = totals[rows, labels] / np.maximum(sizes[labels] - 1, 1)
    means = np.where(sizes > 0, totals / np.maximum(sizes, 1), 2)
    means[rows, labels] = 2
    other = means.min(axis=1)
    widths = (other - own) / np.maximum(np.maximum(own, other), 1e-6)
    return float(np.where(sizes[labels] > 1, widths, 0).mean())


def _describe(result: Clustering, sizes: list[int]) -> list[Cluster]:
    order = np.argsort(result.labels, kind="stable")[len(result.labels) - sum(sizes) :]
    groups, texts = np.split(order, np.cumsum(sizes)[:-1]), result.texts
    each = max(30, _TEXTS_FOR_WORDS // len(sizes))
    samples = [
        subjects_of([texts[row] for row in rows[sample_of(len(rows), each)]]) for rows in groups
    ]
    clusters = []
    for number, (rows, words) in enumerate(zip(groups, telling_words(samples, sizes), strict=True)):
        closest = rows[np.argsort(-result.similarities[rows], kind="stable")[:50]]
        typical = list(dict.fromkeys(texts[row] for row in closest))
        clusters.append(Cluster(number, len(rows), words, typical[:_TYPICAL]))
    return clusters
