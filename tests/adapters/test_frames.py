"""Frames in and out, joins, and notebooks."""

import csv
import pickle

import narwhals
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import python, write

from vecsearch import Document, Index, cluster, deduplicate, embed, errors, read

COLUMNS = {
    "key": ["a", "b", "c", "d"],
    "body": ["orange juice", "steam train", "Orange juice", None],
    "topic": ["x", None, "y", "z"],
}
STORED = [
    Document("orange juice", "j", {"topic": "drink", "n": 569949968750010370}),
    Document("steam train", "t", {"topic": 7, "tags": ["a"], "user": {"name": "x"}}),
]
LIBRARIES = ["pandas", "polars", "pyarrow"]


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def frame(request):
    return request.param(COLUMNS)


@pytest.fixture
def stored(index):
    index.add(STORED)
    return index


def columns(native):
    table = narwhals.from_native(native).lazy().collect()
    return {
        c.name: [
            None if gap else v for v, gap in zip(c.to_list(), c.is_null().to_list(), strict=True)
        ]
        for c in table.iter_columns()
    }


def test_every_function_takes_a_frames_columns(frame):
    named = {"text": "body", "id": "key"}
    with Index.create("i", frame, **named) as index:
        assert list(index)[1] == Document("steam train", "b", {"topic": None})
        assert index.add(frame, **named).unchanged == index.update(frame, **named).unchanged == 4
        assert [match.id for match in index.find_duplicates(frame, **named)] == ["a", "b", "c"]
    assert cluster(frame, 2, **named).ids == COLUMNS["key"]
    assert embed(frame, "v.npy", **named).rows == 4
    for other in (frame, ["steam train", "orange juice"], pd.Series(COLUMNS["body"])):
        assert deduplicate(frame, text="body", against=other).kept == [3]


def test_the_kept_rows_come_back_in_their_own_type(frame):
    result = deduplicate(frame, text="body")
    assert type(result.select(frame)) is type(frame)
    assert columns(result.select(frame))["key"] == ["a", "b", "d"]
    assert result.select(COLUMNS["key"]) == result.select(np.array(COLUMNS["key"])).tolist()
    for wrong in (pd.DataFrame({"a": [1]}), ["a"], "abcd"):
        with pytest.raises(errors.UsageError, match="4"):
            result.select(wrong)


def test_a_lazy_frame_is_collected_once():
    texts = [f"copy {n % 20}" for n in range(200)]
    shuffled = pl.LazyFrame({"text": texts}).select(pl.col("text").shuffle())
    assert sorted(deduplicate(shuffled).select(shuffled).collect()["text"]) == sorted(set(texts))


@pytest.mark.parametrize("make", [pd.Series, pl.Series, pa.array, lambda v: pa.chunked_array([v])])
def test_one_column_is_the_texts(make):
    column = make(COLUMNS["body"])
    assert len(deduplicate(column).select(column)) == 3


def test_a_named_index_is_kept():
    def first(frame, **options):
        document = next(iter(read(frame, **options)))
        return document.id, document.metadata

    plain = pd.DataFrame({"key": ["a", "b"], "n": [5, 5], "text": ["one", "two"]})
    assert first(plain) == (None, {"key": "a", "n": 5})
    assert (
        first(plain.set_index("key"))
        == first(plain.set_index("key", drop=False))
        == ("a", {"n": 5})
    )
    assert first(plain.set_index("key")["text"]) == ("a", {})
    for unfit in ("n", ["key", "n"], "text"):
        assert first(plain.set_index(unfit)) == first(plain)
    assert first(plain.set_index("key"), id="n") == ("5", {"key": "a"})
    assert first(plain.assign(id=[8, 9]).set_index("key")) == ("8", {"key": "a", "n": 5})
    assert first(plain.rename_axis("n")) == ("0", {"key": "a", "n": 5})
    days = pd.date_range("2024-01-01", periods=2, name="day")
    assert first(plain[["text"]].set_index(days)) == (None, {"day": "2024-01-01T00:00:00"})


