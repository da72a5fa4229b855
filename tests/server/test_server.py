import asyncio
import mimetypes

import httpx
import pytest
from conftest import made_up_texts
from fastapi import FastAPI
from fastapi.testclient import TestClient

from vecsearch import Document, Index
from vecsearch.server import create_app

TOKEN = "a-long-secret"
DOCUMENTS = [
    Document("orange juice", "a/b c", {"year": 2018}),
    Document("steam train", "t", {"year": 2020}),
]


@pytest.fixture
def served(index):
    index.add(DOCUMENTS)
    return index


def client_for(index, **settings):
    headers = {"Authorization": f"Bearer {settings['token']}"} if "token" in settings else {}
    return TestClient(create_app(index, **settings), "http://localhost:8000", headers=headers)


def test_reading(served):
    client = client_for(served)
    assert client.get("/search?q=fruit&k=1").json() == {
        "hits": [served.search("fruit")[0].as_dict()]
    }
    assert [
        hit["id"]
        for hit in client.get("/search?q=fruit&where=year>2018&mode=hybrid").json()["hits"]
    ] == ["t"]
    assert client.get("/search?like=t").json()["hits"][0]["id"] == "a/b c"
    assert (
        client.get("/search?q=fresh juice&highlight=true").json()["hits"][0]["matched"][0]
        == "juice"
    )
    assert "no known word" in client.get("/search?q=").json()["notices"][0]
    batch = client.post("/search", json={"queries": ["fruit", "railway"], "k": 1}).json()
    assert [result["hits"][0]["id"] for result in batch["results"]] == ["a/b c", "t"]
    assert client.get("/documents/a/b c").json() == DOCUMENTS[0].as_dict()
    [match] = client.post("/duplicates", json={"documents": ["new", "Steam train"]}).json()[
        "duplicates"
    ]
    assert (match["position"], match["of"]) == (1, "t")
    assert sum(found["size"] for found in client.get("/clusters").json()["clusters"]) == 2
    assert client.get("/health").json() == {"status": "ok"}
    assert "/search" in client.get("/openapi.json").json()["paths"]
    Index.open(served.path).add(["written elsewhere"])
    assert client.get("/info").json()["documents"] == 3
    assert client.get("/search?q=written elsewhere").json()["hits"][0]["score"] == 1


def test_writing(served):
    client = client_for(served, writable=True, token=TOKEN)
    added = client.post(
        "/documents", json={"documents": ["one", {"text": "ORANGE JUICE"}], "skip_duplicates": True}
    ).json()
    assert (added["added"], added["numbered"], added["skipped"][0]["of"]) == (1, ["1"], "a/b c")
    changed = {"documents": [{"id": "t", "text": "diesel train"}]}
    assert client.post("/documents", json=changed).status_code == 409
    assert client.put("/documents", json=changed).json()["replaced"] == 1
    assert (
        client.delete("/documents/1").json()
        == client.post("/delete", json={"where": {"year": 2018}}).json()
        == {"deleted": 1}
    )
    assert list(served) == [Document("diesel train", "t", {"year": 2020})]


def test_the_defaults_are_safe(served, cli):
    client = client_for(served)
    assert client.post("/documents", json={"documents": ["x"]}).status_code == 403
    assert client.delete("/documents/t").status_code == 403
    for headers in (
        {"Host": "evil.example"},
        {"Host": "localhost.evil.example:8000"},
        {"Origin": "http://evil.example"},
        {"Origin": "null"},
        {"Origin": "http://localhost:9"},
    ):
        assert client.get("/search?q=x", headers=headers).status_code == 403
    assert client.get("/search?q=x", headers={"Origin": "http://localhost:8000"}).status_code == 200
    assert str(served.path.parent) not in client.get("/info").text
    assert "default-src 'self'" in client.get("/").headers["content-security-policy"]
    for options in (["--write"], ["--host", "0.0.0.0"], ["--token", "short"]):
        assert "token" in cli.error("serve", served.path, *options, status=2)


def test_a_token_guards_all_data(served):
    client = client_for(served, token=TOKEN)
    for path in ("/search?q=x", "/documents/t", "/info", "/clusters"):
        assert client.get(path).status_code == 200
        for wrong in ("", "Bearer ", "Bearer wrong", TOKEN):
            assert client.get(path, headers={"Authorization": wrong}).status_code == 401
    for path in ("/", "/page/search.js", "/health"):
        assert client.get(path, headers={"Authorization": ""}).status_code == 200


