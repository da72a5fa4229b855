import operator
from datetime import date

import pytest
from conftest import write
from hypothesis import given
from hypothesis import strategies as st

from vecsearch import Document
from vecsearch.errors import FilterError
from vecsearch.store import filters
from vecsearch.store.columns import Column, values_of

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
    [0, 1, 1.0, 2.5, -3, "1", "2.50", "a", "b", "", True, False, None, [1], {"x": 1}]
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
            return isinstance(value, str) and COMPARISONS[name](value, operand)
        is_number = type(value) in (int, float) or value in ("1", "2.50")
        return is_number and COMPARISONS[name](float(value), operand)

    mask = filters.parse({"k": {name: operand}}).mask(lambda key: Column(values_of(rows, key)))
    assert mask.tolist() == ["k" in row and passes(row["k"]) for row in rows]
