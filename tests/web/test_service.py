"""When the server moves to a new commit."""

import asyncio

from eliteness import Index
from eliteness.web import service


def test_a_commit_is_seen_from_the_next_turn_of_the_event_loop(tmp_path, monkeypatch):
    monkeypatch.setattr(service, "_REFRESH_SECONDS", -1)
    writer = Index.create(tmp_path)
    served = service.IndexService(Index.open(tmp_path))

    async def sizes():
        first = len(served.newest())
        writer.add("tea")
        in_same_turn = len(served.newest())
        await asyncio.sleep(0)
        return first, in_same_turn, len(served.newest())

    assert [asyncio.run(sizes()) for _ in range(2)] == [(0, 0, 1), (1, 1, 2)]
    writer.add("tea")
    assert len(served.newest()) == 3
