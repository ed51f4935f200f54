import asyncio

import pytest

from panelist.bot.gateway.connections import Connection
from panelist.core.support.errors import ConfigError
from tests.bot.gateway.flaky import Flaky
from tests.support import until


async def test_failures_are_tried_again_and_a_failed_adapter_is_replaced(engine, caplog):
    steps, made = [], []
    errors = {"open": [OSError("no route"), TimeoutError()], "listen": [RuntimeError("lost")]}
    errors["close"] = [RuntimeError("half open")]
    connection = Connection(
        "flaky", lambda: made.append(Flaky(steps, errors)) or made[-1], first_pause=0.001
    )
    running = asyncio.create_task(connection.run(engine))
    await until(lambda: connection.state == "up")
    running.cancel()
    assert steps == ["open", "close", "open", "close", "open", "listen", "listen"]
    assert connection.adapter is made[2]
    assert "flaky: OSError: no route; trying again" in caplog.text


@pytest.mark.parametrize("step", ["open", "listen"])
async def test_a_refusal_is_never_tried_again(engine, step):
    steps, refusal = [], ConfigError("bad token")
    connection = Connection("flaky", lambda: Flaky(steps, {step: [refusal]}))
    await connection.run(engine)
    assert (connection.state, connection.refusal, steps.count(step)) == ("stopped", refusal, 1)


async def test_a_worker_is_up_without_listening(engine):
    steps = []
    connection = Connection("flaky", lambda: Flaky(steps, {}))
    running = asyncio.create_task(connection.run(engine, listen=False))
    await until(lambda: connection.state == "up")
    running.cancel()
    assert steps == ["open"]
