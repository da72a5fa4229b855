"""The assistant's tools, through the SDK's own client."""

import json
import sys
from pathlib import Path

from conftest import contents, made_up_texts, write
from mcp import Client, StdioServerParameters

from vecsearch import Document, Index, read
from vecsearch.mcp import create_server


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert len(result.content[0].text) < 45_000
    return result.content[0].text if result.is_error else json.loads(result.content[0].text)


async def test_the_command_serves_several_indexes():
    write("docs/tea.md", "# Tea\n\n## Brewing\n\nSteep the leaves for three minutes.\n")
    Index.create("kb", read("docs")).close()
    drinks = [Document("orange juice", "a", {"year": 2018}), Document("milk", "b", {"year": 2022})]
    Index.create("faq", drinks).close()
    before = contents("faq")["index.sqlite"]
    paths = [str(Path(name).absolute()) for name in ("kb", "faq")]
    command = StdioServerParameters(command=sys.executable, args=["-m", "vecsearch", "mcp", *paths])
    async with Client(command) as client:
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == ["search", "get", "find_duplicates", "info"]
        assert all(tool.annotations.read_only_hint for tool in tools)
        [hit] = (await call(client, "search", query="how long to steep tea", k=1))["hits"]
        assert hit["source"].startswith("tea.md:") and "three minutes" in hit["text"]
        for where in ("year>2020", {"year": 2022}):
            answer = await call(client, "search", query="juice", where=where, index="faq")
            assert [hit["source"] for hit in answer["hits"]] == ["faq: b"]
        assert (
            "year"
            in (await call(client, "search", query="x", where="yr=1", index="faq"))["notices"][0]
        )
        assert (await call(client, "get", id="a", index="faq"))["text"] == "orange juice"
        assert "kb, faq" in await call(client, "get", id="a")
        assert "no document" in await call(client, "get", id="z", index="faq")
        [found] = (await call(client, "find_duplicates", texts=["new", "Milk"]))["duplicates"]
        assert (found["position"], found["source"]) == (1, "faq: b")
        assert (await call(client, "info"))["indexes"][1]["keys"] == {"year": [2018, 2022]}
    assert contents("faq")["index.sqlite"] == before


async def test_answers_are_bounded(tiny):
    wide = {f"key{n}": "long " * 100 for n in range(100)}
    texts = made_up_texts(60, length=(5000, 5000))
    with Index.create("i", [Document(t, metadata=wide) for t in texts], model=tiny) as index:
        async with Client(create_server(index)) as client:
            answer = await call(client, "search", query=texts[0][:50], k=50)
            assert len(answer["hits"]) + answer["left_out"] == 50 and answer["hits"][0]["truncated"]
            first = await call(client, "get", id="1")
            second = await call(client, "get", id="1", offset=first["next_offset"])
            assert first["text"] + second["text"] == texts[0] and "next_offset" not in second
            assert "50" in await call(client, "search", query="x", k=1000)
