"""The MCP server, through the SDK's own client over standard input and output."""

import asyncio
import json
import os
import re
from contextlib import asynccontextmanager

import pytest
from command import COMMAND, eliteness
from mcp import Client, StdioServerParameters

from eliteness import Index
from eliteness.agents.answers import MAX_CHARACTERS

pytestmark = pytest.mark.slow
FUNCTIONS = "".join(f"def step{number}x(wing):\n" + "    wing += 1\n" * 99 + "\n\n" for number in range(30))


@asynccontextmanager
async def connected(target, cwd, **options):
    """Yield a client, and a function that calls a tool and returns its text."""
    server = StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp", target], cwd=cwd, env={**os.environ})

    async def call(tool, fails=False, **arguments):
        result = await client.call_tool(tool, arguments)
        (content,) = result.content
        assert result.is_error == fails, content.text
        assert len(content.text) <= MAX_CHARACTERS
        return content.text

    async with Client(server, **options) as client:
        yield client, call


def ids_in(answer):
    return list(map(json.loads, re.findall(r'^(?!\d+: | ).*?id=("[^"]*")', answer, re.MULTILINE)))


async def test_a_folder(tmp_path):
    (tmp_path / "project/src").mkdir(parents=True)
    (tmp_path / "project/src/steps.py").write_text(FUNCTIONS)
    (tmp_path / "project/notes.md").write_text("---\nby: Ann\n---\n# Notes\n\nThe wing \x1b[31mflutters.\n")
    (tmp_path / "project/.env").write_text("hidden=wing")
    (tmp_path / "outside.txt").write_text("wing outside")
    (tmp_path / "project/link.txt").symlink_to(tmp_path / "outside.txt")
    before = sorted(tmp_path.rglob("*"))
    async with connected("project", tmp_path) as (client, call):
        tools = (await client.list_tools()).tools
        assert {tool.name: tool.annotations.read_only_hint for tool in tools} == dict.fromkeys(
            ["search", "get", "describe"], True
        )
        assert (await call("search", query="def step2x", k=1)).splitlines() == [
            "Hits 1-1 of 30. For more, use offset=1.",
            'project/src/steps.py:205-304 id="src/steps.py#3" (def step2x)',
            "  205: def step2x(wing):",
        ]
        assert "  6: The wing \\u001b[31mflutters." in await call("search", query="wing", where={"by": "Ann"})
        for path in "src", "src/", "project/src", "*.py", "./project/src/st*", str(tmp_path.resolve() / "project/src"):
            assert (await call("search", query="wing", path=path)).startswith("Hits 1-10 of 30."), path
        assert ids_in(await call("search", query="wing -def", syntax=True)) == ["notes.md"]
        assert ids_in(await call("search", query="wing notes", all_words=True)) == ["notes.md"]
        assert "lacks outside, hidden" in await call("search", query="outside hidden")
        assert "offset 99" in await call("search", query="wing", offset=99)

        passages = await call("get", id="src/steps.py#3", before=1, after=1)
        assert ids_in(passages) == [f"src/steps.py#{number}" for number in (2, 3, 4)]
        numbered = re.findall(r"^(\d+): (.*)", passages, re.MULTILINE)
        assert [FUNCTIONS.splitlines()[int(number) - 1] for number, _ in numbered] == [text for _, text in numbered]
        assert len(numbered) == 300
        many = await call("get", id="src/steps.py#15", before=20, after=20)
        assert ("src/steps.py#15" in ids_in(many), many.endswith("did not fit.]")) == (True, True)
        assert "2 files, whose paths start with: src/, notes.md" in await call("describe")

        for id_ in "../outside.txt", str(tmp_path / "outside.txt"), "link.txt", ".env":
            assert "no document has the id" in await call("get", fails=True, id=id_)
        assert "no indexed file" in await call("search", fails=True, query="wing", path="../outside.txt")
        assert "no document has the field" in await call("search", fails=True, query="wing", where={"nope": 1})
        assert "100" in await call("search", fails=True, query="wing", k=10**6)
        await call("search", fails=True, query="wing " * 10**5)
        await call("search", fails=True, query='"wing', syntax=True)
        assert sorted(tmp_path.rglob("*")) == before

        (tmp_path / "project/new.txt").write_text("coffee")
        async with asyncio.timeout(120):
            while ids_in(await call("search", query="coffee")) != ["new.txt"]:
                await asyncio.sleep(0.02)


async def test_an_index_of_records_for_a_client_of_the_older_protocol(tmp_path):
    long = {"id": "long", "text": "coffee " + "café " * 9000}
    (index := Index.create(tmp_path / "idx")).add([long, *["tea " + "word " * 99] * 100])
    async with connected("idx", tmp_path, mode="legacy") as (_, call):
        page = await call("search", query="tea", k=100)
        assert 0 < len(ids_in(page)) < 100
        assert f"use offset={len(ids_in(page))}." in page
        text, start = "", 0
        while rest := re.fullmatch(r"(?s)(.*)\n\[It .*=(\d+)\.\]", part := await call("get", id="long", start=start)):
            text, start = text + rest[1], int(rest[2])
        assert json.loads((text + part).partition("\n")[2]) == long
        index.add({"id": "new", "text": "milk"})
        assert ids_in(await call("search", query="milk")) == ["new"]


def test_standard_input_is_no_target():
    assert "carries the protocol" in eliteness("mcp", "-", status=2, input="").stderr
