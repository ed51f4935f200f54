import asyncio

import pytest

from panelist.core.chat.controls import USAGES
from panelist.core.chat.messages import Person, Room
from panelist.core.inbox.commands import typed_command
from panelist.core.team import Team
from tests.core.rig import ALICE, BOB, GENERAL
from tests.servers.model import Reply
from tests.support import until


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("@panel stop", "stop"),
        (" @Panel: STOP! ", "STOP"),
        ("/panel speaker round robin", "speaker round robin"),
        ("@panel speaker bogus", "speaker bogus"),
        ("@panel priority a=3, b = 1", "priority a=3, b = 1"),
        ("@panel mute a b", "mute a b"),
        ("@panel instructions Be brief.", "instructions Be brief."),
        ("@panel help me plan", None),
        ("@panel stop the launch?", None),
        ("@panel speaker notes for my talk", None),
        ("@panel priority for this week", None),
        ("@panel only one idea please", None),
        ("@panel instructions for making bread?", None),
        ("@panel why", "why"),
        ("@panel why is it late", None),
        ("say @panel stop", None),
        ("@panel", None),
    ],
)
def test_a_message_is_a_command_only_if_all_of_it_is(text, line):
    assert typed_command(text, Team(agents=[{"name": "a"}, {"name": "b"}])) == line


async def test_every_listed_command_answers_with_or_without_an_argument(rig):
    await rig.start()
    listed = (await rig.command("help")).text
    for usage in USAGES:
        assert f"/panel {usage.name}" in listed
        for line in (usage.name, f"{usage.name} x"):
            reply = await rig.command(line)
            assert reply.text and "is no command" not in reply.text


@pytest.mark.parametrize(
    ("line", "choices"),
    [
        ("speaker priorty", "Did you mean priority? The modes are round-robin, random, priority"),
        ("strategy fast", "sequential and parallel"),
        ("priority anlyst=3", "The agents are analyst, critic, writer"),
        ("priority analyst=3 writer=nan", "NAME=NUMBER"),
        ("priority analyst", "NAME=NUMBER"),
        ("only nobody", "The agents are"),
        ("mute analyst critic writer", "At least one"),
        ("budget -1", "/panel budget 2.50"),
        ("spekaer", "Did you mean speaker? The commands are"),
    ],
)
async def test_a_mistake_is_private_lists_the_choices_and_changes_nothing(rig, line, choices):
    await rig.start()
    reply = await rig.command(line)
    assert reply.failed and not reply.public and choices in reply.text
    assert (await rig.store.rooms.get(GENERAL)).settings == {}


async def test_a_typed_command_runs_once_and_is_announced_in_mid_discussion(rig):
    await rig.start()
    rig.model.script = lambda r: Reply([asyncio.Event()])
    await rig.say("@analyst go")
    await until(lambda: rig.model.requests)
    message = await rig.say("@panel speaker random", by=BOB)
    await rig.engine.inbox.receive(message)
    await until(lambda: rig.notices)
    assert rig.notices == ["Bob set the speaker mode to random."]
    assert "Speaking: analyst" in (await rig.command("status")).text


@pytest.mark.parametrize("how", ["command", "thread", "reaction", "deletion"])
async def test_stopping_cancels_the_model_call(rig, how):
    rig.board.preview_interval = 0
    await rig.start(reply_in="thread")
    rig.model.script = lambda r: Reply(["So far. ", asyncio.Event()])
    task = await rig.say("@analyst @writer go")
    await until(lambda: rig.replies)
    inbox = rig.engine.inbox
    if how == "command":
        await rig.say("@critic queued")
        assert (await rig.command("stop")).public
    elif how == "thread":
        await rig.say("@panel stop", room=Room("test", "W", "general", task.id))
    elif how == "reaction":
        await inbox.stop_by_reaction(GENERAL, BOB, task.id)
    else:
        await inbox.deleted(GENERAL, task.id)
    await rig.settled()
    await until(lambda: rig.model.requests[0].cancelled)
    assert (len(rig.model.requests), rig.replies) == (1, ["So far.\n\n(stopped)"])
    rig.model.script = lambda r: "Back."
    assert await rig.ask("@writer hi") == ["writer"]


async def test_why_tells_who_spoke_and_what_it_cost(rig):
    await rig.start([{"name": "analyst", "model": "openai/gpt-4o-mini"}, "writer"])
    await rig.ask("@analyst @writer go")
    first, second = (line for line in (await rig.command("why")).text.splitlines() if "**" in line)
    assert first.startswith("1. **analyst**: next in the order mentioned; ")
    assert "tokens, $0.0000" in first
    assert "tokens, cost unknown" in second


