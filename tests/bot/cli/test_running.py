"""`ask`, `chat` and `web`. They run in this process, unless a test needs a real one."""

import asyncio
import io
import json
import re
import signal
import subprocess
import sys
import time
from itertools import takewhile
from pathlib import Path

import aiohttp
import pytest

from tests.core.speakers.decide import panel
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


@pytest.mark.slow
def test_what_a_function_prints_stays_off_stdout_and_a_closed_pipe_is_no_crash():
    with_a_function_agent()
    done = subprocess.run(
        ["sh", "-c", '"$0" ask hi | head -c 7', PANELIST], capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("loud: x", "debugging\n")


@pytest.mark.slow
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


async def test_a_named_team_answers_without_the_others(panelist):
    extend_team('[teams.review]\nagents = ["critic", "writer"]')
    assert speakers((await panelist("ask", "--json", "@review go"))[1]) == ["critic", "writer"]


@pytest.mark.slow
async def test_agents_have_their_own_files_when_a_command_asks_them(panelist, model):
    Path("halls.txt").write_text("Where we meet: the hall in Oslo is flooded.")
    extend_team('[[agents]]\nname = "analyst"\n[[agents]]\nname = "critic"\nfiles = ["halls.txt"]')
    model.script = panel.script()
    assert (await panelist("ask", f"/decide {panel.QUESTION}"))[0] == 0
    evidence = model.by("critic")[0]
    assert "flooded" in evidence.system + evidence.whole


@pytest.mark.slow
async def test_attached_files_reach_the_agents(panelist, model):
    Path("q3.csv").write_text("region,sales\nEU,20\n")
    Path("plan.txt").write_text("Ship in May.")
    status, _, _ = await panelist("ask", "--attach", "q3.csv", "--attach", "plan.txt", "@critic go")
    assert status == 0
    assert "EU,20" in model.requests[0].transcript
    assert "Ship in May." in model.requests[0].transcript


@pytest.mark.parametrize(
    ("name", "task", "said"),
    [
        ("gone.txt", "go", "no such file"),
        (".", "go", "no such file"),
        ("large.txt", "go", "limit is 10 MB"),
        ("panelist.toml", "/status", "this is a command"),
    ],
)
async def test_a_file_that_cannot_be_attached_is_refused(panelist, model, name, task, said):
    Path("large.txt").write_bytes(b"x" * (10 * 2**20 + 1))
    status, _, error = await panelist("ask", "--attach", name, task)
    assert (status, said in error, model.requests) == (2, True, [])


async def test_the_owner_sees_warnings_and_the_providers_reason(panelist, model):
    model.script = lambda r: Reply(status=400, error="seed is not allowed")
    status, out, error = await panelist("ask", "@critic hi")
    assert (status, out) == (1, "")
    assert "The price of openai/scripted is unknown" in error
    assert "seed is not allowed" in error


@pytest.mark.slow
def test_status_tells_of_a_refused_edit_until_it_is_mended():
    with_a_function_agent()
    good = Path("panelist.toml").read_text()
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([PANELIST, "chat"], text=True, **pipes) as chat:

        def status():
            print("/status", file=chat.stdin, flush=True)
            return "".join(takewhile(lambda line: "Tasks waiting" not in line, chat.stdout))

        assert "refused" not in status()
        Path("panelist.toml").write_text(f"max_turn = 3\n{good}")
        while "refused" not in (report := status()):
            time.sleep(0.1)
        assert "max_turn" in report
        Path("panelist.toml").write_text(f"max_turns = 3\n{good}")
        while "refused" in (report := status()):
            time.sleep(0.1)
        assert "at most 3 turns" in report


@pytest.mark.slow
async def test_the_monthly_budget_warns_once_and_then_refuses(panelist, model, clock):
    extend_team("price = { input = 0.001, output = 0.001 }\n[limits]\nmonthly_dollars = 1")
    costs = iter([0.5, 0.35, 0.2])
    model.script = lambda r: Reply(["Yes."], usage={"cost": next(costs)})
    runs = [await panelist("ask", "@critic go") for _ in range(4)]
    assert [status for status, _, _ in runs] == [0, 0, 0, 1]
    told = [bool(re.search(r"(?m)^80% of this month's", error)) for _, _, error in runs]
    assert told == [False, True, False, False]
    assert "month" in runs[-1][2]
