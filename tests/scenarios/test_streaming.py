"""Live replies, under the platforms' rate limits, with the unverified behaviours both ways."""

import asyncio
import re

import pytest

from tests.scenarios.stage import AGENTS, SETUPS, staged, team_file
from tests.servers.model import Reply
from tests.support import until

pytestmark = pytest.mark.slow


@pytest.fixture(params=zip(SETUPS, (True, False) * 2, strict=True), ids=lambda pair: pair[0])
async def chat(request):
    """With a gateway of its own, since the limits count by the minute."""
    setup, harsh = request.param
    async with staged(setup, harsh=harsh, rate_limits=True) as stage:
        await stage.start(team_file(agents=f"max_tokens = 8000\n{AGENTS}"))
        yield stage.chat()
        assert [refusal for refusal in stage.server.refusals if refusal[0] == 429] == []


async def test_three_agents_stream_under_their_personas_and_draw_no_429(chat):
    shown = {name: asyncio.Event() for name in ("analyst", "critic", "writer")}
    rest = [piece for number in range(25) for piece in (f" word{number}", 0.05)]
    chat.model.script = lambda r: Reply(["@everyone Sales rose, and ", shown[r.agent], *rest])
    await chat.say("@panel what do you make of Q3?")
    previews = []
    for name, event in shown.items():
        previews += await until(lambda name=name: [m for m in chat.previews if m.name == name])
        event.set()
    await chat.answered(3)
    faces = [(message.id, message.name, message.avatar) for message in chat.seen]
    assert faces == [(message.id, message.name, message.avatar) for message in previews]
    assert all(reply.text.split()[4:] == "".join(rest[::2]).split() for reply in chat.replies)
    assert chat.server.pings == []

    chat.model.script = lambda request: "Short."
    await chat.ask("@critic and in a word?")
    assert [(message.name, message.text) for message in chat.seen[3:]] == [("critic", "Short.")]


async def test_a_stream_that_outgrows_one_message_continues_in_the_next(chat):
    step = 300 if chat.on_slack else 100
    shown, words = asyncio.Event(), [f"w{number:04} " for number in range(50 + 7 * step)]
    pieces = ["".join(words[start : start + step]) for start in range(50, len(words), step)]
    rest = [part for piece in pieces for part in (piece, 0.2)]
    chat.model.script = lambda request: Reply(["".join(words[:50]), shown, *rest])
    await chat.say("@critic at length")
    await until(lambda: chat.previews)
    shown.set()
    await until(lambda: chat.said and words[-1].strip() in chat.said[-1][1])
    assert [message.name for message in chat.seen] == ["critic"] * len(chat.replies) != ["critic"]
    assert " ".join(message.text for message in chat.seen).split() == "".join(words).split()


async def test_a_pass_shows_nothing_even_in_pieces(chat):
    pieces = {"analyst": ["[pa", 1.2, "ss]"], "writer": ["<think>hm", 1.2, "</think>writer: Yes."]}
    chat.model.script = lambda request: Reply(pieces[request.agent])
    await chat.ask("@analyst @writer anything?")
    assert [(message.name, message.text) for message in chat.seen] == [("writer", "Yes.")]
    assert not re.search(r"\[pa|<think|&lt;think", str(chat.server.calls))
