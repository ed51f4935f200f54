import asyncio

import pytest

from panelist.core.inbox.commands import USAGES, typed_command
from panelist.core.team import Team
from tests.core.rig import BOB, GENERAL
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
        ("@panel summary 7d.", "summary 7d"),
        ("@panel listen all.", "listen all"),
        ("@panel Remember: we ship on Friday.", "Remember we ship on Friday."),
        ("@panel remember the launch？", None),
        ("@panel remember the launch?!", None),
        ("@panel instructions: write a poem", None),
        ("@panel decide", None),
        ("@panel decide between A and B", None),
        ("@panel vote", None),
        ("@panel schedule", None),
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
