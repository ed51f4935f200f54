"""`panelist chat` and `panelist ask`, through a real pseudo-terminal."""

import asyncio
import os
import sys
from contextlib import contextmanager

import pexpect
import pytest

from tests.servers.gateway import PANELIST
from tests.servers.model import Reply
from tests.support import until

pytestmark = pytest.mark.slow

PROMPT = "\x1b[?2004h"  # each prompt turns bracketed paste on
TOOLS = 'def wipe() -> str:\n    "Wipe the disk."\n    return "wiped clean"\n'
ON_A_THREAD = """
import asyncio, threading
from panelist.adapters.terminal.chat import chat
from panelist.bot.gateway.lifetime import opened_engine
from panelist.core.chat.messages import Room
from panelist.core.team import Team

async def slow(transcript):
    print("thinking", flush=True)
    await asyncio.Future()

async def main():
    async with opened_engine(Team(agents=[{"name": "slow", "function": slow}]), ":memory:") as e:
        await chat(e, Room("python", "", "main"))

thread = threading.Thread(target=asyncio.run, args=[main()])
thread.start()
thread.join()
print("returned")
"""


class Terminal:
    def __init__(self, child):
        self.child = child

    async def sees(self, text):
        """Wait for `text`, and return what came before it."""
        await asyncio.to_thread(self.child.expect_exact, text)
        return self.child.before

    async def types(self, line):
        await self.sees(PROMPT)
        self.child.send(line + "\r")

    async def status(self):
        await self.sees(pexpect.EOF)
        return self.child.wait()


@contextmanager
def terminal(folder, *command):
    environment = {**os.environ, "TERM": "xterm"}
    child = pexpect.spawn(
        command[0], list(command[1:]), cwd=folder, env=environment, encoding="utf-8", timeout=60
    )
    try:
        yield Terminal(child)
    finally:
        child.close(force=True)


@pytest.fixture
def folder(tmp_path, model):
    (tmp_path / "chat_tools.py").write_text(TOOLS)
    (tmp_path / "panelist.toml").write_text(
        f'[defaults]\nmodel = "openai/scripted"\napi_base = "{model.url}"\n'
        'tools = "chat_tools:wipe"\napprove = "wipe"'
    )
    return tmp_path


async def test_a_whole_chat(folder, model):
    """One process runs every step, because each start spends seconds importing litellm."""
    with terminal(folder, PANELIST, "chat") as chat:
        assert "Model: openai/scripted" in await chat.sees("@analyst")

        # Tab completes, the reply streams, and its escape sequences never reach the terminal.
        go = asyncio.Event()
        model.script = lambda _: Reply(
            ["The first half \x1b]0;ti", go, "tle\x07\x1b[9Jand the rest"]
        )
        await chat.types("@cr\twhat now?")
        assert "critic:" in await chat.sees("The first half")
        assert "@critic what now?" in model.requests[0].last
        model.script = lambda request: f"{request.agent} again"
        chat.child.send("typed ahead\r")
        go.set()
        assert await chat.sees("and the rest") == " "
        await chat.sees("critic again")
        assert "typed ahead" in model.requests[1].last

        # Ctrl-C stops the discussion and not the chat.
        model.script = lambda _: Reply(["Thinking aloud", asyncio.Event()])
        await chat.types("@analyst @writer go on")
        await chat.sees("Thinking aloud")
        chat.child.sendintr()
        await chat.sees("Stopped by")
        await until(lambda: model.by("analyst")[0].cancelled)
        await chat.types("?")
        await chat.sees("/panel speaker MODE")
        assert model.by("writer") == []

        await chat.types("speaker")
        await chat.sees("1. round-robin (now)")
        await chat.types("loudest")
        await chat.sees("Choose from 1 to 7")
        await chat.types("Random_Speaker")
        await chat.sees("set the speaker mode to random")

        await chat.types("/panel menu")
        await chat.types("3")
        await chat.types("1, writer")
        await chat.sees("Muted: critic")

        # A form makes an agent, whose name completes at once.
        await chat.types("@panel agent add")
        for answer in ("", "poet", "Rhymes", "You answer in verse.", "", ""):
            await chat.types(answer)
        await chat.sees("added `@poet`")
        model.script = lambda request: f"{request.agent} here"
        await chat.types("@po\thello")
        await chat.sees("poet here")
        assert "You answer in verse." in model.by("poet")[0].system

        model.script = lambda r: (
            f"Result: {r.tool_results[0]}" if r.tool_results else Reply(calls=[("wipe", {})])
        )
        for answer, result in (("approve", "wiped clean"), ("", "Error: denied")):
            await chat.types("@analyst clean up")
            await chat.sees("asks to run `wipe`")
            await chat.types(answer)
            await chat.sees(f"Result: {result}")

        await chat.sees(PROMPT)
        chat.child.sendintr()
        await chat.sees("Type exit")
        await chat.types("exit")
        assert await chat.status() == 0


async def test_ask_streams_to_a_terminal_and_ctrl_c_stops_it(folder, model):
    model.script = lambda _: Reply(["Thinking aloud", asyncio.Event()])
    with terminal(folder, PANELIST, "ask", "@analyst go") as ask:
        await ask.sees("Thinking aloud")
        ask.child.sendintr()
        assert await ask.status() == 130
        assert "Traceback" not in ask.child.before


async def test_it_works_on_a_thread_that_can_have_no_signal_handler(tmp_path):
    with terminal(tmp_path, sys.executable, "-c", ON_A_THREAD) as chat:
        await chat.types("hello")
        await chat.sees("thinking")
        chat.child.sendintr()
        await chat.sees("Stopped by")
        await chat.sees(PROMPT)
        chat.child.sendeof()
        await chat.sees("returned")
        assert chat.child.getecho()
        assert await chat.status() == 0
