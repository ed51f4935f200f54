"""Agents consult each other in private."""

import asyncio

import pytest

from tests.core.tools.scripts import calling
from tests.servers.model import Reply


def send(recipient, **more):
    return ("SendMessage", {"recipient": recipient, "message": "Your view?", **more})


async def test_a_consult_is_private_and_keeps_to_the_edges(rig):
    await rig.start([{"name": "analyst", "can_call": "critic"}, "critic", "writer"])
    calling(rig, [send("critic"), send("writer")])
    assert await rig.ask("@analyst go") == ["analyst"]
    assert rig.replies == ["critic says so. | Error: you may only send to critic"]
    assert "analyst: Your view?" in rig.model.by("critic")[0].last
    assert rig.model.by("critic")[0].tools == []
    assert "**critic**: consulted by analyst" in (await rig.command("why")).text
    await rig.ask("@writer go")
    assert "Your view?" not in rig.model.by("writer")[0].transcript


async def test_a_background_consult_outlasts_the_discussion_and_a_restart(rig):
    async def critic(transcript):
        await release.wait()
        return "Too risky."

    release = asyncio.Event()
    await rig.start(
        [{"name": "analyst", "can_call": "critic"}, {"name": "critic", "function": critic}]
    )
    calling(rig, [send("critic", wait=False)], [("GetResponse", {"recipient": "critic"})])
    await rig.ask("@analyst go")
    assert rig.replies[0].endswith("In progress: critic has not answered yet.")
    await rig.restart()
    release.set()
    calling(rig, [("GetResponse", {"recipient": "critic", "wait": True})])
    await rig.ask("@analyst and?")
    assert rig.replies[1] == "Too risky."


@pytest.mark.parametrize(
    ("settings", "turns"), [({"limits": {"consult_depth": 2}}, 3), ({"max_turns": 2}, 2)]
)
async def test_agents_that_consult_in_a_ring_are_stopped(rig, settings, turns):
    await rig.start([{"name": "a", "can_call": "b"}, {"name": "b", "can_call": "a"}], **settings)
    other = {"a": "b", "b": "a"}
    rig.model.script = lambda r: (
        "Ok." if r.tool_results or not r.tools else Reply(calls=[send(other[r.agent])])
    )
    assert len(await rig.engine.ask(rig.message("@a go"))) == turns
    assert rig.replies == ["Ok."]
