"""Nothing that was said, shared or kept in one audience reaches another."""

import json

import pytest

from tests.scenarios.stage import SHARED
from tests.servers.model import Reply
from tests.support import until

pytestmark = SHARED
PAYROLL = ("payroll.csv", "text/csv", b"name,pay\n" + b"heron,4711\n" * 20_000)
PRICES = ("prices.csv", "text/csv", b"item,price\n" + b"tea,4\n" * 40_000)
LOOK_EVERYWHERE = [
    ("search_history", {"query": "walrus"}),
    ("read_file", {"name": "payroll.csv"}),
    ("query_table", {"sql": "SELECT * FROM payroll"}),
]


@pytest.fixture(params=["other channel", "direct message", "private place"])
def elsewhere(request, chat, shared):
    """A place that the readers of `chat` cannot see. Slack's threads are all public."""
    if request.param == "direct message":
        return "dm"
    if request.param == "other channel":
        return shared.chat().channel
    if chat.on_slack:
        chat.server.add_channel(name := f"private-{chat.channel}", kind="private_channel")
        return name
    return chat.server.private_thread(chat.channel)


def searching(request):
    calls = [call for call in LOOK_EVERYWHERE if call[0] in request.tools]
    return Reply(calls=calls) if calls and not request.tool_results else "Done."


async def test_words_files_notes_and_replies_stay_in_their_audience(chat, elsewhere):
    chat.model.script = lambda request: "The walrus costs ninety."
    assert (await chat.server.slash("remember The code is osprey.", channel=elsewhere)).public
    await chat.server.say("@critic the walrus is secret", channel=elsewhere, files=[PAYROLL])
    await until(lambda: chat.model.requests)
    assert all(word in json.dumps(chat.model.requests[0].body) for word in ("osprey", "heron"))

    # Another thread and a large table give the analyst its tools for looking things up.
    public = await chat.say("storage")
    chat.model.script = lambda request: "Noted."
    await chat.say("@writer we chose walrus storage", thread=public)
    await until(lambda: ("writer", "Noted.") in chat.said)
    chat.model.script = searching
    await chat.say("@analyst what do we know?", thread=await chat.say("questions"), files=[PRICES])
    await until(lambda: ("analyst", "Done.") in chat.said)
    await chat.slash("summary")
    await until(lambda: "manager" in chat.speakers)

    results = chat.model.by("analyst")[-1].tool_results
    assert len(results) == len(LOOK_EVERYWHERE)
    assert "we chose walrus storage" in results[0]
    shown = [json.dumps(request.body) for request in chat.model.requests[1:]]
    shown += [(await chat.slash(line)).text for line in ("notes", "why", "status")]
    secrets = ("is secret", "ninety", "osprey", "heron")
    assert [secret for secret in secrets if secret in "".join(shown)] == []


async def test_stop_and_retry_in_a_channel_reach_no_other_audience(chat, elsewhere):
    go = chat.hold("critic")
    await chat.server.say("@critic take your time", channel=elsewhere)
    await until(lambda: chat.model.requests)
    assert "nothing to stop" in (await chat.slash("stop", by="bob")).text
    go.set()
    await chat.server.say("@writer and you?", channel=elsewhere)
    await until(lambda: chat.model.by("writer"))
    assert not chat.model.requests[0].cancelled
    assert "no reply" in (await chat.slash("retry critic", by="bob")).text
