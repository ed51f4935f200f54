"""The definition of `/panel`, and the completion of its options."""

import re
from pathlib import Path

import pytest

from panelist.adapters.discord.slash import definitions
from panelist.core.inbox.commands import USAGES
from tests.support import until


def lines(rig):
    return [line for _, _, line, _ in rig.inbox.commands]


async def test_every_command_is_a_subcommand(rig, server):
    await rig.listen()
    typed = [f"{usage.name} a b" if usage.option else usage.name for usage in USAGES]
    for line in typed:
        assert (await server.slash(line)).text == "Done."
    assert lines(rig) == typed
    speaker = server.world.commands[0]["options"][0]
    assert (speaker["name"], speaker["options"][0]["name"]) == ("speaker", "mode")


async def test_commands_are_registered_only_when_they_changed(rig, server):
    server.world.commands = [{"id": "1", "name": "other", "description": "Not ours"}]

    async def start():
        looks = len(server.called("GET /applications/*"))
        await rig.listen()
        await until(lambda: len(server.called("GET /applications/*")) > looks)
        await rig.heard("settled")

    await start()
    await until(lambda: len(server.world.commands) == 3)
    await rig.hang_up()
    await start()
    await server.slash("help")
    assert len(server.called("PUT /applications/*")) == 1
    await rig.hang_up()
    server.world.commands[1]["options"].pop()
    await start()
    await until(lambda: len(server.called("PUT /applications/*")) == 2)


async def test_options_of_another_name_or_type_are_read(rig, server):
    await rig.listen()
    option = {"name": "amount", "type": 10, "value": 2.5}
    data = {"name": "panel", "options": [{"name": "budget", "type": 1, "options": [option]}]}
    await server.interact(2, data)
    await server.interact(2, {"name": "panel", "options": [{"name": "x", "value": "speaker a"}]})
    assert lines(rig) == ["budget 2.5", "speaker a"]


@pytest.mark.parametrize(
    ("line", "choices"),
    [
        ("speaker RO", ["round-robin"]),
        ("strategy", ["sequential", "parallel"]),
        ("mute analyst @wr", ["analyst writer"]),
        ("priority analyst=3 w", ["analyst=3 writer="]),
        ("agent edit an", ["analyst"]),
    ],
)
async def test_completion(rig, server, line, choices):
    await rig.listen()
    assert (await server.slash(line, focused=True)).choices == choices


def test_the_released_subcommands_stay_where_they_were():
    released = """speaker strategy priority agents status stop reset why summary usage menu mute
        unmute only instructions agent budget approve deny erase help"""
    panel, _ = definitions()
    assert set(released.split()) <= {option["name"] for option in panel["options"]}


def test_the_guide_lists_the_commands_that_do_not_fit_in_discords_25():
    panel, _ = definitions()
    [more] = [option for option in panel["options"] if option["name"] == "more"]
    guide = (Path(__file__).parents[3] / "docs" / "discord.md").read_text("utf-8")
    listed = re.findall(r"`(\w+)`", guide.partition("`/panel more`:")[2].partition(".")[0])
    assert len(panel["options"]) == 25
    assert sorted(listed) == sorted(option["name"] for option in more["options"])
