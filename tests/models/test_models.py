import functools
import gzip
import hashlib
import json
import os
import pickle
import re
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from conftest import made_up_texts, python, write
from safetensors.numpy import save_file
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from tokenizers import Tokenizer, models, pre_tokenizers

from vecsearch import Encoder, Index, compare, train
from vecsearch.cli.explore_commands import SENTENCES
from vecsearch.errors import MissingExtraError, ModelError, UsageError
from vecsearch.models import default_model, downloads, word2vec_files, word_tables
from vecsearch.runtime import extras, jit
from vecsearch.sklearn import SentenceVectorizer

NAMES = ["the", "Paris", "café", "42"]
TABLE = np.arange(12, dtype=np.float32).reshape(4, 3) / 8 - 0.5
GLOVE = "".join(
    f"{w} {' '.join(map(str, v))}\n" for w, v in zip(NAMES, TABLE, strict=True)
).encode()


def binary(ending):
    rows = (w.encode() + b" " + v.tobytes() + ending for w, v in zip(NAMES, TABLE, strict=True))
    return b"4 3\n" + b"".join(rows)


FILES = {
    "glove": GLOVE,
    "text": b"4 3\n" + GLOVE,
    "vec": b"4 3\n" + GLOVE.replace(b"\n", b" \n"),
    "windows": b"\xef\xbb\xbf4 3\r\n" + GLOVE.replace(b"\n", b"\r\n") + b"\r\n",
    "tabs": GLOVE.replace(b" ", b"\t"),
    "repeated and spaced words": GLOVE + b"the 9 9 9\n. . . 1 2 3\n",
    "binary": binary(b"\n"),
    "binary without line ends": binary(b""),
    "gzip": gzip.compress(binary(b"\n")),
}


def vectors_of(model, **options):
    return Encoder.load(model, **options).encode(["THE", "paris", "Café", "42"], normalize=False)


