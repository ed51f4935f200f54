"""The commands, through `main` in this process where a process would prove no more."""

import asyncio
import gc
import io
import json
import os
import re
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import aiohttp
import pytest

from panelist.bot.cli import main
from tests.servers.discord import DiscordServer
from tests.servers.gateway import PANELIST
from tests.servers.model import Reply
from tests.servers.slack import SlackServer

FUNCTIONS = """
def loud(transcript):
    print("debugging")
    return "x" * 100_000

def wipe() -> str:
    "Wipe the disk."
    open("wiped", "w").close()
"""


@pytest.fixture
def panelist(model, capsys):
    """Runs a command for the built-in team on the scripted model: (status, stdout, stderr)."""
    Path("panelist.toml").write_text(
        f'[defaults]\nmodel = "openai/scripted"\napi_base = "{model.url}"\nretries = 0\n'
    )
    model.script = lambda request: f"from {request.agent}"
    gc.collect()  # or what earlier tests left unclosed may be reported on a command's stderr

    async def run(*arguments):
        status = await asyncio.to_thread(main, arguments)
        return (status, *capsys.readouterr())

    return run


def speakers(output):
    return [json.loads(line)["agent"] for line in output.splitlines()]


def extend_team(text):
    with open("panelist.toml", "a") as file:
        file.write(text)


def with_a_function_agent():
    Path("cli_functions.py").write_text(FUNCTIONS)
    Path("panelist.toml").write_text('[[agents]]\nname = "loud"\nfunction = "cli_functions:loud"')


async def test_ask_prints_only_replies_on_stdout(panelist):
    status, out, err = await panelist("ask", "@writer", "@analyst hello")
    assert (status, out) == (0, "writer: from writer\n\nanalyst: from analyst\n\n")
    assert err.startswith("Model: openai/scripted")


async def test_ask_json_is_one_object_for_each_turn(panelist):
    _, out, _ = await panelist("ask", "--json", "@critic hello")
    assert out == '{"agent": "critic", "text": "from critic"}\n'


async def test_a_room_continues_and_no_mention_addresses_the_whole_team(panelist, model):
    await panelist("ask", "--room", "q3", "@critic the code word is heron")
    _, out, _ = await panelist("ask", "--room", "q3", "--json", "and now?")
    assert sorted(speakers(out)) == ["analyst", "critic", "writer"]
    assert "heron" in model.requests[-1].transcript
    await panelist("ask", "@critic anything?")
    assert "heron" not in model.requests[-1].transcript


async def test_a_dash_reads_stdin(panelist, model, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("line one\nline two\n"))
    assert (await panelist("ask", "@critic review", "-"))[0] == 0
    assert re.search(r"@critic review *\n *line one\n *line two", model.requests[0].last)


async def test_a_failed_turn_is_a_notice_and_status_1_and_the_rest_still_speak(panelist, model):
    model.script = lambda r: Reply(["half"], cut=True) if r.agent == "analyst" else "whole"
    status, out, err = await panelist("ask", "--json", "@analyst @writer go")
    assert (status, speakers(out)) == (1, ["writer"])
    assert "analyst" in err


async def test_commands_run_in_the_room(panelist):
    assert (await panelist("ask", "--room", "r", "/panel priority writer=9"))[0] == 0
    assert "to priority" in (await panelist("ask", "--room", "r", "@panel speaker priority"))[1]
    _, out, _ = await panelist("ask", "--room", "r", "--json", "@analyst @writer go")
    assert speakers(out) == ["writer", "analyst"]
    await panelist("ask", "--room", "r", "/panel mute writer")
    status, out, err = await panelist("ask", "--room", "r", "@writer go")
    assert (status, out, err.count("writer is muted")) == (2, "", 1)


async def test_summary_waits_for_its_text(panelist, model):
    await panelist("ask", "--room", "r", "@analyst go")
    model.script = lambda _: "We decided to ship."
    status, out, err = await panelist("ask", "--room", "r", "/panel summary")
    assert status == 0
    assert "We decided to ship." in out + err


@pytest.mark.parametrize(
    ("task", "said"),
    [
        ("@analsyt hello", "Did you mean @analyst?"),
        ("@a@b hello", "one @ and one name"),
        ("  ", "the task is empty"),
        ("/panel speaker loudest", "The modes are"),
    ],
)
async def test_bad_input_is_one_line_and_status_2(panelist, model, task, said):
    status, out, err = await panelist("ask", task)
    assert (status, out, err.count("\n"), model.requests) == (2, "", 1, [])
    assert said in err


@pytest.mark.parametrize("command", [("ask", "hi"), ("chat",), ("run",), ("web",), ("check",), ()])
async def test_every_command_names_a_wrong_key_in_one_line(panelist, command):
    extend_team("temprature = 1")
    assert await panelist(*command) == (
        2,
        "",
        "panelist: panelist.toml: defaults.temprature: no such key. Did you mean temperature?\n",
    )


async def test_a_tool_that_needs_approval_is_denied_in_a_script(panelist, model):
    Path("cli_functions.py").write_text(FUNCTIONS)
    extend_team('tools = "cli_functions:wipe"\napprove = "wipe"')
    model.script = lambda r: r.tool_results[0] if r.tool_results else Reply(calls=[("wipe", {})])
    status, out, _ = await panelist("ask", "@analyst clean up")
    assert (status, Path("wiped").exists()) == (0, False)
    assert "denied" in out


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


async def test_check_passes_a_good_installation(panelist):
    async with SlackServer() as slack, DiscordServer() as discord:
        os.environ.update(slack.environment() | discord.environment())
        status, out, _ = await panelist("check")
        assert slack.seen() == discord.seen() == []
    assert status == 0, out
    for subject in ("team", "database", "slack", "discord", "model openai/scripted"):
        assert re.search(rf"(?im)^ok +{subject}", out), out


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


def test_what_a_function_prints_stays_off_stdout_and_a_closed_pipe_is_no_crash():
    with_a_function_agent()
    done = subprocess.run(
        ["sh", "-c", '"$0" ask hi | head -c 7', PANELIST], capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("loud: x", "debugging\n")


def test_ctrl_c_ends_a_chat_that_waits_on_a_pipe():
    with_a_function_agent()
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([PANELIST, "chat"], text=True, **pipes) as chat:
        chat.stdin.write("/panel speaker\n")
        chat.stdin.flush()
        while "speaker mode" not in (line := chat.stdout.readline()):
            assert line
        chat.send_signal(signal.SIGINT)
        assert (chat.wait(30), chat.stderr.read()) == (130, "")


async def test_web_prints_a_link_that_works_and_stops_on_sigterm():
    with_a_function_agent()
    web = await asyncio.create_subprocess_exec(PANELIST, "web", stdout=subprocess.PIPE)
    try:
        link = re.search(r"http://127\.0\.0\.1:\d+\S*", (await web.stdout.readline()).decode())[0]
        jar = aiohttp.CookieJar(unsafe=True)
        async with aiohttp.ClientSession(cookie_jar=jar) as browser, browser.get(link) as page:
            assert page.status == 200
    finally:
        web.terminate()
    assert await web.wait() == 0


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
