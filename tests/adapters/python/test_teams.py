"""A served chat keeps the rules that it has in Python."""

import asyncio
import os
import signal
import sys

import pytest

from panelist import Agency, Agent, GroupChat, GroupChatBuilder, InteractiveGroupChat
from tests.adapters.python.served import PLATFORMS, on_both, served
from tests.servers.model import Reply
from tests.support import until

pytestmark = pytest.mark.slow


async def order_for(cast, server, *tasks, **where):
    """Who spoke. A room works in order, so `last` speaks only once the tasks are over."""
    for task in (*tasks, "@last over"):
        await server.say(task, **where)
    await until(lambda: cast.shown and cast.order[-1] == "last" and "over" in cast.shown[-1])
    return cast.take_order()[:-1]


@on_both
async def test_one_entry_agent_answers_and_by_default_the_first_in_the_chart(cast, platform):
    boss, coder, aide, last = cast.named("boss", "coder", "aide", "last")
    async with served(Agency([[coder, aide], boss, coder, last]), platform) as room:
        tasks = ("Hello", "@coder @boss a shop", "And then?", "Have @aide book it")
        order = await order_for(cast, room.server, *tasks, channel="dm")
        assert order == ["boss", "coder", "boss", "boss"]
        assert await order_for(cast, room.server, "@panel hello", "no task") == ["boss"]
        await room.hears("by boss")
        await room.server.slash("mute boss")
        assert await order_for(cast, room.server, "@panel hello") == ["coder"]
        await room.server.slash("agent add guest prompt=Welcome")
        assert "guest" in (await room.server.slash("agents")).text
        assert await order_for(cast, room.server, "@panel hello") == ["coder"]
        assert room.server.whispers == []


@on_both
@pytest.mark.parametrize("async_mode", [None, "threading"])
async def test_async_mode_decides_whether_a_consult_is_awaited(model, platform, async_mode):
    release = asyncio.Event()

    async def coder(transcript):
        if async_mode:
            await release.wait()
        return "The shop is up."

    def script(request):
        if request.tool_results:
            return request.tool_results[-1]
        if request.last.endswith("news?"):
            return Reply(calls=[("GetResponse", {"recipient": "coder", "wait": True})])
        contrary = {"recipient": "coder", "message": "Build it", "wait": bool(async_mode)}
        return Reply(calls=[("SendMessage", contrary)])

    model.script, boss = script, Agent("boss")
    async with served(Agency([boss, [boss, coder]], async_mode=async_mode), platform) as room:
        await room.server.say("Make a shop", channel="dm")
        await until(lambda: model.requests)
        [send, *others] = (tool["function"] for tool in model.requests[0].body["tools"])
        assert "wait" not in send["parameters"]["properties"]
        assert [tool["name"] for tool in others] == (["GetResponse"] if async_mode else [])
        if async_mode:
            await room.hears("coder is working on it", "dm")
            release.set()
            await room.server.say("Any news?", channel="dm")
        await room.hears("The shop is up.", "dm")


@on_both
async def test_a_speaker_function_picks_one_agent_for_a_task_with_no_mention(cast, platform):
    def by_topic(agents, context):
        return "lawyer" if "contract" in context and "lawyer" in agents else agents[0]

    agents = cast.named("clerk", "lawyer", "last")
    chat = InteractiveGroupChat(agents=agents, speaker_function=by_topic)
    async with served(chat, platform) as room:
        tasks = ("End the contract?", "Book a room")
        assert await order_for(cast, room.server, *tasks, channel="dm") == ["lawyer", "clerk"]


@on_both
@pytest.mark.parametrize(
    "make",
    [
        lambda agents: GroupChat(agents, max_round=2),
        lambda agents: GroupChatBuilder().participants(agents).max_rounds(2).build(),
    ],
    ids=["GroupChat", "GroupChatBuilder"],
)
async def test_a_round_starts_from_the_top_for_every_task(cast, platform, make):
    async with served(make(cast.named("a", "b", "last")), platform) as room:
        tasks = ("One", "Two", "@panel three")
        assert await order_for(cast, room.server, *tasks, channel="dm") == ["a", "b"] * 3


@on_both
async def test_a_program_serves_with_one_call_until_it_is_told_to_end(platform):
    program = (
        "from panelist import Agent, InteractiveGroupChat, serve\n"
        "serve(InteractiveGroupChat(agents=[Agent('echo', function=lambda text: 'served')]))\n"
        "print('returned')"
    )
    async with PLATFORMS[platform]() as server:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-c", program),
            env={**os.environ, **server.environment()},
            stdout=asyncio.subprocess.PIPE,
        )
        try:
            await server.connected()
            await server.say("@echo hello")
            await until(lambda: [(s.name, s.text) for s in server.seen()] == [("echo", "served")])
        finally:
            process.send_signal(signal.SIGTERM)
        assert ((await process.communicate())[0], process.returncode) == (b"returned\n", 0)
