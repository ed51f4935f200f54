"""How chats behave across event loops, threads and processes (threads.py and session.py)."""

import asyncio
import contextvars
import gc
import os
import signal
import subprocess
import sys
import textwrap
import threading
from math import isfinite
from pathlib import Path

import psutil
import pytest

import panelist
from panelist import Agency, Agent, GroupChat, GroupChatBuilder, InteractiveGroupChat
from panelist.core.store import Store
from tests.core.rig import Rig
from tests.servers.model import Reply
from tests.support import until


def chat_of(*agents):
    return InteractiveGroupChat(agents=agents, output_type="final")


def python(source, **options):
    command = [sys.executable, "-W", "error::ResourceWarning", "-c", textwrap.dedent(source)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, **options)


def outcome(process):
    try:
        out, err = process.communicate(timeout=280)
    finally:
        process.kill()
    return process.returncode, out, err


async def test_the_sync_form_works_inside_a_running_loop():
    async def echo(transcript):
        await asyncio.sleep(0)
        return transcript

    assert chat_of(echo).run("@echo hi") == "User: @echo hi"


async def test_the_async_form_runs_async_functions_on_the_callers_loop_in_its_context():
    request = contextvars.ContextVar("request")
    here = asyncio.get_running_loop()

    async def near(transcript):
        return f"{asyncio.get_running_loop() is here} {request.get()}"

    def plain(transcript):
        return request.get()

    chat = chat_of(near, plain)
    for number in ("1", "2"):
        request.set(number)
        assert await chat.arun("@near hi") == f"True {number}"
        assert chat.run("@plain hi") == number


def test_an_async_function_keeps_its_loop_from_one_sync_run_to_the_next():
    async def where(transcript):
        return id(asyncio.get_running_loop())

    chat = chat_of(where)
    assert chat.run("@where now") == chat.run("@where now")


def test_one_chat_serves_several_loops_in_turn():
    async def count(transcript):
        return transcript.count("User:")

    chat = chat_of(count)
    replies = [
        asyncio.run(chat.arun("@count")),
        chat.run("@count"),
        asyncio.run(chat.arun("@count")),
    ]
    assert replies == ["1", "2", "3"]


@pytest.mark.parametrize("form", ["sync", "async"])
async def test_async_functions_may_block_on_other_chats_to_any_depth(form):
    def nested(depth):
        async def agent(transcript):
            return f"({nested(depth - 1).run('@agent go')})" if depth else "core"

        return chat_of(agent)

    chat = nested(3)
    reply = chat.run("@agent go") if form == "sync" else await chat.arun("@agent go")
    assert reply == "(((core)))"


async def test_separate_chats_run_at_once():
    everyone = asyncio.Barrier(5)

    async def agent(transcript):
        await everyone.wait()
        return "met"

    assert await asyncio.gather(*(chat_of(agent).arun("@agent") for _ in range(5))) == ["met"] * 5


async def test_cancelling_stops_the_discussion_and_the_chat_goes_on(cast):
    started, cancelled = asyncio.Event(), asyncio.Event()

    async def stuck(transcript):
        started.set()
        try:
            await asyncio.Future()
        finally:
            cancelled.set()

    chat = chat_of(stuck, cast("after"), cast("other"))
    running = asyncio.ensure_future(chat.arun("@stuck @after go"))
    await started.wait()
    running.cancel()
    await cancelled.wait()
    assert await chat.arun("@other go") == "point 1 by other"
    assert cast.order == ["other"]


async def test_cancelling_hangs_up_on_the_model(model):
    model.script = lambda request: Reply(["Well", 600])
    running = asyncio.ensure_future(chat_of(Agent("slow")).arun("@slow go"))
    await until(lambda: model.requests)
    running.cancel()
    await until(lambda: model.requests[0].cancelled)


@pytest.mark.slow
async def test_dropped_chats_leave_no_threads_even_if_their_agents_refer_to_them():
    class Owner:
        def __init__(self):
            self.chat = chat_of(self.reply)

        def reply(self, transcript):
            return "hi"

    await Owner().chat.arun("@reply")
    before = set(threading.enumerate())
    for _ in range(10):
        await Owner().chat.arun("@reply")

    def all_gone():
        gc.collect()
        # asyncio's bounded pool adds a worker whenever a job beats the last one to going idle.
        return all(t.name.startswith("asyncio_") for t in set(threading.enumerate()) - before)

    await until(all_gone)


def test_a_served_team_has_budgets_and_the_callers_own_functions(cast):
    agent = cast("a")
    fronts = [
        InteractiveGroupChat(agents=[agent]),
        GroupChat([agent]),
        GroupChatBuilder().participants([agent]).build(),
        Agency([agent]),
    ]
    for front in fronts:
        assert front.team.agents[0].function is agent
        assert isfinite(front.team.limits.total_dollars)


