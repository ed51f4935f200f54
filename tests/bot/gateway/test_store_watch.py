import asyncio

import pytest

from panelist.bot.gateway import store_watch
from panelist.bot.gateway.connections import Connection
from panelist.core.chat.messages import Message, Person, Room
from panelist.core.support.concurrency import cancel
from panelist.core.support.errors import StoreError
from tests.bot.gateway.flaky import Flaky
from tests.support import until


@pytest.mark.parametrize("first_to_fail", ["the inbox", "the adapter's own query"])
async def test_a_platform_catches_up_once_the_store_works_again(engine, monkeypatch, first_to_fail):
    monkeypatch.setattr(store_watch, "_RETRY_SECONDS", 0.001)
    steps = []
    connection = Connection("flaky", lambda: Flaky(steps, {}))
    watch = store_watch.StoreWatch(engine, [connection])
    running = [asyncio.create_task(connection.run(engine)), asyncio.create_task(watch.run())]
    await until(lambda: connection.state == "up")

    await engine.store.db.query("PRAGMA query_only=ON")
    with pytest.raises(StoreError):
        if first_to_fail == "the inbox":
            message = Message(Room("flaky", "", "C"), "1", Person("U", "u"), "@echo")
            await engine.inbox.receive(message)
        else:
            await engine.inbox.remember("key", "value")
    for _ in range(10):
        assert "readonly" in await watch.problem()
        await asyncio.sleep(0.001)
    assert "catch up" not in steps

    await engine.store.db.query("PRAGMA query_only=OFF")
    await until(lambda: "catch up" in steps)
    assert await watch.problem() == ""
    await cancel(running)
    assert steps == ["open", "listen", "catch up"]
