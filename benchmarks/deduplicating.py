"""Deduplicating a file as whole processes, and how often each tool is right."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.harness import Bench, bound, isolated, lines_of, middle, peer, ratio, vecsearch
from benchmarks.quality import labelled_pairs, merged_shares

_SAMPLE = 20_000


def run(bench: Bench) -> None:
    clean, model = bench.work / "clean.txt", peers.model_folder(bench)
    for size in dict.fromkeys((bench.smaller, bench.size)):
        texts, is_large = bench.texts(size), size > bench.smaller
        ours = middle(partial(vecsearch, "dedupe", texts, "-o", clean))
        bound(f"Rows dropped of {size:,}", size - len(lines_of(clean)))
        for name, job, speed, memory in (
            ("MinHash", ("minhash_dedupe",), 3 * is_large, 2 * is_large),
            ("SemHash", ("semhash_dedupe", model), 20 if is_large else 8, 2 * is_large),
        ):
            theirs = peer(*job, texts, clean)
            ratio(f"Dedupe {size:,}", ours.seconds, name, theirs.seconds, "s", speed)
            ratio("Its peak memory", ours.megabytes, name, theirs.megabytes, "MB", memory)
            bound(f"Rows that {name} drops", size - len(lines_of(clean)))
    for guards, label, least in (
        (True, "Rows found, of those that judging every close pair finds", None),
        (False, "The same without guards", 0.99),
    ):
        bound(label, isolated(_completeness, bench.texts(), guards), least=least)
    for name, shares in isolated(_peers_on_near_pairs, bench.data, model).items():
        for label, share in shares.items():
            bound(f"Near pairs labelled {label}, % that {name} merges", round(share, 1))


def _peers_on_near_pairs(data: Path, model: Path) -> dict[str, dict[str, float]]:
    """Ours are in `tools.fit_judge --report`, which holds these pairs out of the fit."""
    pairs = labelled_pairs(data / "pairs/near_pairs.tsv")
    tools: dict[str, Callable[[list[str]], list[str]]] = {
        "MinHash": peers.minhash_kept,
        "SemHash": partial(peers.semhash_kept, peers.model2vec(model)),
    }
    return {
        name: merged_shares(pairs, [len(kept(pair[:2])) == 1 for pair in pairs])
        for name, kept in tools.items()
    }


def _completeness(path: Path, guards: bool) -> float:
    """Of a sample's rows that match an earlier kept row by brute force, the share dropped."""
    from vecsearch import Encoder, deduplicate
    from vecsearch.duplicates.judge import MATCH, Judge
    from vecsearch.duplicates.options import DedupeOptions
    from vecsearch.text.messages import unwrap

    texts = lines_of(path)
    result = deduplicate(texts, guards=guards, keep="first")
    judge = Judge(Encoder.load(), DedupeOptions(guards=guards))
    vectors = judge.encoder.encode([unwrap(text).message for text in texts])
    sample = np.sort(
        np.random.default_rng(0).choice(len(texts), min(_SAMPLE, len(texts)), replace=False)
    )
    missed = 0
    for rows in np.array_split(sample[result.is_kept[sample]], 100):
        own, other = (vectors[rows] @ vectors[: rows[-1]].T >= judge.threshold).nonzero()
        pairs = np.array([rows[own], other])[:, (other < rows[own]) & result.is_kept[other]]
        used, sides = np.unique(pairs, return_inverse=True)
        later, earlier = sides.reshape(2, -1)
        verdicts = judge.verdicts([texts[row] for row in used], later, earlier, judge.threshold)
        missed += len(set(later[verdicts.labels == MATCH]))
    found = int((~result.is_kept[sample]).sum())
    return found / (found + missed)
