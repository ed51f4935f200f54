"""The loopback Discord refuses what Discord refuses, or the other tests would prove nothing."""

import time

import aiohttp
import pytest


@pytest.fixture
async def execute(server):
    hook = server.add_webhook()
    url = f"{server.url}/webhooks/{hook['id']}/{hook['token']}?wait=true"
    async with aiohttp.ClientSession() as session:

        async def call(**body):
            async with session.post(url, json={"content": "hi", **body}) as response:
                return response.status, response.headers, await response.json()

        yield call


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"content": "x" * 2001}, 50035),
        ({"content": " "}, 50006),
        ({"username": "Discord Helper"}, 50035),
        ({"username": "Sphere"}, 50035),
        ({"username": "x" * 81}, 50035),
        ({"avatar_url": "🦊"}, 50035),
        ({"allowed_mentions": {"parse": ["users"], "users": ["1"]}}, 50035),
    ],
)
async def test_bad_bodies(server, execute, body, code):
    status, _, answer = await execute(**body)
    assert (status, answer["code"]) == (400, code)
    assert server.seen() == []


async def test_mentions_notify_unless_switched_off(server, execute):
    text = f"@everyone {server.mention('admins')} {server.mention('bob')}"
    await execute(content=text)
    assert server.pings == ["bob"]
    await execute(content=text, allowed_mentions={"parse": ["roles", "everyone"]})
    assert server.pings == ["bob", "admins", "everyone"]


async def test_the_announced_limit(server, execute):
    server.limits.stopped_at = time.monotonic()
    answers = [await execute() for _ in range(6)]
    assert [status for status, *_ in answers] == [200] * 5 + [429]
    assert [headers["X-RateLimit-Remaining"] for _, headers, _ in answers] == list("432100")


async def test_the_hidden_limit(server, execute):
    for _ in range(29):
        server.limits.take_hidden(server.id_of("general"))
    assert (await execute())[0] == 200
    status, headers, answer = await execute()
    assert (status, headers["X-RateLimit-Remaining"]) == (429, "3")
    assert answer["retry_after"] > 30