@pytest.mark.parametrize("kind", FILES)
def test_tables_are_recognised_by_content(kind, monkeypatch):
    monkeypatch.setattr(word2vec_files, "_BLOCK_BYTES", 20)
    assert np.array_equal(vectors_of(write("model.dat", FILES[kind])), TABLE)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (binary(b"\n")[:-6], "cut short"),
        (b"5 3\n" + GLOVE, "cut short"),
        (b"3 3\n" + GLOVE, "wrong header"),
        (GLOVE[:-7], "cut short"),
        (gzip.compress(GLOVE)[:-12], "cut short"),
        (GLOVE + b"odd 1\nmore 1 2 3\n", "ragged: line 5 has 1 numbers"),
        (GLOVE + b"odd 1 nan 3\n", "'odd' holds NaN"),
        (b"", "empty"),
        (b"just some prose\n", "not a word2vec"),
        (b"PK\3\4", "zip archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_table_names_the_cause(content, cause):
    with pytest.raises(ModelError, match=cause):
        Encoder.load(write("model.bin", content))


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_fasttext_spells_unknown_words_as_gensim_does(compress, gensim, datapath):
    path = datapath("lee_fasttext_new.bin")
    words = ["the", "governmentally", "naïveté", "中", "x"]
    ours = Encoder.load(write("model", compress(Path(path).read_bytes()))).word_vectors(words)
    np.testing.assert_allclose(
        ours, gensim.models.fasttext.load_facebook_vectors(path)[words], atol=1e-6
    )


@pytest.fixture
def datapath(gensim):
    return pytest.importorskip("gensim.test.utils").datapath


def test_unusable_fasttext_files_name_the_cause(datapath):
    with pytest.raises(ModelError, match="cut short or damaged"):
        Encoder.load(write("m.bin", Path(datapath("lee_fasttext_new.bin")).read_bytes()[:3000]))
    with pytest.raises(ModelError, match="supervised"):
        Encoder.load(datapath("pang_lee_polarity_fasttext.bin"))


def test_a_pickle_loads_only_when_allowed(cli, gensim):
    vectors = gensim.models.KeyedVectors(3)
    vectors.add_vectors(NAMES, TABLE)
    vectors.save("model.kv")
    assert np.array_equal(vectors_of(vectors), TABLE)
    assert np.array_equal(vectors_of("model.kv", allow_pickle=True), TABLE)

    class Trap:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    for protocol in (0, 2, 5):
        write("trap.bin", pickle.dumps(Trap(), protocol))
        assert "trap.bin" in cli.error("compare", "a", "b", "-m", "trap.bin")
    write("trap.bin", b"\x80\x01" + pickle.dumps(Trap(), 1))
    assert "pickle" in cli.error("compare", "a", "b", "-m", "trap.bin")
    assert not Path("ran").exists()


def test_a_lower_case_entry_beats_a_cased_one():
    path = write("cased.txt", "Apple 1 0\napple 0 1\nPARIS 2 0\nParis 0 2\n")
    assert Encoder.load(path).encode(["Apple", "paris"], normalize=False).tolist() == [
        [0, 1],
        [2, 0],
    ]


def test_limit_and_dim():
    path = write("model.txt", FILES["text"])
    for model in (path, Encoder.load(path)):
        assert np.array_equal(vectors_of(model, limit=2, dim=2), [*TABLE[:2, :2], [0, 0], [0, 0]])
    with pytest.raises(UsageError, match="only 3 dimensions"):
        Encoder.load(path, dim=4)
    with pytest.raises(UsageError, match="whole words"):
        Encoder.load(limit=10)


def test_a_large_table_converts_once_and_is_mapped(monkeypatch):
    monkeypatch.setattr(word_tables, "CONVERTED_FROM", 0)
    monkeypatch.setattr("vecsearch.models.model_files.MAPPED_FROM", 0)
    path = write("model.bin", FILES["binary"])
    Encoder.load(path)
    with monkeypatch.context() as patch:
        patch.delattr(word2vec_files, "read_blocks")
        assert np.array_equal(vectors_of(path), TABLE)
    write("model.bin", GLOVE.replace(b"-0.5", b"7.0"))
    assert vectors_of(path)[0, 0] == 7


def test_gensim_data_is_fetched_without_its_code(monkeypatch):
    name = "glove-twitter-25"
    write(f"site/{name}/{name}.gz", gzip.compress(FILES["text"]))
    published = hashlib.md5(Path(f"site/{name}/{name}.gz").read_bytes()).hexdigest()
    for model in (name, "glove-twitter-100"):
        monkeypatch.setitem(downloads.GENSIM_DATA, model, published)
    page = write("site/glove-twitter-100/glove-twitter-100.gz", "<html>Please log in</html>")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=str(Path("site").absolute()))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        monkeypatch.setenv("GENSIM_DATA_DIR", "nowhere")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("VECSEARCH_GENSIM_MIRROR", f"http://127.0.0.1:{server.server_port}")
        try:
            assert np.array_equal(vectors_of(name), TABLE)
            with pytest.raises(ModelError, match="404"):
                Encoder.load("glove-twitter-50")
            with pytest.raises(ModelError, match="not the published file"):
                Encoder.load("glove-twitter-100")
            page.write_bytes(Path(f"site/{name}/{name}.gz").read_bytes())
            assert np.array_equal(vectors_of("glove-twitter-100"), TABLE)
        finally:
            server.shutdown()
    assert np.array_equal(vectors_of(name), TABLE)  # from the cache
    monkeypatch.setenv("GENSIM_DATA_DIR", "site")
    monkeypatch.setenv("VECSEARCH_CACHE", "empty")
    assert np.array_equal(vectors_of(name), TABLE)  # from gensim's own folder


def static_model(folder, tensors):
    vocabulary = {"[UNK]": 0, "play": 1, "##ing": 2, "cat": 3}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    write(f"{folder}/tokenizer.json", tokenizer.to_str())
    save_file(tensors, f"{folder}/model.safetensors")


@pytest.mark.parametrize(
    ("inner", "tensors"),
    [
        (".", {"embeddings": TABLE}),
        ("0_StaticEmbedding", {"embedding.weight": TABLE.astype(np.float16)}),
        (
            ".",
            {
                "embeddings": TABLE[::-1] / 2,
                "mapping": np.arange(4)[::-1].copy(),
                "weights": np.full(4, 2.0),
            },
        ),
    ],
)
def test_static_models(inner, tensors):
    static_model(f"static/{inner}", tensors)
    vectors = Encoder.load("static").encode(["Playing cat zebra"], normalize=False)
    np.testing.assert_allclose(vectors[0], TABLE[1:].sum(axis=0) / 2)
    with Index.create("index", ["playing", "cat"], model="static"):
        pass
    assert Index.open("index").search("cat")[0].id == "2"


def test_a_static_model_by_name_needs_no_network_once_cached():
    write("hub/models--someone--static/refs/main", "a" * 40)
    static_model(f"hub/models--someone--static/snapshots/{'a' * 40}", {"embeddings": TABLE})
    code = "import vecsearch; print(vecsearch.Encoder.load('someone/static').dim)"
    assert (
        python(code, env=os.environ | {"HF_HUB_CACHE": "hub", "HF_HUB_OFFLINE": "1"}).stdout
        == "3\n"
    )