async def test_a_muted_agent_is_neither_asked_nor_offered(rig):
    await rig.start()
    await rig.command("mute critic")
    assert await rig.ask("@panel go") == ["analyst", "writer"]
    assert "critic" not in rig.model.requests[0].system
    await rig.say("@critic go")
    assert "/panel unmute critic" in rig.receipt.reason
    who = (await rig.command("")).menu[2]
    assert who.chosen == ("analyst", "writer")
    await rig.command(f"{who.command} critic")
    assert await rig.ask("@panel go") == ["critic"]


async def test_a_rooms_brief_and_the_teams_reach_the_prompt(rig):
    await rig.start(instructions="Use euros.")
    await rig.command("instructions Answer in French.")
    await rig.ask("@analyst go")
    await rig.ask("@analyst go", room=Room("test", "W", "other"))
    here, there = (request.system for request in rig.model.requests)
    assert here.endswith("Use euros.\n\nAnswer in French.") and there.endswith("Use euros.")


async def test_a_summary_is_posted(rig):
    await rig.start()
    await rig.say("we go with plan B")
    rig.model.script = lambda r: "Decisions: plan B"
    await rig.command("summary")
    await rig.settled()
    assert rig.replies == ["Decisions: plan B"]
    assert "plan B" in rig.model.requests[0].last and "Open questions" in rig.model.requests[0].last


async def test_agents_made_in_chat_work_at_once_last_and_stay_in_their_workspace(rig):
    await rig.start(defaults={"temperature": 0.5})
    form = (await rig.command("agent add")).form
    values = {field.name: field.value for field in form.fields}
    await rig.command(form.command, fields=values | {"name": "lawyer", "prompt": "Cite the law."})
    assert await rig.ask("@lawyer go") == ["lawyer"]
    await rig.command('agent edit analyst prompt="Don\'t guess."')
    await rig.command("agent remove critic")
    await rig.restart()
    assert await rig.ask("@panel go") == ["analyst", "writer", "lawyer"]
    assert rig.model.by("analyst")[0].system.startswith("Don't guess.")
    assert rig.model.by("lawyer")[1].system.startswith("Cite the law.")
    assert rig.model.by("lawyer")[1].body["temperature"] == 0.5
    assert await rig.ask("@lawyer @critic", room=Room("test", "X", "general")) == ["critic"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ("x api_base=http://127.0.0.1:1", "api_base cannot be set from chat"),
        ("x api_key_env=HOME", "cannot be set from chat"),
        ("x function=os:system", "cannot be set from chat"),
        ("x tools=os:system", "access.tools"),
        ("x model=local//etc/passwd", "access.models"),
        ("everyone prompt=hi", "reserved"),
        ("x display_name=Writer", "two agents"),
        ("x avatar=nope", "no avatar"),
        ('x prompt="open', "quotes"),
    ],
)
async def test_chat_sets_only_what_the_owner_listed(rig, fields, cause):
    await rig.start(access={"models": "openai/other", "tools": "os:getcwd"})
    reply = await rig.command(f"agent add {fields}")
    assert reply.failed and cause in reply.text
    assert not (await rig.command("agent add x model=openai/other tools=os:getcwd")).failed


@pytest.mark.parametrize(
    "line",
    [
        "agent add",
        "agent remove critic",
        "instructions x",
        "budget 9",
        "erase room",
        "speaker random",
    ],
)
async def test_some_commands_need_an_admin(rig, line):
    await rig.start(access={"speaker_changes": "admins", "admins": "U2"})
    assert "Only an admin" in (await rig.command(line, by=ALICE)).text
    assert not (await rig.command(line, by=BOB)).failed


@pytest.mark.parametrize(
    ("access", "person", "key"),
    [
        ({}, Person("U7", "G", guest=True), "access.guests"),
        ({}, Person("U7", "O", outsider=True), "access.outsiders"),
        ({"deny_people": "U2", "allow_people": "U2"}, BOB, "access.deny_people"),
        ({"allow_people": "U1"}, BOB, "access.allow_people"),
        ({"allow_channels": "other"}, BOB, "access.allow_channels"),
        ({"deny_channels": "general"}, BOB, "access.deny_channels"),
        ({"allow_workspaces": 123}, BOB, "access.allow_workspaces"),
        ({"deny_workspaces": "W"}, BOB, "access.deny_workspaces"),
    ],
)
async def test_what_is_barred_is_neither_answered_nor_stored(rig, access, person, key):
    await rig.start(access=access)
    await rig.say("@analyst hi", by=person)
    assert rig.receipt.outcome == "refused"
    assert key in (await rig.command("why", by=person)).text
    assert (await rig.store.db.query("SELECT count(*) FROM messages"))[0][0] == 0