@pytest.mark.parametrize("library", LIBRARIES)
def test_results_become_frames(stored, library):
    hits = stored.search("orange juice")
    found = columns(hits.to_frame(library))
    assert type(hits.to_frame(library)).__module__.startswith(library)
    assert (found["id"], found["n"]) == (["j", "t"], [569949968750010370, None])
    assert list(map(str, found["topic"])) == ["drink", "7"]
    assert columns(stored.search_many(["juice", "train"], 1).to_frame(library))["query"] == [0, 1]
    assert list(columns(stored.search("").to_frame(library))) == ["id", "score", "text"]
    assert columns(stored.find_duplicates(["Steam train"]).to_frame(library))["of"] == ["t"]
    result = deduplicate(COLUMNS["body"][:3])
    assert columns(result.to_frame(library))["of_text"] == ["orange juice"]
    assert columns(result.duplicates.to_frame(library))["position"] == [2]
    topics = cluster(COLUMNS["body"][:3], 2)
    assert columns(topics.to_frame(library))["cluster"] == [0, 1, 0]
    assert columns(topics.clusters.to_frame(library))["size"] == [2, 1]
    assert pickle.loads(pickle.dumps(hits)) == list(hits)


def test_a_join_keeps_both_sides_and_every_row(stored, frame):
    joined = stored.match(frame, text="body", min_score=0.9)
    found = columns(joined)
    assert type(joined) is type(frame)
    assert list(found)[:7] == ["key", "body", "query_topic", "id", "score", "text", "topic"]
    assert (found["query_topic"], found["id"]) == (COLUMNS["topic"], ["j", "t", "j", None])
    assert columns(stored.match(frame, 2, text="body"))["key"] == list("aabbccd")


def test_a_join_keeps_a_pandas_index(stored):
    frame = pd.DataFrame({"text": ["train", "juice"], 3: [1, 2]}, index=[9, 9])
    joined = stored.match(frame, 2)
    assert (list(joined.index), list(joined["id"])) == ([9] * 4, list("tjjt"))
    assert list(stored.match(frame[:0]).columns) == ["query_text", 3, "id", "score", "text"]


def test_the_command_line_joins(stored, cli):
    write("left.csv", "id,text,topic,owner\n1,orange juice,mine,=Ann\n2,volcano,,Bo\n")
    asked = "query", stored.path, "--from", "left.csv", "-k", "1", "--min-score", "0.9"
    first, second = csv.DictReader(cli(*asked, "--csv").stdout.splitlines())
    assert list(first.values())[:8] == [
        "orange juice",
        "1",
        "mine",
        "'=Ann",
        "j",
        "1.0",
        "orange juice",
        "drink",
    ]
    assert (first["query_topic"], second["owner"], second["id"]) == ("mine", "Bo", "")
    assert cli.json(*asked)[1]["query_metadata"] == {"topic": "", "owner": "Bo"}


def test_a_notebook_shows_tables_in_which_text_stays_text(index):
    texts = [f"<script>x</script> copy {n // 2}" for n in range(80)]
    index.add(texts)
    for result in (index.search("copy", 40), deduplicate(texts), cluster(texts, 2)):
        shown = result._repr_html_()
        assert "<table>" in shown and "&lt;script&gt;" in shown and "<script" not in shown
    assert "The first 30 of 40" in deduplicate(texts)._repr_html_()


NOTEBOOK = """
import time
from IPython.core.interactiveshell import InteractiveShell
import vecsearch

shell = InteractiveShell.instance()
shell.kernel = None
shell.display_pub.publish = lambda data, **rest: print(repr(data["text/html"]))
vecsearch.deduplicate(time.sleep(0.6) or text for text in ["a text"])
"""


def test_a_notebook_shows_progress_and_then_clears_it(monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    shown = python(NOTEBOOK, check=True).stdout.splitlines()
    assert shown[:2] == ["'Reading <progress></progress>'", "''"]
