"""Deduplicating a file, as whole processes."""

from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.harness import Bench, bound, isolated, lines_of, middle, peer, ratio, vecsearch

_SAMPLE = 20_000


def run(bench: Bench) -> None:
    clean = bench.work / "clean.txt"
    for size, target in {
        bench.smaller: 8,
        bench.size: 20 if bench.size > bench.smaller else 8,
    }.items():
        ours = middle(lambda size=size: vecsearch("dedupe", bench.texts(size), "-o", clean))
        theirs = peer("semhash_dedupe", peers.model_folder(bench), bench.texts(size), clean)
        ratio(f"Dedupe {size:,}", ours.seconds, "SemHash", theirs.seconds, "s", target)
    ratio("Its peak memory", ours.megabytes, "SemHash", theirs.megabytes, "MB", 2)
    for guards, label in (
        (True, "Rows found, of an exact join's"),
        (False, "The same without guards"),
    ):
        bound(label, isolated(_completeness, bench.texts(), guards), least=0.99)


def _completeness(path: Path, guards: bool) -> float:
    """Of a sample's rows that match an earlier kept row by brute force, the share dropped."""
    from vecsearch.duplicates.guards import objections

    from vecsearch import Encoder, deduplicate
    from vecsearch.text.normalising import without_retweet

    texts = lines_of(path)
    result = deduplicate(texts, guards=guards)
    vectors = Encoder.load().encode(list(map(without_retweet, texts)))
    sample = np.sort(
        np.random.default_rng(0).choice(len(texts), min(_SAMPLE, len(texts)), replace=False)
    )
    missed = 0
    for rows in np.array_split(sample[result.is_kept[sample]], 100):
        own, other = (vectors[rows] @ vectors[: rows[-1]].T >= result.threshold).nonzero()
        pairs = [
            (a, b)
            for a, b in zip(rows[own].tolist(), other.tolist(), strict=True)
            if b < a and result.is_kept[b]
        ]
        reasons = objections(texts, pairs) if guards else [None] * len(pairs)
        missed += len({a for (a, _), reason in zip(pairs, reasons, strict=True) if reason is None})
    found = int((~result.is_kept[sample]).sum())
    return found / (found + missed)
