"""Indexes of callers' own vectors, and of models that read whole texts."""

import json
import pickle
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import WholeTexts, made_up_texts, write
from fastapi.testclient import TestClient

from vecsearch import Document, Index, cluster, deduplicate, errors
from vecsearch.encoding.sentence_encoder import PROBES
from vecsearch.server import create_app

TEXTS = made_up_texts(120)
VECTORS = np.random.default_rng(1).normal(size=(120, 24)) * 7
UNIT = VECTORS / np.linalg.norm(VECTORS, axis=1, keepdims=True)


def stored(index):
    return np.array([document.vector for document in index.documents(vectors=True)])


def assert_holds(index, vectors):
    np.testing.assert_allclose(stored(index), vectors, atol=1e-6)
    assert index.check() == []


@pytest.fixture
def own():
    with Index.create("index", TEXTS, vectors=VECTORS) as index:
        yield index


@pytest.mark.parametrize("compressed", [False, True])
def test_a_search_by_vector_equals_brute_force(compressed, request):
    if compressed:
        request.getfixturevalue("small_segments")
    index = Index.create("index", TEXTS, vectors=VECTORS)
    for query, hits in zip(UNIT[:9], index.search_many(VECTORS[:9], k=5), strict=True):
        best = np.argsort(-UNIT @ query)[:5]
        assert [int(hit.id) - 1 for hit in hits] == best.tolist()
        assert [hit.score for hit in hits] == pytest.approx(UNIT[best] @ query, abs=2e-6)
    assert index.search(VECTORS[3].tolist(), k=2)[1:] == index.search_like("4", k=1)
    assert index.search(TEXTS[7], vector=VECTORS[7], mode="hybrid")[0].hybrid_score == 1
    assert index.search(TEXTS[7], mode="keyword")[0].id == "8"


def test_an_averaged_index_takes_a_vector_as_its_query(tiny):
    index = Index.create("index", TEXTS, model=tiny)
    assert index.search(tiny.encode(TEXTS[:1])[0])[0].id == "1"
    assert_holds(index, tiny.encode(TEXTS))


@pytest.mark.parametrize(
    "form",
    [np.ndarray.tolist, np.float16, list, lambda v: pd.Series(list(v)), pd.DataFrame],
)
def test_vectors_come_in_any_form(form):
    index = Index.create("index", TEXTS, vectors=form(VECTORS))
    np.testing.assert_allclose(stored(index), UNIT, atol=1e-3)


def test_they_outlive_the_faiss_files_and_compacting(own):
    own.delete("1")
    for path in Path("index").glob("*.faiss"):
        path.unlink()
    assert Index.open("index").search(VECTORS[50])[0].id == "51"
    own.compact()
    assert_holds(own, UNIT[1:])


def test_an_update_keeps_a_vector_only_with_its_text(own):
    assert own.update([Document(TEXTS[0], "1", {"seen": True})]).replaced == 1
    assert own.update([Document(TEXTS[1], "2")], vectors=VECTORS[1:2]).unchanged == 1
    assert own.update([Document(TEXTS[2], "3")], vectors=VECTORS[9:10]).replaced == 1
    with pytest.raises(errors.ModelError, match="vectors="):
        own.update([Document("other words", "1")])
    with pytest.raises(errors.ConflictError):
        own.add([Document(TEXTS[3], "4", vector=VECTORS[0])])
    assert_holds(own, UNIT[[0, 1, 9, *range(3, 120)]])


@pytest.mark.parametrize(
    ("vectors", "cause"),
    [
        (VECTORS[:1], "1 vector came with 2 texts"),
        (VECTORS[:3], "3 vectors came with 2 texts"),
        (VECTORS[:2, :5], "5 dimensions, and must have 24"),
        (VECTORS[:2] * [[1], [np.nan]], "Vector 2 holds NaN"),
        ([[1.0], [1.0, 2.0]], "all of one length"),
        ([["a"] * 24] * 2, "row of numbers"),
        ("missing.npy", "Can't read"),
        (None, "vectors="),
    ],
)
def test_bad_vectors_change_nothing(own, vectors, cause):
    with pytest.raises(errors.VecsearchError, match=cause):
        own.add(["one", "two"], vectors=vectors)
    assert_holds(own, UNIT)


def test_a_pickled_array_is_never_loaded(own):
    np.save("objects.npy", np.array([{"a": 1}], object))
    with pytest.raises(errors.InputError, match="npy file of numbers"):
        own.add(["one"], vectors="objects.npy")


def test_an_averaged_index_refuses_vectors(tiny):
    index = Index.create("index", TEXTS[:3], model=tiny)
    for options in ({}, {"skip_duplicates": True}):
        with pytest.raises(errors.UsageError, match="averages words"):
            index.add(["one"], vectors=np.ones((1, 32)), **options)


@pytest.mark.parametrize("skip_duplicates", [False, True])
def test_an_empty_default_index_takes_the_first_vectors(index, skip_duplicates):
    index.add(TEXTS, vectors=VECTORS, skip_duplicates=skip_duplicates)
    assert_holds(index, UNIT)


def test_only_a_named_model_replaces_own_vectors(own, tiny):
    with pytest.raises(errors.UsageError, match="can't be made again"):
        own.reencode()
    assert_holds(own, UNIT)
    own.reencode(tiny)
    assert_holds(own, tiny.encode(TEXTS))


def test_lost_vectors_are_damage_that_repair_leaves_alone(own, cli):
    own.close()
    with closing(sqlite3.connect("index/index.sqlite")) as database, database:
        database.execute("DELETE FROM vectors WHERE position = 5")
    for command in (["check"], ["check", "--repair"], ["compact"]):
        assert "stored vectors are missing" in cli.error(*command, "./index")
    assert len(cli.json("export", "./index")) == 120


