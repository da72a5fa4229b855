import operator
from datetime import UTC, date, datetime
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import made_up_texts, write
from hypothesis import given
from hypothesis import strategies as st

from vecsearch import Document, Index, deduplicate, read
from vecsearch.errors import FilterError
from vecsearch.filters.columns import Column, values_of
from vecsearch.filters.evaluation import evaluate
from vecsearch.filters.parsing import from_expressions, parse_filter
from vecsearch.index import reader
from vecsearch.store.snapshot import Snapshot

ROWS = {
    "a": {"n": 17, "day": "2024-01-31", "tags": ["x", 1], "user": {"name": "Ann"}, 'é"': 1},
    "b": {"n": "18", "day": "2024-02-01", "ok": True, "big": 2**63 + 1},
    "c": {"n": 65.0, "ok": 1, "big": str(2**63), "user.name": "Bob"},
    "d": {"n": "sixty", "ok": None, "tags": "xyz"},
    "e": {},
}


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"n": {"$gte": 18, "$lte": 65}}, "bc"),
        ({"n": 18}, "b"),
        ({"n": "17"}, ""),
        ({"n": {"$ne": 17}}, "bcd"),
        ({"n": {"$in": [65, "sixty"]}}, "cd"),
        ({"n": {"$nin": [17, 18]}}, "cd"),
        ({"n": {"$in": []}}, ""),
        ({"day": {"$gt": "2024-01-31"}}, "b"),
        ({"day": {"$lte": date(2024, 1, 31)}}, "a"),
        ({"ok": True}, "b"),
        ({"ok": 1}, "c"),
        ({"ok": None}, "d"),
        ({"big": {"$gt": 2**63}}, "b"),
        ({"tags": {"$contains": "x"}}, "ad"),
        ({"tags": {"$contains": 1}}, "a"),
        ({"user.name": {"$in": ["Ann", "Bob"]}}, "ac"),
        ({'é"': 1}, "a"),
        ({"$or": [{"n": 17}, {"ok": True}], "day": {"$lt": "2024-02"}}, "a"),
    ],
)
def test_filters(index, where, expected):
    index.add([Document("text", key, metadata) for key, metadata in ROWS.items()])
    assert "".join(hit.id for hit in index.search("text", where=where)) == expected
    assert index.delete(where=where) == len(expected)


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ({"n": {"$gtt": 1}}, r"\$gtt"),
        ({"$not": {}}, r"\$not"),
        ({}, "empty"),
        ({"n": {}}, "empty"),
        ({"n": [1, 2]}, r"use \$in"),
        ({"n": {"$in": "ab"}}, "a list"),
        ({"n": {"$gt": None}}, "a number or a text"),
        ({"n": float("nan")}, "nan"),
        ("n=1", "looks like"),
        ({"n": {"$in": list(range(100_001))}}, "at most"),
    ],
)
def test_wrong_filters(index, where, cause):
    with pytest.raises(FilterError, match=cause):
        index.search("text", where=where)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (["n>9"], "b"),
        (["n >= 9", "n<10"], "a"),
        (["n=9.0"], "a"),
        (["n!=9"], "b"),
        (["code=007"], "a"),
        (["code='7'"], "b"),
        (["note=a=b"], "a"),
        (["note="], "b"),
        (["note~=b"], "a"),
        (['{"n": {"$in": [10]}}'], "b"),
    ],
)
def test_typed_filters_on_csv_cells(cli, typed, expected):
    cli("build", "i", write("t.csv", "id,text,n,code,note\na,x,9,007,a=b\nb,x,10,7,\n"))
    arguments = [part for expression in typed for part in ("--where", expression)]
    assert "".join(hit["id"] for hit in cli.json("query", "i", "x", *arguments)) == expected


def test_mistakes_are_named(cli):
    cli("build", "i", write("t.csv", 'text;price;day\nx;"1,5";03/04/2024\n'))
    result = cli("query", "i", "x", "--where", "colour!=red", "--json")
    assert (result.stdout, "'day', 'price'" in result.stderr) == ("[]\n", True)
    for typed, cause in [
        ("price", "not a filter"),
        ("price=>1", "not a filter"),
        ("", "not a filter"),
        ("{bad", "JSON"),
        ("price>1", "'1,5'"),
        ("day>2024-01-01", "'03/04/2024'"),
        ("[" * 10**5, "not a filter"),
        ('{"$and":[' * 40 + '{"a":1}' + "]}" * 40, "nested"),
    ]:
        assert cause in cli.error("delete", "i", "--where", typed, status=2)


