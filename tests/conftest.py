import json
import os
import random
import shutil
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from vecsearch import Index, Reranker
from vecsearch.cli import main
from vecsearch.encoding.word_encoder import WordEncoder
from vecsearch.errors import ModelError
from vecsearch.index import segment_updater, segments
from vecsearch.models import vocabulary
from vecsearch.models.model import Model

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

SYLLABLES = [consonant + vowel for consonant in "bdfgklmprstvz" for vowel in "aiou"]
WORDS = [first + second + "k" for first in SYLLABLES[:20] for second in SYLLABLES[:20]]


def table_encoder(words, vectors):
    keys, rows = vocabulary.build_rows(words)
    table = np.asarray(vectors, np.float32)
    return WordEncoder(Model("table", "words", table, {"keys": keys, "rows": rows}))


def tiny_encoder(dim=32):
    """A small table of made-up words, which makes an index in milliseconds."""
    return table_encoder(WORDS, np.random.default_rng(0).normal(size=(len(WORDS), dim)))


class WholeTexts:
    """A caller's own model, whose vectors an index has to store. It notes what it reads."""

    def __init__(self, dim=32):
        self.table, self.read = tiny_encoder(dim), []

    def encode(self, texts):
        self.read += texts
        return 3 * self.table.encode(texts)


def model_of_kind(kind, dim=32):
    return WholeTexts(dim) if kind == "stored" else tiny_encoder(dim)


def reopened(path):
    """With its model given again, if that was `WholeTexts`."""
    with Index.open(path) as index:
        encoder = index.encoder
    return Index.open(path, model=WholeTexts(encoder.dim) if encoder.name == "WholeTexts" else None)


def made_up_texts(count, seed=0, words=WORDS, length=(3, 9)):
    draw = random.Random(seed)
    return [" ".join(draw.choices(words, k=draw.randint(*length))) for _ in range(count)]


def near_copies(count, seed=0):
    """Texts of twelve words, a third of them an earlier one with a word or two changed."""
    draw, texts = random.Random(seed), []
    for text in made_up_texts(count, seed, length=(12, 12)):
        if texts and draw.random() < 1 / 3:
            words = draw.choice(texts).split()
            for _ in range(draw.randint(1, 2)):
                words[draw.randrange(12)] = draw.choice(WORDS)
            text = " ".join(words)
        texts.append(text)
    return texts


def brute_force(encoder, documents, query, k):
    """The plain reference: (id, score) of the best k of {id: text}, ties to the earlier."""
    vectors = encoder.encode(list(documents.values())).astype(float)
    [target] = encoder.encode([query]).astype(float)
    scored = [
        (key, round(float(vector @ target), 6))
        for key, vector in zip(documents, vectors, strict=True)
        if vector.any() and target.any()
    ]
    return sorted(scored, key=lambda item: -item[1])[:k]


def python(code, *arguments, **options):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=180, **options)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def contents_elsewhere(folder):
    """Opening a database file in this process would drop its locks."""
    shutil.rmtree("copy", ignore_errors=True)
    python("import shutil, sys; shutil.copytree(sys.argv[1], 'copy')", folder)
    return contents("copy").values()


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("VECSEARCH_HOME", raising=False)
    monkeypatch.delenv("VECSEARCH_TOKEN", raising=False)
    monkeypatch.setenv("VECSEARCH_CACHE", str(tmp_path / ".cache"))


@pytest.fixture
def tiny():
    return tiny_encoder()


@pytest.fixture(params=["averaged", "stored"])
def kind(request):
    """Whether an index makes its vectors again from the texts, or keeps them."""
    return request.param


@pytest.fixture
def index():
    with Index.create("index") as made:
        yield made


@pytest.fixture
def small_segments(monkeypatch):
    """Makes a few hundred documents behave as a million do: compressed, folded and merged."""
    monkeypatch.setattr(segments, "EXACT_INDEX_ROWS", 40)
    monkeypatch.setattr(segments, "FLAT_SEGMENT_ROWS", 20)
    monkeypatch.setattr(segments, "SEGMENT_BYTES", 256 * 400)
    monkeypatch.setattr(segments, "_WORDS_WORTH_STORING", 100)
    monkeypatch.setattr(segment_updater, "LOOSE_ROWS", 6)


@pytest.fixture(scope="session")
def data():
    if not (folder := os.environ.get("VECSEARCH_TEST_DATA")):
        pytest.skip("set VECSEARCH_TEST_DATA to the data folder of docs/benchmarks.md")
    return Path(folder)


@pytest.fixture(scope="session")
def reranker():
    pytest.importorskip("onnxruntime", reason="reranking needs the rerank extra")
    try:
        return Reranker.load()
    except ModelError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"the reranker can't be downloaded: {error}")


@pytest.fixture(scope="session")
def gensim():
    return import_module("gensim")


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        if "gensim" in item.fixturenames:
            item.add_marker("gensim")
        if item.get_closest_marker("gensim"):
            item.add_marker(pytest.mark.skipif(not find_spec("gensim"), reason="needs Python 3.13"))


@pytest.fixture(scope="module")
def browser():
    from browsing import chromium

    yield from chromium()


class Cli:
    def __call__(self, *arguments, input=None, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def error(self, *arguments, status=1, **options):
        result = self(*arguments, status=status, **options)
        assert result.stdout == ""
        return result.stderr.splitlines()[-1]


@pytest.fixture
def cli():
    return Cli()


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
