"""Python, the command line and HTTP offer the same options under the same names."""

import inspect

import click
import pytest
from conftest import made_up_texts, write
from fastapi.testclient import TestClient

from vecsearch import Document, Index
from vecsearch.cli import main
from vecsearch.server import create_app, schemas

# How documents and queries get in and results get out, which is each interface's own affair.
INPUT = {
    "self",
    "documents",
    "text",
    "texts",
    "id",
    "ids",
    "vector",
    "vectors",
    "q",
    "queries",
    "like",
}
TERMINAL = {"from", "full", "json", "nl", "csv", "rerank_model"}
READING = {
    "format",
    "encoding",
    "header",
    "split",
    "passage_size",
    "include",
    "exclude",
    "table",
    "sql",
}


def flags(command):
    options = [p for p in main.commands[command].params if isinstance(p, click.Option)]
    names = {
        max(p.opts, key=len).lstrip("-").removeprefix("no-").replace("-", "_") for p in options
    }
    return names - INPUT - TERMINAL - READING


def parameters(method):
    return set(inspect.signature(method).parameters) - INPUT


@pytest.mark.parametrize(
    ("method", "command", "request_type"),
    [
        (Index.search, "query", schemas.Search),
        (Index.search_like, "query", schemas.Search),
        (Index.search_many, "query", schemas.BatchSearch),
        (Index.match, "query", schemas.BatchSearch),
        (Index.add, "add", schemas.Add),
        (Index.delete, "delete", schemas.Delete),
        (Index.facets, "facets", schemas.Faceted),
    ],
)
def test_options_agree(method, command, request_type):
    assert parameters(method) == flags(command) == set(request_type.model_fields) - INPUT


def test_options_agree_where_one_interface_does_more():
    checking = parameters(Index.find_duplicates)
    assert set(schemas.Check.model_fields) - INPUT == checking < flags("dedupe")
    assert parameters(Index.deduplicate) - {"survey", "client"} < flags("dedupe")
    # One request is too small to mirror a source.
    updating = set(schemas.Update.model_fields) - INPUT | {"prune"}
    assert parameters(Index.update) == flags("update") == updating


def test_a_filter_limits_what_counts_as_stored(cli, index):
    text = "Council votes to reopen the old harbour bridge after months of repairs"
    index.add(Document(t, metadata={"side": "ab"[n % 2]}) for n, t in enumerate(made_up_texts(300)))
    index.add([*[Document(text, metadata={"side": "a"})] * 99, Document(text, "b", {"side": "b"})])
    client = TestClient(create_app(index), "http://localhost")
    new = [f"{text} #news"]
    write("new.txt", new[0])
    for side, expected in (("b", ["b"]), ("c", [])):
        where = {"side": side}
        assert [match.of for match in index.find_duplicates(new, where=where)] == expected
        answer = client.post("/duplicates", json={"documents": new, "where": where}).json()
        assert [match["of"] for match in answer["duplicates"]] == expected
        asked = "dedupe", "new.txt", "--against", index.path, "--where", f"side={side}"
        assert cli.json(*asked)["dropped"] == len(expected)
        assert len(index.add(new, skip_duplicates=True, where=where).skipped) == len(expected)
    index.deduplicate(where={"side": "a"}, delete=True, match="exact")
    assert [d.metadata for d in index if d.text == text] == [{"side": "a"}, {"side": "b"}]


def test_a_reranker_judges_everywhere(index, reranker):
    index.add(["What is the best way to learn Python?"])
    new = ["What's the best method for learning Python?"]
    assert (len(index.find_duplicates(new)), len(index.find_duplicates(new, rerank=reranker))) == (
        0,
        1,
    )
    for settings, status in (({}, 400), ({"rerank": reranker}, 200)):
        client = TestClient(create_app(index, **settings), "http://localhost")
        answer = client.post("/duplicates", json={"documents": new, "rerank": True})
        assert answer.status_code == status
    assert answer.json()["duplicates"][0]["of"] == "1"


def test_replacing_drops_the_other_keys_and_no_other_document(index):
    index.add([Document("one", "a", {"old": 1}), Document("two", "b")])
    index.update([Document("one", "a", {"new": None})], replace=True)
    assert list(index) == [Document("one", "a", {"new": None}), Document("two", "b")]
