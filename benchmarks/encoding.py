"""Texts to vectors."""

import statistics
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.harness import Bench, bound, isolated, lines_of, middle, ratio, timed, vecsearch

_LOOP_SAMPLE = 100_000


def run(bench: Bench) -> None:
    ours, theirs = isolated(_default_model, bench.texts(), peers.model_folder(bench))
    ratio(f"Encode a list of {bench.size:,}", ours, "Model2Vec", theirs, "s", 2)
    if find_spec("gensim"):
        ours, theirs = isolated(_word_table, bench.texts())
        ratio("The same with a Word2Vec table", ours, "the textbook loop", theirs, "s", 15)


def _default_model(path: Path, folder: Path) -> tuple[float, float]:
    from vecsearch import Encoder

    texts, model = lines_of(path), peers.model2vec(folder)
    # A new Encoder each time, so that no word is known from the last.
    runs = [
        (timed(lambda: Encoder.load().encode(texts)), timed(lambda: model.encode(texts)))
        for _ in range(5)
    ]
    return tuple(map(statistics.median, zip(*runs, strict=True)))


def _word_table(path: Path) -> tuple[float, float]:
    from gensim.utils import simple_preprocess

    from vecsearch import Encoder, train
    from vecsearch.encoding.word_encoder import WordEncoder

    texts = lines_of(path)
    vectors = train(texts, algorithm="cbow", epochs=1)

    def textbook() -> None:
        rows = []
        for text in texts[:_LOOP_SAMPLE]:
            known = [vectors[word] for word in simple_preprocess(text) if word in vectors]
            rows.append(np.mean(known, axis=0) if known else np.zeros(vectors.vector_size))
        np.array(rows)

    model = Encoder.load(vectors).model
    ours = statistics.median(
        timed(lambda: WordEncoder(model).encode(texts, normalize=False)) for _ in range(5)
    )
    return ours, timed(textbook) * max(1, len(texts) / _LOOP_SAMPLE)


def run_large_model(bench: Bench) -> None:
    """A generated table the size of Google News."""
    path, words, dim = bench.work / "large.bin", 3_000_000, 300
    real = list(dict.fromkeys(bench.texts(10_000).read_text().lower().split()))
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        file.write(f"{words} {dim}\n".encode())
        for start in range(0, words, 10_000):
            for row, vector in enumerate(random.standard_normal((10_000, dim), np.float32), start):
                word = real[row] if row < len(real) else f"Word_{row}"
                file.write(word.encode() + b" " + vector.tobytes() + b"\n")
    bound(
        "Convert 3,000,000 × 300 vectors, once",
        vecsearch("compare", "a", "b", "-m", path).seconds,
        "s",
    )
    bound(
        "Build 10,000 with it, copying it in",
        vecsearch("build", bench.fresh("large"), bench.texts(10_000), "-m", path).seconds,
        "s",
    )
    ours, default = (
        middle(lambda index=index: vecsearch("query", index, bench.queries[0]), 7).seconds
        for index in (bench.work / "large", bench.index(10_000))
    )
    ratio("Query from a new process", ours, "the default model", default, "s", 0.5)
