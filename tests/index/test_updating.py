"""What `update` and `build --replace` keep, and what `delete` leaves in the files."""

import random
import re
import sqlite3
from pathlib import Path

import pytest
from conftest import WORDS, contents_elsewhere, made_up_texts, write

from vecsearch import Document, Index, errors, limits


@pytest.mark.parametrize("content", ["", "\n\n", "id,text\n"])
def test_an_empty_source_replaces_nothing(cli, content):
    cli("build", "i", "-", input="precious\n")
    source = write("rows.csv", content) if "," in content else "-"
    assert "nothing changed" in cli.error("build", "i", source, "--replace", input=content)
    assert [row["text"] for row in cli.json("export", "i")] == ["precious"]


def test_python_empties_an_index_only_by_naming_no_documents(index):
    index.add(["precious"])
    for nothing in ([], iter(())):
        with pytest.raises(errors.InputError, match="nothing changed"):
            Index.create(index.path, nothing, replace=True)
    assert len(index) == 1
    assert len(Index.create(index.path, replace=True)) == 0
    assert len(Index.create(index.path, [], replace=True)) == 0


def test_update_keeps_the_keys_that_are_not_given(cli):
    cli("build", "i", write("all.csv", "id,text,topic,year\na,old,food,2020\nb,other,cars,2021\n"))
    cli("update", "i", write("texts.csv", "id,text\na,new\n"))
    assert cli.json("get", "i", "a")[0]["metadata"] == {"topic": "food", "year": "2020"}
    changes = write("c.jsonl", '{"id": "a", "text": "new", "year": null, "by": "me"}')
    assert cli.json("update", "i", changes)["replaced"] == 1
    assert cli.json("update", "i", changes)["unchanged"] == 1
    [hit] = cli.json("query", "i", "new", "--mode", "keyword", "--where", "by=me")
    assert hit["metadata"] == {"topic": "food", "by": "me"}
    cli("update", "i", "texts.csv", "--prune")
    assert cli.json("export", "i") == [{"id": "a", "text": "new", "metadata": {}}]
    cli("check", "i")


def test_merging_reaches_nested_keys_and_repeated_ids(index):
    first = Document("t", "a", {"user": {"name": "x", "age": 3}, "tags": [1, 2], "gap": None})
    index.add([first])
    assert index.update([first]).unchanged == 1
    index.update(
        [
            Document("t", "a", {"user": {"age": None}}),
            Document("t", "b", {"n": 1}),
            Document("t", "a", {"tags": [3]}),
            Document("t", "b", {"m": 2}),
        ]
    )
    assert [d.metadata for d in index] == [
        {"user": {"name": "x"}, "tags": [3], "gap": None},
        {"n": 1, "m": 2},
    ]


def test_merged_metadata_keeps_to_the_limit(index):
    most = "x" * (limits.METADATA_BYTES * 2 // 3)
    index.add([Document("t", "a", {"one": most})])
    with pytest.raises(errors.LimitError):
        index.update([Document("t", "a", {"two": most})])
    assert list(index.get("a").metadata) == ["one"]


@pytest.mark.parametrize("rows", ["id,topic\na,fresh fruit and other food\n", "id,mood\na,good\n"])
def test_labels_never_take_the_place_of_texts(cli, rows):
    cli("build", "i", write("all.csv", "id,text,topic\na,an apple a day,food\n"))
    assert "looks like metadata" in cli.error("update", "i", write("labels.csv", rows))
    assert cli.json("update", "i", write("b.csv", "id,body\na,a pear a day\n"))["replaced"] == 1


@pytest.fixture
def careless_sqlite(monkeypatch):
    """A build that doesn't wipe deleted content unless it is told to."""
    connect = sqlite3.connect

    def careless(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA secure_delete = OFF")
        return connection

    monkeypatch.setattr(sqlite3, "connect", careless)


def secrets_on_disk():
    return set(re.findall(rb"(?i)xq(\d+)z", b" ".join(contents_elsewhere("index"))))


@pytest.mark.parametrize("way", ["delete", "update", "prune", "replace"])
@pytest.mark.parametrize("length", [1, 3000])
def test_removed_text_leaves_the_files_at_once(careless_sqlite, tiny, way, length):
    others = [Document(text, f"d{n}") for n, text in enumerate(made_up_texts(500))]
    secret = Document("my pin is xq1z " * length, "s", {"note": "xq2z"})
    with Index.create("index", [*others[:250], secret, *others[250:]], model=tiny) as index:
        assert secrets_on_disk() == {b"1", b"2"}
        if way == "delete":
            index.delete("s")
        elif way == "update":
            index.update([Document(WORDS[0], "s", {"note": None})])
        elif way == "prune":
            index.update(others, prune=True)
        else:
            Index.create("index", others, model=tiny, replace=True)
        assert secrets_on_disk() == set()
        assert index.check() == []


def test_rows_that_have_moved_between_pages_leave_no_copy(careless_sqlite, tiny):
    draw, standing = random.Random(0), {}
    with Index.create("index", model=tiny) as index:
        for step in range(40):
            keys = [str(draw.randrange(600)) for _ in range(60)]
            texts = {k: f"XQ{step * 1000 + int(k)}Z " + "word " * draw.randrange(90) for k in keys}
            index.update([Document(text, key) for key, text in texts.items()])
            standing |= texts
            doomed = draw.sample(sorted(standing), 25)
            index.delete(doomed)
            standing = {key: text for key, text in standing.items() if key not in doomed}
        assert secrets_on_disk() == {t.split()[0][2:-1].encode() for t in standing.values()}
    assert not Path("index/index.sqlite-wal").exists()
