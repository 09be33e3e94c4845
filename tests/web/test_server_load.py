"""No request can starve the server."""

import asyncio
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import filelock
import httpx
import pytest
from serving import running_server

from eliteness import Index
from eliteness._util.cancellation import DeadlineError, checkpoint
from eliteness.query.filters import selection
from eliteness.web import create_app, schemas, service

TOKEN = {"authorization": "Bearer token"}
SLOW = {"q": "tea", "where": {"or": [{"text": {"icontains": f"x{number}"}} for number in range(60)]}}


@pytest.fixture
def index(tmp_path):
    (index := Index.create(tmp_path)).add(["tea", "tea pot"])
    index.search("tea", where={"text": "tea"})
    return index


def client_of(index):
    return httpx.AsyncClient(transport=httpx.ASGITransport(create_app(index)), base_url="http://localhost")


async def test_the_work_of_a_request_is_bounded(index, monkeypatch):
    async with client_of(index) as client:
        refused = await client.post("/api/search", json={"q": "tea", "where": {"or": SLOW["where"]["or"] * 17}})
        assert (refused.status_code, "at most 64" in refused.text) == (400, True)
        refused = await client.post("/api/search", json={"q": "+tea " * 101, "syntax": True})
        assert (refused.status_code, "at most 100 operators" in refused.text) == (400, True)
        monkeypatch.setattr(schemas, "MAX_DOCUMENT_CHARACTERS", 25)
        refused = await client.post("/api/batch", json={"queries": ["tea"] * 3, "documents": True})
        assert (refused.status_code, "at most 25 characters" in refused.text) == (400, True)

        calls, within = [], selection.codes_within
        monkeypatch.setattr(service, "REQUEST_SECONDS", 0.05)
        monkeypatch.setattr(
            selection, "codes_within", lambda *arguments: calls.append(time.sleep(0.02)) or within(*arguments)
        )
        stopped = await client.post("/api/search", json=SLOW)
        assert (stopped.status_code, "at most 0.05 s" in stopped.text, len(calls) < 10) == (503, True, True)


async def test_work_stops_when_its_client_leaves(index, monkeypatch):
    has_begun, outcomes = threading.Event(), []

    def endless(*_):
        has_begun.set()
        with pytest.raises(DeadlineError) as caught:  # noqa: PT012
            while True:
                time.sleep(0.001)
                checkpoint()
        outcomes.append(str(caught.value))
        raise caught.value

    async def receive():
        await asyncio.to_thread(has_begun.wait, 60)
        return {"type": "http.disconnect"}

    async def send(_):
        pass

    monkeypatch.setattr(selection, "codes_within", endless)
    scope = {"type": "http", "method": "GET", "path": "/api/search", "query_string": b"q=tea&where=text~=*pot"}
    await create_app(index)(scope | {"headers": [(b"host", b"localhost")]}, receive, send)
    assert outcomes == ["the request was cancelled"]


def test_writers_that_wait_hold_up_neither_a_search_nor_the_end(index, tmp_path):
    with (
        filelock.FileLock(tmp_path / "write.lock"),
        running_server(tmp_path, "--write", token="token") as (process, address),
        httpx.Client(base_url=address, headers=TOKEN, trust_env=False, timeout=25) as client,
        ThreadPoolExecutor(8) as pool,
        socket.create_connection(("127.0.0.1", urlsplit(address).port)) as stalled,
    ):
        stalled.sendall(
            b"POST /api/batch HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer token\r\nContent-Length: 9\r\n\r\n"
        )
        writes = [pool.submit(client.post, "api/documents", json={"documents": ["tea"]}) for _ in range(8)]
        time.sleep(0.5)
        assert client.get("api/documents?id=0").is_success
        assert not any(write.done() for write in writes)
        process.send_signal(signal.SIGTERM)
        # The writers would wait 30 s for the lock, and the client that sends no body for ever.
        assert process.wait(20) == -signal.SIGTERM
        assert {write.result().status_code for write in writes} == {503}
