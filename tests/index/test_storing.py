import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from conftest import WORDS, contents, contents_elsewhere, made_up_texts, python, write

from vecsearch import Document, Index, VecsearchError, errors
from vecsearch.batches import BATCH_ROWS


def ids(index):
    return [document.id for document in index]


def test_ids_are_never_reused(index):
    index.add(["apple pie", "bicycle wheel", "cello music"])
    index.delete(["1"])
    index.add(["desert sand"])
    index.delete(["4"])
    assert index.add(["eagle nest"]).numbered == range(5, 6)
    reopened = Index.open(index.path)
    assert ids(reopened) == ["2", "3", "5"]
    assert all(reopened.search(document.text)[0].id == document.id for document in reopened)


def test_numbers_pass_over_ids_in_use(index):
    index.add([Document("a", "2"), "b", "c", Document("d", "3"), "e"])
    index.add([Document("f", "6")])
    index.add(["g", "h"])
    assert [(d.id, d.text) for d in index] == list(zip("21435678", "abcdefgh", strict=True))


def test_a_given_id_wins_over_a_number_from_earlier_in_the_call(tiny):
    with Index.create(
        "index", [*["filler"] * (BATCH_ROWS + 600), Document("mine", "7")], model=tiny
    ) as index:
        assert index.get("7").text == "mine"
        assert len(set(ids(index))) == BATCH_ROWS + 601


def test_every_copy_is_stored(index):
    assert index.add(["same"] * 3).added == 3
    assert [hit.id for hit in index.search("same")] == ["1", "2", "3"]


def test_add_skips_the_identical_and_refuses_the_different(index):
    index.add([Document("text", "a", {"x": 1, "y": 2})])
    assert index.add([Document("text", "a", {"y": 2, "x": 1})]).unchanged == 1
    for other in (
        Document("other", "a", {"x": 1, "y": 2}),
        Document("text", "a", {"x": True, "y": 2}),
    ):
        with pytest.raises(errors.ConflictError, match="use update"):
            index.add(["new", other])
    assert ids(index) == ["a"]
    assert index.revision == 2


def test_update_keeps_the_order_and_applies_metadata(index):
    index.add([Document("same", "a"), Document("same", "b"), Document("same", "c")])
    report = index.update(
        [Document("same", "a", {"n": 1}), Document("same", "b"), Document("new", "d")]
    )
    assert (report.added, report.replaced, report.unchanged) == (1, 1, 1)
    assert [hit.id for hit in index.search("same", k=3)] == ["a", "b", "c"]
    assert [hit.id for hit in index.search("same", where={"n": 1})] == ["a"]
    with pytest.raises(errors.InputError, match="needs an id"):
        index.update(["no id"])


@pytest.mark.parametrize("between", [0, 3 * BATCH_ROWS])
def test_an_id_that_occurs_twice(cli, between):
    filler = "".join(f"f{n},filler\n" for n in range(between))
    write("twice.csv", f"id,text\na,first\n{filler}a,second\n")
    message = cli.error("build", "i", "twice.csv")
    assert "line 2 " in message
    assert f"line {between + 3};" in message
    assert not Path("indexes/i").exists()
    cli("build", "i", "-", input="other\n")
    assert "line 2 " in cli.error("add", "i", "twice.csv")
    assert "the last was taken" in cli("update", "i", "twice.csv").stderr
    assert cli.json("query", "i", "second", "-k", 1)[0] | {"metadata": 0} == {
        "id": "a",
        "score": 1,
        "text": "second",
        "metadata": 0,
    }
    cli("check", "i")


def test_deleting(index):
    index.add([Document("text", key, {"n": int(key)}) for key in ("1", "2", "12", "13")])
    assert index.delete([]) == index.delete([], where={"n": 1}) == index.delete(["nope"]) == 0
    for mistake in ({}, {"where": {}}, {"where": {"$and": []}}, {"ids": [None]}):
        with pytest.raises(errors.UsageError):
            index.delete(**mistake)
    assert index.delete(where={"typo": {"$ne": 1}}) == 0
    assert index.delete("12") == 1
    assert ids(index) == ["1", "2", "13"]
    assert index.delete(["1", "13"], where={"n": {"$gt": 1}}) == 1
    assert ("1" in index, "13" in index, index.get("13"), len(index)) == (True, False, None, 2)


