"""Tools, approvals, consults and files."""

import asyncio
import io
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from PIL import Image

from panelist.core.chat.messages import Attachment, Room
from panelist.core.support.errors import ConfigError
from tests.core.rig import BOB
from tests.servers.model import Reply
from tests.servers.ports import free_port
from tests.support import until

MCP_SERVER = str(Path(__file__).parents[2] / "servers" / "mcp_server.py")


def calling(rig, *steps, agent="analyst"):
    """The agent makes these steps of calls and then repeats their results."""

    def script(request):
        if request.agent != agent:
            return f"{request.agent} says so."
        done = sum(bool(message.get("tool_calls")) for message in request.messages)
        if done < len(steps):
            return Reply(calls=steps[done])
        return " | ".join(request.tool_results)

    rig.model.script = script


def price(item: str, count: int = 1) -> dict:
    """Look up a price."""
    return {"total": {"tea": 3}[item] * count}


async def test_a_typed_function_is_described_checked_and_its_failure_is_a_result(rig):
    await rig.start([{"name": "analyst", "tools": [price]}, "writer"])
    wrong = [
        ("price", {"count": "x"}),
        ("price", {"item": "gin"}),
        ("price", "{oops"),
        ("nope", {}),
    ]
    calling(rig, [("price", {"item": "tea", "count": "2"})], wrong)
    await rig.ask("@analyst @writer go")
    declared = rig.model.requests[0].body["tools"][0]["function"]
    assert (declared["description"], declared["parameters"]["required"]) == (
        price.__doc__,
        ["item"],
    )
    total, invalid, raised, garbled, unknown = rig.replies[0].split(" | ")
    assert total == '{"total":6}'
    assert "item: Field required" in invalid and "count: Input should be" in invalid
    assert raised == "Error: KeyError: 'gin'"
    assert "JSON object" in garbled and "no tool nope" in unknown
    assert rig.model.by("writer")[0].tools == []
    assert ("analyst", "price") in rig.board.signs
    assert "called `price`" in (await rig.command("why")).text


async def test_calls_of_one_step_run_together_within_their_limits(rig):
    both = threading.Barrier(2, timeout=30)

    def meet() -> str:
        return "x" * 500 * (both.wait() >= 0)

    async def hang() -> None:
        await asyncio.Event().wait()

    limits = {"tool_seconds": 1, "tool_output": 100}
    await rig.start([{"name": "analyst", "tools": [meet, hang]}], limits=limits)
    calling(rig, [("meet", {}), ("meet", {}), ("hang", {})])
    await rig.ask("@analyst go")
    first, second, third = rig.replies[0].split(" | ")
    assert first == second == "x" * 100 + "\n(cut: it had 500 characters)"
    assert "timed out after 1 s" in third


async def test_endless_tool_calls_are_cut_short(rig):
    await rig.start([{"name": "analyst", "tools": [price]}], limits={"tool_steps": 2})
    rig.model.script = lambda r: Reply(calls=[("price", {"item": "tea"})])
    await rig.ask("@analyst go")
    assert [r.body.get("tool_choice") for r in rig.model.requests] == [None, None, "none"]
    assert "limits.tool_steps" in rig.notices[0]


async def test_a_restart_repeats_neither_a_finished_call_nor_one_of_unknown_outcome(rig):
    ran = []

    async def pay(amount: int) -> str:
        ran.append(amount)
        return "paid" if amount == 1 else await asyncio.Event().wait()

    await rig.start([{"name": "analyst", "tools": [pay]}])
    calling(rig, [("pay", {"amount": 1})], [("pay", {"amount": 2})])
    await rig.say("@analyst go")
    await until(lambda: len(ran) == 2)
    await rig.restart()
    await rig.settled()
    assert ran == [1, 2]
    assert rig.replies[0].startswith("paid | Error: a restart interrupted this call")
    assert "outcome is unknown" in rig.notices[0]


@pytest.mark.parametrize(("button", "result"), [(0, '{"total":3}'), (1, "Error: denied.")])
async def test_approval_waits_for_an_allowed_person_across_a_restart(rig, button, result):
    await rig.start([{"name": "analyst", "tools": [price], "approve": "price"}])
    calling(rig, [("price", {"item": "tea"})])
    await rig.say("@analyst go")
    await until(lambda: rig.notices)
    assert '{"item": "tea"}' in rig.notices[0]
    line = rig.board.shown[0].buttons[button].command
    await rig.restart()
    assert (await rig.command(line, by=BOB)).failed
    assert (await rig.command(line, room=Room("test", "W", "other"))).failed
    assert len(rig.model.requests) == 1
    assert (await rig.command(line)).public
    await rig.settled()
    assert (rig.replies, len(rig.notices)) == ([result], 1)
    assert "no longer waiting" in (await rig.command(line)).text