@pytest.mark.parametrize(
    ("target", "body", "status", "cause"),
    [
        ("/search", None, 400, "q or like"),
        ("/search?q=x&k=1001", None, 422, "k: "),
        ("/search?q=x&min_score=nan", None, 422, "min_score"),
        ("/search?q=x&filter=a", None, 422, "filter"),
        ("/search?q=x&where={", None, 400, "JSON"),
        ('/search?q=x&where={"a":{"$gtt":1}}', None, 400, "$gtt"),
        ("/search?q=x&rerank=true", None, 400, "with rerank"),
        ("/search?like=nope", None, 404, "nope"),
        ("/documents/%00", None, 404, "no document"),
        ("/clusters?k=50", None, 400, "too few"),
        ("/search", "{", 422, "JSON"),
        ("/search", "[" * 100_000, 400, "parsing"),
        ("/search", b"\xff\xfe\xfd", 400, "parsing"),
        ("/search", '{"queries": ["\\ud800"]}', 422, "queries"),
        ("/search", '{"queries": ["x"], "where": {"\\ud800": NaN}}', 400, "nan"),
        ("/search", '{"queries": [' + '"x",' * 1000 + '"x"]}', 422, "1000"),
        ("/search", '{"k": 1000, "queries": [' + '"x",' * 200 + '"x"]}', 413, "lower k"),
        ("/documents", '{"documents": [{"text": "x", "metadata": {"a": Infinity}}]}', 400, "inf"),
        ("/documents", '{"documents": ["\\ud800"]}', 400, "surrogate"),
        (
            "/documents",
            '{"documents": [{"text": "x", "metadata": ' + '{"a":' * 99 + "1" + "}" * 100 + "]}",
            413,
            "nested",
        ),
        ("/documents", " " * 16_000_001, 413, "bytes"),
        ("/documents", (b" " * 10**6 for _ in range(17)), 413, "bytes"),
        ("/delete", "{}", 400, "what to delete"),
        ("/delete", '{"where": {}}', 400, "empty"),
    ],
    ids=lambda value: str(value)[:24] if isinstance(value, str | int) else "",
)
def test_bad_requests_get_the_cause(served, target, body, status, cause):
    client = client_for(served, writable=True, token=TOKEN)
    response = client.request(
        "GET" if body is None else "POST",
        target,
        content=body,
        headers={"Content-Type": "application/json"},
    )
    assert response.status_code == status
    assert cause in response.json()["detail"]
    assert len(served) == 2


def test_a_notice_can_name_any_key(served):
    body = '{"queries": ["x"], "where": {"\\ud800": 1}}'
    response = client_for(served).post(
        "/search", content=body, headers={"Content-Type": "application/json"}
    )
    assert response.json()["results"] == [{"hits": []}]


def test_it_mounts_in_another_app(served):
    outer = FastAPI()
    outer.mount("/faq", create_app(served.path, allowed_hosts=["testserver"], token=TOKEN))
    client = TestClient(outer)
    assert client.get("/faq/").status_code == client.get("/faq/page/style.css").status_code == 200
    assert client.get("/faq/search?q=train").status_code == 401
    assert (
        client.get("/faq/search?q=train", headers={"Authorization": f"Bearer {TOKEN}"}).json()[
            "hits"
        ][0]["id"]
        == "t"
    )


def test_concurrent_searches_each_get_their_own_answer(tiny):
    texts = made_up_texts(150)
    app = create_app(Index.create("index", texts, model=tiny))

    async def ask_all():
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(app), base_url="http://localhost"
        ) as client:
            return await asyncio.gather(
                *(
                    client.get("/search", params={"q": t, "k": 1 + n % 2})
                    for n, t in enumerate(texts)
                )
            )

    answers = [response.json()["hits"] for response in asyncio.run(ask_all())]
    assert [(hits[0]["text"], len(hits)) for hits in answers] == [
        (t, 1 + n % 2) for n, t in enumerate(texts)
    ]


def test_scripts_are_served_as_scripts_whatever_the_system_says(served):
    mimetypes.add_type("text/plain", ".js")
    assert "javascript" in client_for(served).get("/page/search.js").headers["content-type"]


def test_the_api_says_which_requests_need_the_token(tmp_path):
    with Index.create(tmp_path / "i", ["a text"]) as index:
        client = TestClient(create_app(index, token="x" * 32), "http://localhost")
        api = client.get("/openapi.json").json()
        for path, methods in api["paths"].items():
            for method, operation in methods.items():
                address = path.replace("{id}", "1").replace("{number}", "0")
                is_refused = client.request(method, address).status_code == 401
                assert is_refused == bool(operation.get("security", api["security"])), path
