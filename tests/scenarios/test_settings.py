"""What the owner's team file does to the people in chat: access, budgets, names and reloading."""

import pytest

from tests.scenarios.stage import AGENTS, only_on, team_file
from tests.support import until

pytestmark = pytest.mark.slow


async def test_access_lists_take_a_bare_id_and_say_why_a_message_was_ignored(stage):
    server, allowed, other = stage.server, stage.chat(), stage.chat()
    channel = server.id_of(allowed.channel)
    bare = channel if channel.isdecimal() else f'"{channel}"'
    access = f'allow_channels = {bare}\ndeny_people = "{server.id_of("carol")}"'
    await stage.start(team_file(access=access))
    await other.say("@analyst hello")
    await allowed.say("@analyst hello", by="carol")
    assert "access.allow_channels" in (await other.slash("why")).text
    assert await allowed.settled() == other.seen == []
    assert [(who, "cannot answer" in why) for who, why in await until(lambda: server.whispers)] == [
        ("carol", True)
    ]


async def test_direct_messages_can_be_turned_off_for_tasks_and_commands(stage):
    server, chat = stage.server, stage.chat()
    await stage.start(team_file(access="direct_messages = false"))
    await server.say("hello", channel="dm")
    assert "direct messages are off" in (await server.slash("summary", channel="dm")).text
    assert await chat.settled() == []
    assert [request.agent for request in stage.model.requests] == ["critic"]


@only_on("discord+sqlite")
async def test_a_listed_channel_that_discord_does_not_know_is_named_at_start(stage):
    await stage.start(team_file(access="allow_channels = [123456789012345678]"))
    await stage.gateway.logged("123456789012345678")
    assert "access.allow_channels" in (await stage.chat().slash("why")).text


async def test_a_listed_bot_must_type_its_mention_and_shares_the_cap(stage):
    chat, echo = stage.chat(), {"by": "echo", "bot": True}
    await chat.say("I am here", **echo)
    access = f'allow_bots = "{stage.server.id_of("echo")}"'
    await stage.start(team_file("max_turns = 3", access=access))
    await chat.ask("@analyst hello")
    await chat.say("Nice!", **echo, **({} if chat.on_slack else {"reply_to": chat.replies[0].id}))
    for _ in range(4):
        await chat.say("@writer your turn", **echo)
    await chat.answered(3)
    await chat.notice("limit of 3 turns")
    assert [name for name, _ in await chat.settled()] == ["analyst", "writer", "writer"]
    assert len(chat.notices) == 1


async def test_the_refusal_names_the_budget_that_was_hit(stage, clock):
    generous = AGENTS.replace("model =", "daily_dollars = 100\nmax_tokens = 10\nmodel =")
    await stage.start(team_file(agents=generous, limits="total_dollars = 0.0002"))
    chat = stage.chat()
    while not chat.notices:
        assert len(chat.replies) < 20
        shown = len(chat.seen)
        await chat.say("@analyst again")
        await until(lambda shown=shown: len(chat.seen) > shown)
    assert len(chat.replies) == len(stage.model.requests) > 0
    assert all(words in chat.notices[0] for words in ("installation", "$0.0002", "00:00 UTC"))


async def test_a_full_queue_is_refused_at_once_and_in_private(stage):
    await stage.start(team_file(limits="room_queue = 2"))
    chat = stage.chat()
    go = chat.hold("analyst")
    for number in range(3):
        await chat.say(f"@analyst number {number}", by="bob")
    ((person, refusal),) = await until(lambda: stage.server.whispers)
    assert (person, "queue is full" in refusal) == ("bob", True)
    go.set()
    await chat.answered(2)
    assert len(await chat.settled()) == 2


async def test_the_team_file_reloads_and_a_broken_edit_keeps_the_team(stage):
    await stage.start()
    chat = stage.chat()
    elsewhere = "channel" if chat.on_slack else "thread"
    stage.write(team_file(f'reply_in = "{elsewhere}"', f'{AGENTS}\n[[agents]]\nname = "poet"'))
    await stage.gateway.logged("reloaded")
    stage.write("[[agents")
    await stage.gateway.logged("keeping the old team")
    task = await chat.say("@poet a line")
    await chat.answered(1)
    assert [(r.name, r.thread) for r in chat.replies] == [("poet", "" if chat.on_slack else task)]


@only_on("discord+sqlite")
async def test_a_name_that_discord_refuses_is_caught_at_start_or_goes_in_front(stage):
    clyde = AGENTS.replace("priority = 3", 'display_name = "Discord Helper"')
    await stage.start(team_file(agents=clyde), ready=False)
    assert await stage.gateway.exited() == 2
    assert "Discord Helper" in stage.gateway.log.splitlines()[-1]

    stage.server.refused_names.add("writer")
    await stage.start()
    chat = stage.chat()
    assert await chat.ask("@writer @critic go", 2) == ["writer", "critic"]
    assert [reply.name for reply in chat.replies] == ["", "critic"]
