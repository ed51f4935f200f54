import io
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest


def extend_team(text):
    with open("panelist.toml", "a") as file:
        file.write(text)


@pytest.mark.parametrize("command", [("ask", "hi"), ("chat",), ("run",), ("web",), ("check",), ()])
async def test_every_command_names_a_wrong_key_in_one_line(panelist, command):
    extend_team("temprature = 1")
    assert await panelist(*command) == (
        2,
        "",
        "panelist: panelist.toml: defaults.temprature: no such key. Did you mean temperature?\n",
    )


async def test_plain_panelist_chats_through_a_pipe(panelist, monkeypatch):
    lines = "@writer hi\n\n@nobody hi\nand then?\nspeaker\n3\n/panel speaker\nQUIT\n@critic late\n"
    monkeypatch.setattr(sys, "stdin", io.StringIO(lines))
    status, out, _ = await panelist()
    assert (status, out.count("writer: from writer"), out.count("from ")) == (0, 2, 2)
    assert "There is no agent @nobody" in out
    assert "The speaker mode here is priority" in out


async def test_plain_panelist_is_the_gateway_once_a_token_is_set(panelist):
    Path(".env").write_text("SLACK_BOT_TOKEN=xoxb-alone")
    status, _, err = await panelist()
    assert status == 2
    assert "SLACK_BOT_TOKEN is set alone" in err


def test_help_and_version_import_nothing_heavy():
    program = (
        "import sys, panelist.bot.cli as cli\n"
        "try: cli.main(sys.argv[1:])\n"
        "finally: print(*sys.modules, file=sys.stderr)"
    )
    for option, said in (("--help", "usage: panelist"), ("--version", version("panelist"))):
        done = subprocess.run(
            [sys.executable, "-c", program, option], capture_output=True, text=True
        )
        assert (done.returncode, said in done.stdout) == (0, True)
        heavy = {"litellm", "pydantic", "aiohttp", "discord", "slack_sdk", "prompt_toolkit"}
        assert heavy.isdisjoint(done.stderr.split())
