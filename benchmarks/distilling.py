"""Distilled word vectors, between the default model and their teacher."""

import os
import statistics
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import quality
from benchmarks.harness import Bench, bound, isolated, lines_of, ratio, timed, vecsearch
from benchmarks.quality import labelled_pairs, scratch_index

TEACHER = "all-MiniLM-L6-v2"
MULTILINGUAL_TEACHER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_WAYS = {"default": {}, "distilled": {"distill": True}, "MiniLM alone": {"model": TEACHER}}
_PAIRS = 5_000


def run(bench: Bench) -> None:
    small, model = bench.texts(10_000), bench.work / "distilled.model"
    ours = vecsearch("distill", small, "-o", model)
    theirs = vecsearch("embed", small, "-m", TEACHER, "-o", bench.work / "X.npy")
    ratio("Distil 10,000", ours.seconds, "the teacher's pass", theirs.seconds, "s", 0.67)
    ours = vecsearch("distill", bench.texts(), "-o", model)
    bound(f"Distil {bench.size:,}", ours.seconds, "s", most=180)
    bound("Its peak memory", ours.megabytes, "MB", most=2000)
    ours, default, teacher = isolated(_encoding_times, bench.texts(), bench.data)
    ratio(f"Encode {bench.size:,}", ours, "the default", default, "s", 0.33)
    ratio("The same", ours, "the teacher (scaled from 3,000)", teacher, "s", 100)


def _encoding_times(path: Path, data: Path) -> tuple[float, float, float]:
    from vecsearch import Encoder, distill

    texts, saved = lines_of(path), path.with_name("banking.model")
    assert distill(quality.banking(data)[0], saved).agreement.is_distilled
    ours, default = (
        statistics.median(timed(lambda m=model: Encoder.load(m).encode(texts)) for _ in range(5))
        for model in (saved, None)
    )
    teacher = Encoder.load(TEACHER)
    return ours, default, timed(lambda: teacher.encode(texts[:3000])) * len(texts) / 3000


def run_quality(bench: Bench) -> None:
    """No query, and no second text of a pair, is among the texts that are distilled on."""
    from vecsearch import evaluate, read

    data = bench.data
    tagged = list(read(data / "labelled/stackoverflow.tsv"))
    labelled = {
        "BANKING77": quality.banking(data),
        "Stack Overflow": (tagged[::2], tagged[1::2][::3]),
    }
    for way, options in _WAYS.items():
        for name, (stored, asked) in labelled.items():
            with scratch_index(stored, **options) as index:
                bound(f"{name}, top hit, {way}", quality.top_hit(index, asked))
                if (name, way) == ("BANKING77", "distilled"):
                    bound("The same, reranked", quality.top_hit(index, asked, rerank=True))
        with scratch_index(data / "retrieval/cranfield/docs.tsv", **options) as index:
            for mode in ("vector", "hybrid"):
                bound(f"Cranfield, {mode}, {way}", quality.cranfield(index, data, mode))
        for name in ("stsb_en_test", "pit2015_dev", "quora_a"):
            pairs = labelled_pairs(data / f"pairs/{name}.tsv")[:_PAIRS]
            with scratch_index([pair[0] for pair in pairs], **options) as index:
                score, *_ = evaluate(pairs, models=[index.encoder]).scores.values()
            bound(f"{name}, {way}", 100 * score)


def run_languages(bench: Bench) -> None:
    """It needs the teacher's ONNX file from the hub, or sentence-transformers, or a folder."""
    teacher = os.environ.get("MULTILINGUAL_TEACHER", MULTILINGUAL_TEACHER)
    english = _first_sentences(bench.data, "en")
    for way, options in (("default", {}), ("distilled", {"distill": True, "teacher": teacher})):
        with scratch_index(list(dict.fromkeys(english)), **options) as index:
            for language in ("de", "zh"):
                originals = dict(zip(_first_sentences(bench.data, language), english, strict=True))
                bound(
                    f"% that find their English original, {language}, {way}",
                    _found(index, originals),
                )


def _first_sentences(data: Path, language: str) -> list[str]:
    return [pair[0] for pair in labelled_pairs(data / f"pairs/stsb_{language}_test.tsv")]


def _found(index: Any, originals: dict[str, str]) -> float:
    results = zip(index.search_many(list(originals), k=1), originals.values(), strict=True)
    return 100 * np.mean([[hit.text for hit in hits] == [original] for hits, original in results])