def test_pruning(cli):
    write("notes/a.md", "about apples")
    write("notes/deep/b.txt", "about boats")
    write("notes/c.html", "<p>about cars</p>")
    cli("build", "i", "notes")
    write("notes/a.md", "about apricots")
    Path("notes/c.html").unlink()
    done = cli.json("update", "i", "notes", "--prune")
    assert (done["replaced"], done["unchanged"], done["deleted"], done["documents"]) == (1, 1, 1, 2)
    Path("empty").mkdir()
    for source in ("empty", "missing", write("header.csv", "id,text\n"), write("bad.jsonl", "{")):
        cli.error("update", "i", source, "--prune")
    assert ids(Index.open("indexes/i")) == ["a.md", "deep/b.txt"]


def test_two_handles_see_each_other(index):
    other = Index.open(index.path)
    assert other.search("apple") == []
    index.add(["apple"])
    other.add(["pear"])
    for handle in (index, other, Index.open(index.path)):
        assert [hit.text for hit in handle.search("apple")] == ["apple", "pear"]


def test_a_handle_follows_a_replacement(index, tiny):
    index.add(["apple"])
    index.search("apple")
    Index.create(index.path, [WORDS[0]], model=tiny, replace=True)
    assert [hit.text for hit in index.search(WORDS[0])] == [WORDS[0]]
    shutil.rmtree(index.path)
    with pytest.raises(errors.IndexNotFoundError):
        index.add(["lost"])
    Index.create(index.path, ["pear"])
    assert [hit.text for hit in index.search("pear")] == ["pear"]


def test_export_and_build_round_trip(cli):
    documents = [
        Document(
            "line\nbreak \x00 \x9b 😀",
            key,
            {"text": "t", "id": 2**70, "deep": {"a": [1.5, None, True]}},
        )
        for key in ("1294030472427835393", "007", "0")
    ] + [Document("", "empty"), Document("x", "nested", {"metadata": {"a": 1}})]
    Index.create("indexes/a", documents)
    cli("build", "b", "-", input=cli("export", "a").stdout)
    assert list(Index.open("indexes/b")) == documents
    assert cli.json("get", "b", "007") == [documents[1].as_dict()]
    assert "no document with id '7'" in cli.error("get", "b", "7")
    assert cli("export", "a", "--csv").stdout.startswith("id,text,metadata.text,metadata.id,deep")


def test_compacting_removes_deleted_text(tiny, small_segments):
    doomed = [f"{text} xsecret{n}" for n, text in enumerate(made_up_texts(4900))]
    with Index.create("index", doomed + made_up_texts(100), model=tiny) as index:
        reader = Index.open("index")
        reader.search(WORDS[0])
        index.update([Document("changed", "1")])
        before = index.size_in_bytes
        index.delete(map(str, range(2, 4901)))
        index.compact()
        assert index.size_in_bytes < before / 4
        assert not any(b"xsecret" in content for content in contents_elsewhere("index"))
        assert len(reader.search(WORDS[0], k=500)) == 100
        assert index.check() == []


def test_an_unusual_folder_name(cli):
    cli("build", "données/索引 1 #?%20", "-", input="apple\n")
    assert cli.json("query", "données/索引 1 #?%20", "apple")[0]["score"] == 1


READ_ONLY = """
import os, sys, vecsearch
warm = vecsearch.Index.create(sys.argv[2], ["x"])  # loads modules while they can still be read
warm.search("x", mode="hybrid"), warm.check()
if os.geteuid() == 0:
    os.setuid(65534)
index = vecsearch.Index.open(sys.argv[1])
print(index.search("apple", mode="hybrid")[0].text, len(index.check()))
try:
    index.add(["more"])
except vecsearch.VecsearchError as error:
    print(error)
"""


