import os
import re
import shutil
from pathlib import Path

import pytest

from tests.data.sample import FORMATS, damage
from tests.servers.discord import DiscordServer
from tests.servers.model import Reply
from tests.servers.slack import SlackServer


def extend_team(text):
    with open("panelist.toml", "a") as file:
        file.write(text)


async def test_check_passes_a_good_installation(panelist):
    async with SlackServer() as slack, DiscordServer() as discord:
        os.environ.update(slack.environment() | discord.environment())
        status, out, _ = await panelist("check")
        assert slack.seen() == discord.seen() == []
    assert status == 0, out
    for subject in ("team", "database", "slack", "discord", "model openai/scripted"):
        assert re.search(rf"(?im)^ok +{subject}", out), out


@pytest.mark.slow
async def test_check_reports_every_failure_in_one_run(panelist, model):
    Path("panelist.db").write_text("not a database, though long enough to be taken for one" * 9)
    extend_team('[mcp.files]\ncommand = "./no-such-program"')
    model.script = lambda _: Reply(status=401)
    async with SlackServer() as slack:
        os.environ.update(slack.environment(), SLACK_BOT_TOKEN="xoxb-wrong-0123456789")
        status, out, _ = await panelist("check")
    assert status == 1
    for subject in ("database", "slack", "model openai/scripted", "MCP server files"):
        assert re.search(rf"(?im)^failure +{subject}", out), out
    assert "xoxb-wrong" not in out


async def test_check_finds_a_damaged_page_and_names_restore(panelist):
    damage(shutil.copy(FORMATS / "2.sqlite", "panelist.db"), "turns")
    status, out, _ = await panelist("check")
    assert status == 1
    assert re.search(r"failure +database: .* is damaged .*`panelist restore", out)


async def test_what_stops_the_start_is_reported_once_and_hides_no_other_failure(panelist, model):
    extend_team('[[agents]]\nname = "clerk"\napprove = "wype"\n')
    model.script = lambda _: Reply(status=401)
    status, out, _ = await panelist("check")
    assert (status, out.count("there is no tool wype")) == (1, 1)
    assert re.search(r"(?m)^failure +model openai/scripted", out)