def test_a_range_says_what_it_cannot_compare(cli):
    cli("build", "i", write("t.csv", "text,weight,day\nx,12 kg,45352\n"))
    assert "'12 kg'" in cli("query", "i", "x", "--where", "weight>5").stderr
    assert "45352" in cli("query", "i", "x", "--where", "day>2024-01-01").stderr


VALUES = st.sampled_from(
    [0, 1, 1.0, 2.5, -3, "1", "2.50", "a", "b", "", True, False, None, [7], {"x": 1}]
)
COMPARISONS = {
    "$eq": operator.eq,
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


@given(
    st.lists(st.dictionaries(st.just("k"), VALUES)),
    st.sampled_from(list(COMPARISONS)),
    st.sampled_from([0, 1, 2, 2.5, "1", "a", "ab"]),
)
def test_columns_agree_with_comparing_one_by_one(rows, name, operand):
    def passes(value):
        if isinstance(operand, str):
            return isinstance(value, str) and value != "" and COMPARISONS[name](value, operand)
        is_number = type(value) in (int, float) or value in ("1", "2.50")
        return is_number and COMPARISONS[name](float(value), operand)

    table = SimpleNamespace(
        live=np.ones(len(rows), bool), column=lambda key: Column(values_of(rows, key))
    )
    [mask] = evaluate(parse_filter({"k": {name: operand}}), [table]).rows
    assert mask.tolist() == ["k" in row and passes(row["k"]) for row in rows]


def holding(index, cells):
    index.add([Document("text", str(n), {"k": cell}) for n, cell in enumerate(cells)])


def passing(index, where):
    where = from_expressions([where]) if isinstance(where, str) else {"k": where}
    return [document.metadata["k"] for document in index.documents(where=where)]


OLD = ["2019-05-01", "Tue Feb 24 11:35:52 +0000 2015", "3 March 2015", "2020-01-01T01:00+02:00"]
NEW = ["2024-3-4", "Mon, 01 Jan 2024 09:00:00 GMT", "2019-12-31 23:00:00 -0800", "25/12/2021"]
LISTS = [["keep", "x"], '["keep","x"]', "['keep', 'x']", "keep"]


@pytest.mark.parametrize(
    ("where", "matched", "others"),
    [
        ("k<2020-01-01", OLD, [*NEW, "", " ", "N/A", "unknown", None, "2020-01-01", 5]),
        ("k>1 Jan 2020", NEW, [*OLD, "", "N/A", "2020-01-01"]),
        ({"$lt": datetime(2020, 1, 1, tzinfo=UTC)}, OLD, NEW),
        ({"$gte": np.datetime64("2020-01-01T00:00:00.000000000")}, NEW, OLD),
        ({"$gte": "2020"}, NEW, OLD),
        ("k=2024-03-04", ["2024-3-4", "4 March 2024"], ["2024-03-05", "01/02/2023"]),
        ("k=03/04/2024", ["03/04/2024"], ["2024-04-03"]),
        ("k<m", ["apple"], ["", "n/a", "pear"]),
        ("k=1.10", ["1.10", 1.1], ["1.1", "1.100"]),
        ("k=1.1", ["1.1", 1.1], ["1.10", "01.1"]),
        ("k!=1.10", ["1.1"], ["1.10"]),
        ("k=7", ["7", "7.0", " 7", 7], ["007", "7e0"]),
        ("k=007", ["007"], ["7", 7]),
        ("k=0", ["0", 0], [False, ""]),
        (1.1, ["1.10", "1.1", 1.1], ["x"]),
        ("k=keep", LISTS, [["keeper"], "keeper", {"keep": 1}]),
        ("k!=keep", [["x"], [], "x", "[x]"], [*LISTS, [["keep"]], {"a": "keep"}, [{"a": "keep"}]]),
        ({"$nin": [1, "x"]}, [[2]], [[1, 2], ["1"], ["x"]]),
        ("k~1", [[1], ["1"], "a1"], [[12]]),
        ("k=true", [True, "True", "TRUE", "true"], [1, False, "False"]),
        ("k=True", [True, "True", "TRUE", "true"], [1, False]),
        ("k!=TRUE", [False, "False"], [True, "True"]),
        (False, [False, "FALSE"], [0, "", None]),
        ("k='true'", ["true"], [True, "True"]),
        ("k=null", [None, "null"], [""]),
    ],
)
def test_cells_as_people_write_them(index, where, matched, others):
    holding(index, [*matched, *others])
    assert passing(index, where) == matched


@pytest.mark.parametrize(
    ("cell", "fixed", "typed"),
    [("04.03.25", "2025-03-04", "k>2025-01-01"), ("1,500", "1500", "k>100")],
)
def test_two_readings_are_refused_anywhere_and_only_while_they_stand(tiny, cell, fixed, typed):
    usual = [
        f"2019-05-01 {n // 3600:02}:{n // 60 % 60:02}:{n % 60:02}" if "-" in typed else str(-n)
        for n in range(12_000)
    ]
    documents = [
        Document(t, metadata={"k": k})
        for t, k in zip(made_up_texts(12_001), [*usual, cell], strict=True)
    ]
    where = from_expressions([typed])
    with Index.create("index", documents, model=tiny) as index:
        for attempt in (Index.open("index").search, index.search, index.search):
            with pytest.raises(FilterError, match=f"'{cell}' .id '12001'"):
                attempt(documents[0].text, k=1, where=where)
        with pytest.raises(FilterError, match=cell):
            index.delete(where=where)
        index.update([Document("text", "12001", {"k": fixed})])
        assert passing(index, typed) == [fixed]


@pytest.mark.parametrize(
    ("cells", "typed", "cause"),
    [
        (["2024-01-01"], "k<yesterday", "holds dates"),
        (["2024-01-01"], "k<2024-02-30", "holds dates"),
        (["2024-01-01"], "k<03/04/2024", "two readings"),
        (["100"], "k<20k", "holds numbers"),
        (["03/04/2024"], "k!=2024-04-03", "two readings"),
        (["United", "Delta"], "k!=united", "also delete those with 'United'"),
        (["9.50"], "k!=9.5", "also delete those with '9.50'"),
        ([["Keep"]], "k!=keep", "also delete those with 'Keep'"),
    ],
)
def test_a_filter_that_cannot_mean_what_it_says_deletes_nothing(index, cells, typed, cause):
    holding(index, cells)
    with pytest.raises(FilterError, match=cause):
        index.delete(where=from_expressions([typed]))
    assert len(index) == len(cells)


@pytest.mark.parametrize(
    ("typed", "named"),
    [("united", "'United'."), ("Untied", "'United'."), ("zzz", "'Delta', 'United'.")],
)
def test_a_value_that_matches_nothing_names_the_nearest(index, caplog, typed, named):
    holding(index, ["Delta", "Delta", "United", "united"])
    passing(index, "k=Delta")
    index.delete("3")
    assert passing(index, f"k={typed}") == []
    assert f"nearest values: {named}" in caplog.text


def test_narrow_floats_are_the_numbers_that_they_show(index):
    narrow = np.array([0.1], np.float32)
    table = pa.table(
        {
            "text": ["a"],
            "k": narrow,
            "list": pa.array([[0.1]], pa.list_(pa.float32())),
            "wide": [1 / 3],
        }
    )
    pq.write_table(table, "t.parquet")
    for source in (
        read("t.parquet"),
        pl.from_arrow(table),
        pd.DataFrame({"text": ["a"], "k": narrow}),
        [{"text": "a", "k": narrow[0]}],
    ):
        index.add(source)
    assert passing(index, "k=0.1") == passing(index, narrow[0]) == [0.1] * 4
    assert (
        index.get("1").metadata
        == index.get("2").metadata
        == {"k": 0.1, "list": [0.1], "wide": 1 / 3}
    )


def test_dedupe_ranks_dates_as_filters_do():
    rows = [{"text": "same", "day": day} for day in (OLD[1], "N/A", NEW[1], OLD[0])]
    assert deduplicate(rows, keep="max:day").kept == [2]


def test_a_filter_reads_one_row_of_each_value(tiny, small_segments, monkeypatch):
    cells = [1, True, 1.5, "1", None, ["a", 1], ["b"], {"in": 1}, "x"]
    rows = [Document("text", str(n), {"k": cells[n % 9]} if n % 10 else {}) for n in range(300)]
    filters = [{"k": cell} for cell in (1, True, 1.5, None, "a", {"$ne": "x"}, {"$gt": 1})]
    with Index.create("grouped", rows, model=tiny) as index:
        index.delete(map(str, range(20)))  # the first row of every group
        expected = [ids_passing(Index.open("grouped"), where) for where in filters]
        read, metadata_at = [], Snapshot.metadata_at
        monkeypatch.setattr(
            Snapshot, "metadata_at", lambda s, p: read.extend(p) or metadata_at(s, p)
        )
        assert index.count(where={"k": "x"}) == 28 and len(read) == 10
        monkeypatch.setattr(reader, "name_of", lambda key: "no such array")
        assert [ids_passing(Index.open("grouped"), where) for where in filters] == expected
        assert all(expected)


def ids_passing(index, where):
    return [document.id for document in index.documents(where=where)]
