"""`ask`, `chat` and `web`. They run in this process, unless a test needs a real one."""

import asyncio
import io
import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import aiohttp
import pytest

from tests.servers.gateway import PANELIST
from tests.servers.model import Reply

FUNCTIONS = """
def loud(transcript):
    print("debugging")
    return "x" * 100_000

def wipe() -> str:
    "Wipe the disk."
    open("wiped", "w").close()
"""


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


async def test_a_tool_that_needs_approval_is_denied_in_a_script(panelist, model):
    Path("cli_functions.py").write_text(FUNCTIONS)
    extend_team('tools = "cli_functions:wipe"\napprove = "wipe"')
    model.script = lambda r: r.tool_results[0] if r.tool_results else Reply(calls=[("wipe", {})])
    status, out, _ = await panelist("ask", "@analyst clean up")
    assert (status, Path("wiped").exists()) == (0, False)
    assert "denied" in out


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


@pytest.mark.slow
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


async def test_too_much_on_stdin_is_refused_with_the_limit(panelist, model, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("x" * 3_000_000))
    status, out, error = await panelist("ask", "@analyst read this:", "-")
    assert (status, out, model.requests) == (2, "", [])
    assert "2 MB" in error
