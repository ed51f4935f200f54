"""`POST /hooks/NAME` takes a fresh, signed event once."""

from urllib.parse import urlencode

import aiohttp
import pytest

from panelist.bot.gateway.endpoints import Endpoints
from panelist.bot.gateway.webhooks import require_secrets
from panelist.core.chat.messages import Room
from panelist.core.store import Store
from panelist.core.support.errors import ConfigError
from tests.core.rig import Rig
from tests.scenarios.signing import SECRET, github, standard
from tests.servers.ports import free_port

BODY = '{"service": "café", "version": 2}'.encode()
HOOK = {"name": "deploys", "channel": "C1", "secret_env": "DEPLOYS", "task": "@critic review it"}
ALERTS = {"name": "alerts", "channel": "C1", "from": "B1", "task": "look"}


@pytest.fixture
async def rig(model, monkeypatch):
    async def find_room(channel_id):
        return Room("test", "W", channel_id)

    monkeypatch.setenv("DEPLOYS", SECRET)
    store = await Store.open(":memory:")
    rig = await Rig(store, model).start(triggers=[HOOK, ALERTS])
    rig.board.find_room = find_room
    yield rig
    await rig.close()
    await store.close()


@pytest.fixture
async def send(rig):
    port = free_port()

    async def send(body, headers, name="deploys"):
        url = f"http://127.0.0.1:{port}/hooks/{name}"
        async with aiohttp.request("POST", url, data=body, headers=headers) as response:
            await rig.settled()
            return response.status

    async with Endpoints(rig.engine, []).listening("127.0.0.1", port):
        yield send


async def test_a_wrong_stale_or_oversized_webhook_is_refused(rig, send):
    huge = b" " * (2**20 + 1)
    for body, headers, status in [
        (BODY, {}, 401),
        (BODY, standard(BODY, secret="another"), 401),
        (BODY, standard(BODY, age=301), 401),
        (BODY, standard(BODY, age=-310), 401),
        (BODY, standard(BODY) | {"Webhook-Id": "msg_2"}, 401),
        (BODY, standard(BODY) | {"Webhook-Timestamp": "nan", "Webhook-Signature": "é"}, 401),
        (BODY + b" ", github(BODY), 401),
        (BODY, {"X-Hub-Signature-256": "sha256=é"}, 401),
        (huge, github(huge), 413),
    ]:
        assert await send(body, headers) == status
    assert [await send(BODY, github(BODY), name) for name in ("alerts", "none")] == [404, 404]
    assert await send(BODY, github(BODY, event="ping")) == 200
    assert rig.model.requests == []


@pytest.mark.parametrize("secret", [SECRET, "a plain secret, é"])
async def test_a_repeat_gets_200_and_starts_nothing(rig, send, secret, monkeypatch):
    monkeypatch.setenv("DEPLOYS", secret)
    for headers, tasks in [
        (standard(BODY, secret=secret), 1),
        (standard(BODY, secret=secret, age=60), 1),
        (standard(BODY, "msg_2", secret), 2),
        (github(BODY, secret=secret), 3),
        (github(BODY, delivery="2", secret=secret), 3),
    ]:
        assert (await send(BODY, headers), len(rig.speakers)) == (200, tasks)
    assert "café" in rig.model.requests[0].transcript


async def test_githubs_form_encoding_and_bytes_that_are_no_text(rig, send):
    form = urlencode({"payload": BODY}).encode()
    await send(form, github(form) | {"Content-Type": "application/x-www-form-urlencoded"})
    assert '"service": "café"' in rig.model.requests[0].transcript
    assert (await send(b"\xff\0", github(b"\xff\0")), len(rig.speakers)) == (200, 2)


async def test_without_its_secret_a_webhook_takes_nothing(rig, send, monkeypatch, caplog):
    monkeypatch.delenv("DEPLOYS")
    assert await send(BODY, github(BODY, secret="")) == 503
    assert "set DEPLOYS in .env" in caplog.text
    with pytest.raises(ConfigError, match=r"set DEPLOYS in \.env"):
        require_secrets(rig.engine.team)