@pytest.mark.parametrize("lose_vectors", [False, True])
def test_a_read_only_folder(lose_vectors):
    with tempfile.TemporaryDirectory() as parent:
        folder = Path(parent, "index")
        Index.create(folder, ["apple pie", "boat"]).close()
        for path in folder.iterdir():
            path.unlink() if lose_vectors and path.suffix == ".faiss" else path.chmod(0o444)
        Path(parent).chmod(0o755)
        folder.chmod(0o555)
        before = contents(folder)
        found, refusal = python(READ_ONLY, folder, "warm").stdout.splitlines()
        assert found == f"apple pie {int(lose_vectors)}"
        assert "readonly" in refusal or "read-only" in refusal
        assert contents(folder) == before


def test_building_never_takes_over_other_files(cli):
    write("photos/cat.jpg", "precious")
    with closing(sqlite3.connect(write("other/index.sqlite", ""))) as database:
        database.execute("CREATE TABLE mine (x)")
    for folder in ("./photos", "./other"):
        before = contents(folder)
        cli.error("build", folder, "-", "--replace", input="text\n")
        assert contents(folder) == before
    cli("build", "i", "-", input="old\n")
    assert "--replace" in cli.error("build", "i", "-", input="new\n")
    cli.error("build", "i", write("bad.jsonl", '{"text": "ok"}\n{'), "--replace")
    assert json.loads(cli("export", "i").stdout)["text"] == "old"
    cli("build", "i", "-", "--replace", input="new\n")
    assert json.loads(cli("export", "i").stdout) == {"id": "1", "text": "new", "metadata": {}}


def test_names_and_the_home_folder(cli, monkeypatch):
    monkeypatch.setenv("VECSEARCH_HOME", "home")
    assert cli.json("list") == []
    cli("build", "a", "-", input="one\n...\n")
    assert [(row["name"], row["documents"]) for row in cli.json("list")] == [("a", 2)]
    assert cli.json("info", "home/a")["without_known_words"] == 1
    assert "choose from a" in cli.error("query", "b", "text")
    assert os.listdir("home") == ["a"]  # noqa: PTH208


def test_the_report_counts_texts_without_known_words(tiny, small_segments):
    with Index.create("index", ["?", *made_up_texts(500), ""], model=tiny) as index:
        assert index.build_report.without_known_words == 2
        assert index.add(["unknown", WORDS[0]]).without_known_words == 1
        assert index.update([Document("", str(n)) for n in range(2, 22)]).without_known_words == 20
        assert index.info()["without_known_words"] == 23


@pytest.mark.parametrize(
    "documents",
    [
        "one string",
        5,
        {"text": "a dict"},
        [None],
        [b"bytes"],
        [Document(5)],
        [Document("a", ["id"])],
        [Document("a", metadata={"x": float("nan")})],
        [Document("a", metadata={"x": object()})],
        [Document("a", metadata=["list"])],
        ["lone \udc80"],
        [Document("a", metadata={"x": "\ud800"})],
    ],
)
def test_bad_documents_change_nothing(index, documents):
    with pytest.raises(VecsearchError):
        index.add(["good", *documents] if isinstance(documents, list) else documents)
    assert len(index) == 0


def test_callers_own_values_and_errors_pass_through(index):
    given = {"text": "a", "id": np.int64(5), "n": np.float32(1.5), "tags": ("x",)}
    index.add([given])
    assert index.get("5").metadata == {"n": 1.5, "tags": ["x"]}
    assert "text" in given

    def failing():
        yield "fine"
        raise OSError("mine")

    with pytest.raises(OSError, match="mine"):
        index.add(failing())
    with pytest.raises(errors.UsageError, match="inside one of its own writes"):
        index.add(str(index.add(["inner"])) for _ in range(1))
    index.close()
    with pytest.raises(errors.UsageError, match="closed"):
        index.search("a")
