"""Where the bot may work, and what it says where it cannot."""

import pytest

from tests.servers.discord.world import VOICE
from tests.servers.inbox import team_of
from tests.support import until


@pytest.mark.parametrize(
    ("permission", "in_thread", "fix"),
    [
        ("view_channel", False, "View Channel"),
        ("send_messages", False, "Send Messages in the"),
        ("send_messages_in_threads", True, "Send Messages in Threads"),
        ("read_message_history", False, "Read Message History"),
    ],
)
async def test_a_missing_permission_is_named(rig, server, permission, in_thread, fix):
    adapter = await rig.listen()
    room = rig.room(thread=server.private_thread() if in_thread else "")
    assert await adapter.access_problems(room) == []
    server.deny(permission, channel="general")
    await rig.heard("settled", channel="random")
    for process in (adapter, await rig.open()):
        (problem,) = await process.access_problems(room)
        assert fix in problem


async def test_a_private_thread_without_the_bot_and_a_voice_channel(rig, server):
    server.add_channel("lounge", type=VOICE)
    adapter, thread = await rig.listen(), server.private_thread(with_bot=False)
    await server.slash("status", channel=thread)
    (problem,) = await adapter.access_problems(rig.inbox.commands[0][0])
    assert "not in this private thread" in problem
    assert "Connect" in (await adapter.access_problems(rig.room("lounge")))[0]


async def test_threads_are_private_unless_known_to_be_public(rig, server):
    adapter = await rig.listen()
    public = await rig.heard("two", thread=await server.say("one"))
    private = await rig.heard("three", thread=server.private_thread())
    server.archive(public.room.thread)
    await rig.heard("settled")
    rooms = [rig.room(), public.room, private.room, rig.room(thread="5")]
    assert [adapter.is_private_thread(room) for room in rooms] == [False, False, True, True]


async def test_a_channel_and_its_threads_are_in_its_category(rig, server):
    category, thread = server.add_category("Staff", "general"), server.private_thread()
    for process in (await rig.listen(), await rig.open()):
        room = await process.find_room(thread)
        assert (room, process.parents_of(room)) == (rig.room(thread=thread), [category])
        assert process.parents_of(rig.room("random")) == []
        assert [await process.find_room(id) for id in ("C0123", "42")] == [None, None]


async def warnings(server, **access):
    findings = await server.adapter().check(team_of("analyst", access=access))
    return [finding.detail for finding in findings if finding.level != "ok"]


async def test_an_id_that_matches_nothing_is_reported(server):
    known = [server.id_of("bob"), server.give_role("bob", "staff"), "U0SLACK"]
    category = server.add_category("Staff", "random")
    assert await warnings(server, admins=known, deny_channels=category) == []
    found = await warnings(server, admins=["42", "@bob"], deny_workspaces="43")
    assert [line.partition(",")[0] for line in found] == [
        "access.deny_workspaces lists server 43",
        "access.admins lists 42",
        "access.admins lists @bob",
    ]


async def test_a_listed_bot_is_a_user_or_a_webhook(server):
    known = [server.id_of("monitor"), server.add_webhook()["id"], "A0SLACK"]
    found = await warnings(server, allow_bots=[*known, "44", "jenkins"])
    assert [line.split()[2] for line in found] == ["44,", "jenkins,"]


async def test_a_public_bot_needs_an_allow_list(rig, server, caplog):
    server.world.public_bot = True
    assert await warnings(server, allow_workspaces=server.world.guild_id) == []
    (warning,) = await warnings(server)
    assert "Install Link to None" in warning
    await rig.listen()
    await until(lambda: warning in caplog.text)