@pytest.mark.parametrize("compiled", [False, True])
def test_a_tokenizer_finds_the_words_of_chinese_itself(compiled, monkeypatch):
    monkeypatch.setattr(jit, "worth_compiling", lambda *job: compiled)
    pieces = ["<unk>", "▁", "北京", "天气", "北", "京", "天", "气", "コーヒー", "▁ok"]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=0))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    write("static/tokenizer.json", tokenizer.to_str())
    save_file({"embeddings": np.eye(len(pieces), dtype=np.float32)}, "static/model.safetensors")
    text = "北京天气 ok コーヒー"
    expected = np.bincount(tokenizer.encode(text).ids, minlength=len(pieces))
    [vector] = Encoder.load("static").encode([text])
    np.testing.assert_allclose(vector, expected / np.linalg.norm(expected), atol=1e-6)


def test_the_default_table_is_verified(monkeypatch):
    monkeypatch.setattr(default_model, "_TABLE_HASH", "0" * 32)
    with pytest.raises(ModelError, match="pip install"):
        default_model.default_model.__wrapped__()


def test_without_gensim_only_training_and_its_formats_are_refused(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    pairs = write("pairs.tsv", "text_a\ttext_b\tlabel\na cat\tthe cat\t1\na dog\ta car\t0\n")
    assert cli.json("evaluate", pairs, "-m", write("m.txt", GLOVE))["scores"]["TF-IDF"] == 1
    cli("demo")
    assert "needs gensim" in cli.error("train", "-", "-o", "m.bin", input="words\n")
    pickled = write("m.kv", pickle.dumps([]))
    assert "needs gensim" in cli.error("compare", "a", "b", "-m", pickled, "--allow-pickle")


@pytest.mark.parametrize(
    ("python", "advice"),
    [((3, 14), 'pip install "vecsearch[rerank]"'), ((3, 15), "vecsearch[rerank] on Python 3.14")],
)
def test_an_extra_is_advised_only_where_it_installs(monkeypatch, python, advice):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.setattr(extras, "sys", SimpleNamespace(version_info=python))
    with pytest.raises(MissingExtraError, match=re.escape(advice)):
        extras.require("onnxruntime", "rerank", "Reranking")


def test_wrong_models_are_named(cli):
    assert "no model 'nope'" in cli.error("compare", "a", "b", "-m", "nope")
    assert "no model" in cli.error("compare", "a", "b", "-m", "vectors/typo.bin")
    static_model("bert", {"encoder.layer": TABLE})
    assert "vecsearch[sentence-transformers]" in cli.error("compare", "a", "b", "-m", "bert")


@pytest.mark.parametrize("algorithm", ["cbow", "skipgram", "fasttext"])
@pytest.mark.parametrize("name", ["model.bin", "model.txt.gz"])
def test_training_writes_what_loading_reads(algorithm, name, gensim):
    settings = {"algorithm": algorithm, "size": 12, "epochs": 5, "workers": 1}
    trained = train(iter(SENTENCES), name, **settings)
    expected = Encoder.load(trained).encode(SENTENCES)
    np.testing.assert_allclose(Encoder.load(name).encode(SENTENCES), expected, atol=1e-5)
    assert np.array_equal(train(SENTENCES, **settings).vectors, trained.vectors)
    keeps_subwords = algorithm == "fasttext" and name == "model.bin"
    assert Encoder.load(name).encode(["oranges"]).any() == keeps_subwords


def test_training_on_several_workers_and_on_nothing(cli, gensim):
    assert len(train(made_up_texts(2000), size=8, epochs=2, workers=2)) == 400
    assert "no word to train on" in cli.error("train", "-", "-o", "model.bin", input="...\n")
    assert not Path("model.bin").exists()


@pytest.mark.parametrize(
    "options", [[], ["--dim", 50], pytest.param(["--train"], marks=pytest.mark.gensim)]
)
def test_the_orange_juice_sentences_find_each_other(cli, options):
    nearest = {row["text"]: row["nearest"] for row in cli.json("demo", *options)}
    assert (nearest[SENTENCES[5]], nearest[SENTENCES[6]]) == (SENTENCES[6], SENTENCES[5])


def test_build_can_train(cli, gensim):
    cli("build", "own", "-", "--train", "--size", 20, input="\n".join(SENTENCES))
    assert {hit["id"] for hit in cli.json("query", "own", "orange juice", "-k", 2)} == {"6", "7"}
    assert cli.json("info", "own")["dimensions"] == 20


def test_an_index_keeps_its_model_and_its_statistics():
    path = write("model.txt", GLOVE)
    texts = ["the paris", "the café", "the 42"]
    with Index.create("index", model=path, weighting="idf") as index:
        assert index.search("the") == []
        index.add(texts)
        index.add(["paris paris"])
    expected = (
        Encoder.load(path, weighting="idf").fit(texts).score_pairs(["the paris 42"], [texts[0]])
    )
    path.unlink()
    Path("index").rename("moved")
    assert {h.id: h.score for h in Index.open("moved").search("the paris 42")}["1"] == expected[0]


def test_reencoding_in_place(cli):
    with Index.create("indexes/i", SENTENCES) as index:
        cli("reencode", "i", "--dim", 50)
        assert (
            index.search("fruit drink")[0].score
            == compare(["fruit drink", SENTENCES[5]], model=Encoder.load(dim=50))[0, 1]
        )
        assert (
            "7 without known words" not in cli("reencode", "i", "-m", write("m.txt", GLOVE)).stdout
        )
        assert [hit.id for hit in index.search("the")] == ["1", "4", "6", "8"]
        assert len(list(index.path.glob("model-*"))) == 1
        assert index.check() == []


@pytest.mark.parametrize(
    "settings",
    [
        {"weighting": "idf", "dim": 64},
        pytest.param({"train": {"size": 8}}, marks=pytest.mark.gensim),
    ],
)
def test_the_scikit_learn_transformer(settings):
    texts = ["great film", "wonderful movie", "awful film", "terrible movie"]
    pipeline = clone(make_pipeline(SentenceVectorizer(**settings), LogisticRegression(alpha=1e-4)))
    pipeline.fit(texts, [1, 1, 0, 0])
    assert pickle.loads(pickle.dumps(pipeline)).predict(texts).tolist() == [1, 1, 0, 0]
    assert np.array_equal(
        SentenceVectorizer().fit_transform(np.array([texts]).T), Encoder.load().encode(texts)
    )


def test_the_transformer_reads_an_iterator_once():
    vectorizer = SentenceVectorizer(weighting="idf")
    vectors = vectorizer.fit_transform(text for text in SENTENCES)
    assert np.array_equal(vectors, clone(vectorizer).fit(SENTENCES).transform(iter(SENTENCES)))
    assert len(vectors) == len(SENTENCES)


@pytest.mark.filterwarnings("ignore:Can't test estimator")
def test_scikit_learns_own_checks():
    """`check_estimator` has no texts to give a text transformer, so it leaves the others out."""
    estimator_checks.check_estimator(SentenceVectorizer())
    for check in (
        "no_attributes_set_in_init", "parameters_default_constructible", "get_params_invariance",
        "set_params", "estimator_repr", "valid_tag_types", "mixin_order", "transformers_unfitted",
    ):  # fmt: skip
        getattr(estimator_checks, f"check_{check}")("SentenceVectorizer", SentenceVectorizer())


def test_embed_keeps_rows_aligned(cli):
    write("m.txt", GLOVE)
    write("rows.csv", "id,text\n1,the\n2,\n3,unknown\n4,the paris\n")
    write("rows.txt", "the\n\nunknown\nthe paris\n")
    for name in ("rows.csv", "rows.txt"):
        done = cli.json("embed", name, "-m", "m.txt", "-o", "X.npy", "--no-normalize")
        assert done == {"rows": 4, "dim": 3, "without_known_words": 2}
        assert np.array_equal(
            np.load("X.npy"), [TABLE[0], [0] * 3, [0] * 3, TABLE[:2].mean(axis=0)]
        )
    assert "also an input" in cli.error("embed", "rows.csv", "-o", "rows.csv", status=2)


def test_compare_prints_a_number_or_a_matrix(cli):
    assert cli("compare", "a cat", "A CAT").stdout == "1.000\n"
    result = cli.json("compare", "--from", "-", "--plot", "heat.svg", input="cat\n$dog$ <b>\ncar\n")
    assert result == {
        "texts": ["cat", "$dog$ <b>", "car"],
        "scores": compare(result["texts"]).tolist(),
    }
    assert "$dog$ &lt;b&gt;" in Path("heat.svg").read_text()
    assert json.loads(cli("compare", "a", "b", "--nl").stdout.splitlines()[0])["text"] == "a"
    assert "two texts" in cli.error("compare", "alone", status=2)