async def test_a_served_chat_keeps_its_speaker_function_its_state_and_its_weights(cast):
    def favourite(agents, pet):
        return pet if pet in agents else agents[0]

    chat = InteractiveGroupChat(
        agents=cast.named("a", "b", "c"), speaker_function=favourite, speaker_state={"pet": "b"}
    )
    rig = Rig(await Store.open(":memory:"), None)
    await rig.boot(chat.team)
    assert await rig.ask("@a @b @c go") == ["b", "a", "c"]
    chat.set_speaker_function("priority", {"c": 2})
    await rig.boot(chat.team)
    assert await rig.ask("@a @b @c go") == ["c", "a", "b"]
    await rig.close()
    await rig.store.close()


@pytest.mark.slow
def test_importing_and_constructing_load_no_heavy_library():
    status, out, err = outcome(
        python("""
            import sys, threading, panelist
            print([name for name in sys.modules if name.startswith(("panelist.", "pydantic"))])
            from panelist import *
            chat = InteractiveGroupChat(agents=[Agent("a", model="gpt-4")])
            Agency([Agent("a")])
            heavy = {"litellm", "aiohttp", "discord", "slack_bolt", "mcp", "rich", "numpy"}
            print(heavy & set(sys.modules), threading.active_count())
        """)
    )
    assert (status, out, err) == (0, "[]\nset() 1\n", "")
    assert sorted(panelist.__all__) == sorted(n for ns in panelist._HOMES.values() for n in ns)


@pytest.mark.slow
def test_a_chat_on_the_direct_path_never_imports_litellm(model):
    process = python("""
        import sys
        from panelist import Agency, Agent
        print(Agency([Agent("a")]).get_completion("Hello"), "litellm" in sys.modules)
    """)
    assert outcome(process) == (0, "Point 1 from a. False\n", "")


@pytest.mark.slow
def test_the_process_exits_cleanly_with_a_server_open_and_a_consult_under_way(model):
    Path("server.py").write_text(
        textwrap.dedent("""
            import os
            from mcp.server.mcpserver import MCPServer
            server = MCPServer("ids")
            @server.tool()
            def process_id() -> str:
                return str(os.getpid())
            server.run()
        """)
    )
    calls = [("SendMessage", {"recipient": "stuck", "message": "go"}), ("process_id", {})]
    model.script = lambda request: "".join(request.tool_results[1:]) or Reply(calls=calls)
    status, out, err = outcome(
        python("""
            import sys, time
            from panelist import Agency, Agent
            def stuck(transcript):
                time.sleep(600)
            boss = Agent("boss", mcp={"ids": {"command": sys.executable, "args": ["server.py"]}})
            agency = Agency([boss, [boss, stuck]], async_mode="threading", settings_path="a.db")
            print(agency.get_completion("go"))
        """)
    )
    assert (status, err) == (0, "")
    assert not psutil.pid_exists(int(out))
    assert sorted(os.listdir()) == ["a.db", "server.py"]


@pytest.mark.slow
async def test_chats_share_one_embedded_model_which_ends_with_the_process():
    process = python("""
        import psutil
        from panelist import Agency, Agent
        agencies = [Agency([Agent("a", model="local/smollm2-135m", max_tokens=8)]) for _ in "12"]
        assert all(agency.get_completion("What is the capital of France?") for agency in agencies)
        print(*(child.pid for child in psutil.Process().children()))
    """)
    status, out, err = outcome(process)
    assert (status, len(out.split())) == (0, 1), err
    assert err.count("The embedded model local/smollm2-135m answers") == 1
    await until(lambda: ended(int(out)))


def ended(process_id):
    try:
        return psutil.Process(process_id).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_an_interrupted_task_is_not_answered_later(cast, how):
    process = python(
        """
        import signal, time
        from panelist import Agency
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def boss(transcript):
            print("thinking", flush=True)
            time.sleep(600)
        try:
            Agency([boss], settings_path="a.db").get_completion("First")
        except KeyboardInterrupt:
            print("interrupted")
        """
    )
    assert process.stdout.readline() == "thinking\n"
    process.send_signal(how)
    assert outcome(process) == ((0, "interrupted\n", "") if how == signal.SIGINT else (-9, "", ""))
    Agency([cast("boss")], settings_path="a.db").get_completion("Second")
    assert cast.shown == ["User: First\nUser: Second"]


@pytest.mark.slow
def test_a_forked_child_can_run_chats():
    status, out, _ = outcome(
        python("""
            import os
            from panelist import InteractiveGroupChat
            async def agent(transcript):
                return "hi"
            chat = InteractiveGroupChat(agents=[agent], output_type="final")
            chat.run("@agent")
            if os.fork():
                os.wait()
            print(chat.run("@agent"), flush=True)
        """)
    )
    assert (status, out) == (0, "hi\nhi\n")