async def test_an_approval_that_nobody_gives_lapses(rig):
    agent = {"name": "analyst", "tools": [price], "approve": "price"}
    await rig.start([agent], limits={"approval_minutes": 0.002})
    calling(rig, [("price", {"item": "tea"})])
    await rig.ask("@analyst go")
    assert rig.replies == ["Error: nobody approved this call in time."]


async def test_a_misspelt_approval_stops_the_start(rig):
    with pytest.raises(ConfigError, match="Did you mean price"):
        await rig.start([{"name": "analyst", "tools": [price], "approve": "prise"}])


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


async def test_an_mcp_server_on_stdio_is_started_again_after_it_dies(rig, monkeypatch):
    monkeypatch.setenv("MY_UNIT", " kg")
    server = {"command": sys.executable, "args": [MCP_SERVER], "env": {"UNIT": "${MY_UNIT}"}}
    await rig.start([{"name": "analyst", "tools": "sums"}], mcp={"sums": server})
    add = ("add", {"a": 2, "b": 3})
    calling(rig, [add, ("add", {"a": "x"})], [("crash", {})], [add])
    await rig.ask("@analyst go")
    first, invalid, crashed, again = rig.replies[0].split(" | ")
    assert first == again == "5 kg"
    assert invalid.startswith("Error: ") and crashed.startswith("Error: ")
    assert ("MCP server sums", "ok") in [(f.subject, f.level) for f in await rig.engine.check()]


async def test_an_mcp_server_over_http(rig):
    port = free_port()

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([sys.executable, MCP_SERVER, str(port)]) as server:
        try:
            await until(listening)
            mcp = {"sums": {"url": f"http://127.0.0.1:{port}/mcp"}}
            await rig.start([{"name": "analyst", "tools": "sums"}], mcp=mcp)
            calling(rig, [("add", {"a": 2, "b": 3})])
            await rig.ask("@analyst go")
        finally:
            server.kill()
    assert rig.replies == ["5"]


async def test_an_agent_is_told_of_an_mcp_server_that_cannot_start(rig):
    await rig.start([{"name": "analyst", "tools": "x"}], mcp={"x": {"command": "/no/such/program"}})
    assert await rig.ask("@analyst go") == ["analyst"]
    assert "the MCP server x cannot be reached" in rig.model.requests[0].last
    assert (await rig.engine.check())[-1].level == "failure"


async def test_small_shared_files_are_in_the_prompt_and_large_ones_are_searched(rig, tmp_path):
    folder = tmp_path / "shared"
    folder.mkdir()
    (folder / "style.md").write_text("Write in lower case.")
    (folder / ".env").write_text("HIDDEN=1")
    rows = "".join(f"item{number},{number}\n" for number in range(2000))
    (folder / "stock.csv").write_text(f"name,count\n{rows}")
    await rig.start(shared_files=folder)
    calling(rig, [("search_files", {"query": "item1234"})])
    await rig.ask("@analyst go")
    system = rig.model.requests[0].system
    assert "Shared file style.md:\nWrite in lower case." in system
    assert "stock.csv" in system and "item1234" not in system and "HIDDEN" not in system
    assert rig.replies[0].startswith("From stock.csv:\nname,count\n")
    assert "item1234,1234" in rig.replies[0]


async def test_a_missing_shared_file_stops_the_start(rig, tmp_path):
    with pytest.raises(ConfigError, match=r"shared_files: .*no such file"):
        await rig.start(shared_files=tmp_path / "gone")


def attach(rig, name, data, size=None):
    if data is not None:
        rig.board.files[name] = data
    return Attachment(name, "", size or len(data or b""), name)


async def test_files_are_read_and_the_rest_get_a_notice_while_the_text_is_answered(rig):
    await rig.start()
    files = (
        attach(rig, "sales.csv", b"q,total\n3,42\n"),
        attach(rig, "app.zip", b"PK"),
        attach(rig, "huge.txt", b"", size=10**9),
        attach(rig, "locked.txt", None),
        attach(rig, "page.png", b"<html>Sign in</html>"),
    )
    assert await rig.ask("@analyst @writer total this", attachments=files) == ["analyst", "writer"]
    assert "(shared a file: sales.csv)\n  q,total\n  3,42" in rig.model.requests[1].transcript
    assert "Sign in" not in str(rig.model.requests[0].body)
    [notice] = rig.notices
    for cause in ("not supported", "limit is 10 MB", "would not hand it over", "`page.png`"):
        assert cause in notice


async def test_a_picture_goes_once_and_only_to_a_model_that_can_see(rig):
    await rig.start([{"name": "analyst", "model": "openai/gpt-4o-mini"}, "writer"])
    picture = io.BytesIO()
    Image.new("RGB", (8, 8)).save(picture, "PNG")
    await rig.say("look", attachments=(attach(rig, "chart.png", picture.getvalue()),))
    await rig.ask("@analyst @writer well?")
    await rig.ask("@analyst thanks")
    sent = ["data:image/" in str(request.body) for request in rig.model.requests]
    assert sent == [True, False, False]
    assert all("(shared a picture: chart.png)" in r.transcript for r in rig.model.requests)