def test_a_model_reads_each_text_once(tiny, small_segments):
    model = WholeTexts()
    index = Index.create("index", TEXTS[:100], model=model)
    index.add(TEXTS[100:], skip_duplicates=True)
    index.update([Document(TEXTS[0], "1", {"seen": True})])
    index.search_like("2", collapse=True)
    index.compact()
    index.deduplicate()
    cluster(index, 2)
    assert_holds(index, tiny.encode(TEXTS))
    assert sorted(text for text in model.read if text not in PROBES) == sorted(TEXTS)


def test_an_object_is_supplied_again_and_no_other():
    class Reader:
        def __init__(self, seed):
            self.table = np.random.default_rng(seed).normal(size=(256, 8))

        def encode(self, texts):
            return [self.table[list(text.encode())].sum(axis=0) for text in texts]

    Index.create("index", TEXTS, model=Reader(0)).close()
    with pytest.raises(errors.ModelError, match=r"Reader.*Index\.open\(path, model="):
        Index.open("index").search(TEXTS[0])
    for other in (Reader(1), WholeTexts(8), "wordllama"):
        with pytest.raises(errors.ModelError, match="not the model"):
            Index.open("index", model=other)
    assert Index.open("index", model=Reader(0)).search(TEXTS[4])[0].id == "5"


def test_a_pickled_index_brings_its_object():
    index = Index.create("index", TEXTS, model=WholeTexts())
    assert pickle.loads(pickle.dumps(index)).search(TEXTS[4]) == index.search(TEXTS[4])


@pytest.mark.parametrize(
    ("encode", "cause"),
    [
        (lambda texts: 1 / 0, "ZeroDivisionError"),
        (lambda texts: [[1.0, 2.0]], "one vector for each text"),
        (lambda texts: np.full((len(texts), 2), np.nan), "NaN"),
        (lambda texts: np.ones((len(texts), len(texts))), "different lengths"),
    ],
)
def test_a_faulty_model_leaves_no_index(encode, cause):
    model = type("Faulty", (), {"encode": staticmethod(encode)})()
    with pytest.raises(errors.ModelError, match=cause):
        Index.create("index", TEXTS, model=model)
    assert not Path("index").exists()


def test_duplicates_and_clusters_go_by_the_vectors():
    texts = ["the ferry leaves at noon today", "The ferry leaves at noon today!", "other words"]
    near, far = [[1, 0], [1, 0.01], [0, 1]], [[1, 0], [0, 1], [1, 0.01]]
    assert deduplicate(texts, vectors=near).kept == [0, 2]
    assert deduplicate(texts, vectors=far).kept == [0, 1, 2]
    assert deduplicate(texts, vectors=far, guards=False).kept == [0, 1]
    labels = cluster(texts, 2, vectors=far).labels
    assert labels[0] == labels[2] != labels[1]
    index = Index.create("index", texts[:1], vectors=near[:1])
    assert [m.position for m in index.find_duplicates(texts[1:], vectors=near[1:])] == [0]
    assert index.add(texts[1:], vectors=near[1:], skip_duplicates=True).added == 1
    index.add(texts[1:2], vectors=near[1:2])
    assert [hit.duplicates for hit in index.search([1, 0], collapse=True)] == [1, 0]
    assert index.deduplicate(delete=True).result.kept == [0, 1]


def test_the_command_line_carries_vectors_in_and_out(cli):
    source = write("texts.txt", "\n".join(TEXTS))
    np.save("X.npy", VECTORS)
    np.save("q.npy", VECTORS[6])
    cli("build", "a", source, "--vectors", "X.npy")
    assert cli.json("query", "a", "--vectors", "q.npy")[0]["hits"][0]["id"] == "7"
    found = cli.json("query", "a", "--from", source, "--vectors", "X.npy", "-k", 1)
    assert [result["hits"][0]["text"] for result in found] == TEXTS
    assert "--vectors" in cli.error("query", "a", "a text")
    backup = write("a.jsonl", cli("export", "a", "--vectors").stdout)
    assert json.loads(backup.read_text().splitlines()[0])["vector"] == pytest.approx(UNIT[0])
    cli("build", "b", backup)
    assert_holds(Index.open("indexes/b"), UNIT)
    assert cli.json("update", "a", backup)["unchanged"] == 120
    assert cli.json("dedupe", source, "--vectors", "X.npy")["duplicates"] == []
    assert len(cli.json("cluster", source, "--vectors", "X.npy", "-k", 3)) == 3
    assert "X.npy" in cli.error("dedupe", source, "--vectors", "X.npy", "-o", "X.npy", status=2)


def test_the_server_takes_vectors(own):
    app = create_app(own, writable=True, token="a-long-secret")
    client = TestClient(app, "http://localhost", headers={"Authorization": "Bearer a-long-secret"})
    new = {"text": "new", "id": "n", "vector": [1] * 24}
    assert client.post("/documents", json={"documents": [new]}).json()["added"] == 1
    [result] = client.post("/search", json={"vectors": [[2] * 24], "k": 1}).json()["results"]
    assert (result["hits"][0]["id"], result["hits"][0]["score"]) == ("n", 1)
    assert len(client.get("/search?like=n&highlight=true").json()["hits"]) == 10
    assert 400 <= client.post("/search", json={"vectors": [[2]]}).status_code < 500
    assert 400 <= client.get("/search?q=words").status_code < 500
