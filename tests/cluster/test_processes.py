"""Real `panelist run` processes on one Postgres, against the loopback platforms."""

import asyncio
import re
import signal
from contextlib import AsyncExitStack, asynccontextmanager

import pytest

from panelist.core.store import Store
from panelist.core.store.tables import KEYS
from tests.chaos.forked import ForkedGateway
from tests.servers.discord import DiscordServer
from tests.servers.model import Reply
from tests.servers.postgres import sql
from tests.servers.slack import SlackServer
from tests.support import until

pytestmark = pytest.mark.slow

DRAINS = "SELECT * FROM procrastinate_jobs WHERE task_name = 'drain'"
AGENTS = ("analyst", "critic", "writer")


@asynccontextmanager
async def cluster(platform, model, url, *, ingress, workers, settings="", shards=False):
    """All start at once on an empty database. A worker's model key tells its calls apart."""
    team = f'{settings}\n[defaults]\nmodel = "openai/scripted"\napi_base = "{model.url}"\n'
    team += "".join(f'[[agents]]\nname = "{name}"\n' for name in AGENTS)
    async with AsyncExitStack() as stack:
        processes = []
        for number, role in enumerate(["ingress"] * ingress + ["worker"] * workers):
            variables = {"PANELIST_DATABASE": url, "OPENAI_API_KEY": f"sk-process-key-{number}"}
            if shards and role == "ingress":
                variables["PANELIST_DISCORD_SHARDS"] = f"{number}/{ingress}"
            process = ForkedGateway(
                team, platform.environment() | variables, arguments=("--role", role), ready=False
            )
            processes.append(await stack.enter_async_context(process))
        await asyncio.gather(*(process.ready() for process in processes))
        yield processes
        for process in processes:
            assert "Traceback" not in process.log


def caller(request, processes):
    return processes[int(request.headers["Authorization"].rpartition("-")[2])]


def number_of(request):
    """The task that a request answers. Later tasks may be in the history already."""
    named = re.search(r"The message to answer now is: .*?task (\d+)", request.last)
    return int(named[1] if named else re.findall(r"task (\d+)", request.transcript)[-1])


def replies(platform, channel="general"):
    return [seen.text for seen in platform.seen(channel) if seen.name]


async def idle(url):
    while await asyncio.to_thread(sql, url, DRAINS):
        await asyncio.sleep(0.2)


async def tell(slack, text, **where):
    """Two ingress processes can store two messages in either order, so wait for each."""
    sent = await slack.say(text, **where)
    await until(lambda: sent in slack.delivery.acks)
    return sent


async def test_a_killed_worker_loses_nothing_repeats_nothing_and_keeps_the_order(
    model, postgres_url
):
    channels, tasks, held = [f"room{number}" for number in range(6)], range(4), []

    def script(request):
        text = f"{request.agent} on {number_of(request)}"
        if text == "critic on 1" and not held:
            held.append(request)
            # Not its own name, which is held back in case it becomes a label.
            return Reply(["Half a thought", asyncio.Event()])
        return Reply([text[:6], 0.2, text[6:]])

    model.script = script
    async with SlackServer(rate_limits=False) as slack:
        for channel in channels:
            slack.add_channel(channel)
        async with cluster(slack, model, postgres_url, ingress=2, workers=3) as processes:
            assert len(slack.delivery.sockets) == 2

            async def ask(channel):
                for number in tasks:
                    sent = await tell(
                        slack, f"@analyst @critic @writer task {number}", channel=channel
                    )
                    await slack.redeliver(sent)

            asking = asyncio.gather(*map(ask, channels))
            await until(lambda: any("Half" in s.text for c in channels for s in slack.seen(c)))
            victim = caller(held[0], processes)
            await victim.kill()
            await asking
            await idle(postgres_url)

            wanted = [f"{agent} on {number}" for number in tasks for agent in AGENTS]
            for channel in channels:
                # Threads are posted side by side. This keeps the order within each of them.
                shown = sorted(slack.seen(channel), key=lambda seen: seen.thread)
                # A stream that a crash cut off is finished by an edit, with the name in front.
                assert [re.search(r"\w+ on \d+$", seen.text)[0] for seen in shown] == wanted
                assert not any(seen.streaming or "Half" in seen.text for seen in shown)
            callers = {caller(request, processes) for request in model.requests}
            assert victim in callers and len(callers) > 1
            assert callers <= set(processes[2:])


async def test_a_paused_worker_changes_nothing_and_its_late_post_is_removed(model, postgres_url):
    gates = {name: asyncio.Event() for name in AGENTS}
    gates["analyst"].set()
    model.script = lambda request: Reply([gates[request.agent], f"From {request.agent}."])

    def everything():
        queries = (*(f"TABLE {table}" for table in KEYS), DRAINS)
        return {query: sorted(map(str, sql(postgres_url, query))) for query in queries}

    async with (
        SlackServer(rate_limits=False) as slack,
        cluster(
            slack, model, postgres_url, ingress=1, workers=2, settings="stream = false"
        ) as processes,
    ):
        late = slack.holds["chat.postMessage"] = asyncio.Event()
        await tell(slack, "@analyst @critic go")
        await until(lambda: slack.called("chat.postMessage") and model.by("critic"))
        paused = caller(model.requests[0], processes)
        # The worst moment: with a post on its way, and about to be given the room's lock.
        store = await Store.open(postgres_url)
        [room] = await store.tasks.busy_rooms("slack")
        async with store.db.transaction(room.key):
            gates["critic"].set()
            while not await store.db.query("SELECT 1 FROM pg_locks WHERE NOT granted"):
                await asyncio.sleep(0.01)
            paused.signal(signal.SIGSTOP)
        await store.close()
        del slack.holds["chat.postMessage"]
        await until(lambda: replies(slack) == ["From analyst.", "From critic."])

        # Its successor is busy in the same room when it wakes, and must not be disturbed.
        await tell(slack, "@writer and you?")
        await until(lambda: model.by("writer"))
        unsettled = "SELECT agent FROM turns WHERE delivery = 'pending'"
        await until(lambda: sql(postgres_url, unsettled) == [("writer",)])
        before = everything()
        late.set()
        await until(lambda: replies(slack).count("From analyst.") == 2)
        paused.signal(signal.SIGCONT)
        await paused.logged("Another process has taken this room over")
        assert await paused.terminate() == 0

        assert replies(slack) == ["From analyst.", "From critic."]
        assert everything() == before
        gates["writer"].set()
        await idle(postgres_url)
        assert replies(slack) == ["From analyst.", "From critic.", "From writer."]
        assert len(model.by("writer")) == 1


async def test_stop_modes_new_agents_and_budgets_hold_across_processes(model, postgres_url, clock):
    settings = "stream = false\n[limits]\ntotal_tokens = 100_000"
    async with (
        SlackServer(rate_limits=False) as slack,
        cluster(slack, model, postgres_url, ingress=1, workers=2, settings=settings) as processes,
    ):

        async def speakers(text, **where):
            start = len(model.requests)
            await tell(slack, text, **where)
            await idle(postgres_url)
            return [request.agent for request in model.requests[start:]]

        model.script = lambda request: Reply([asyncio.Event()])
        await tell(slack, "@analyst @critic think for ever")
        await until(lambda: model.requests)
        assert "Stopped" in (await slack.slash("stop")).text
        await until(lambda: model.requests[0].cancelled)
        await idle(postgres_url)
        assert (len(model.requests), replies(slack)) == (1, [])

        model.script = lambda request: "Done."
        await slack.slash("speaker priority")
        await slack.slash("priority writer=9")
        assert await speakers("@analyst @writer go") == ["writer", "analyst"]

        await slack.slash('agent add poet prompt="You rhyme."')
        assert await speakers("@poet go") == ["poet"]
        assert "You rhyme." in model.requests[-1].system

        # One worker spends most of the budget and leaves. The other must know.
        model.script = lambda request: Reply(["<think>", "x" * 400_000, "</think>Done."])
        await speakers("@analyst at length", channel="random")
        assert await caller(model.requests[-1], processes).terminate() == 0
        assert await speakers("@critic go") == []
        assert "daily budget for the whole installation" in slack.seen()[-1].text


async def test_an_ingress_process_loads_no_model(postgres_url):
    team = '[[agents]]\nname = "analyst"\nmodel = "local/only-on-the-workers.gguf"'
    async with SlackServer(rate_limits=False) as slack:
        variables = slack.environment() | {"PANELIST_DATABASE": postgres_url}
        async with ForkedGateway(team, variables, arguments=("--role", "ingress")):
            await tell(slack, "@analyst go")
            assert len(sql(postgres_url, DRAINS)) == 1
        async with ForkedGateway(team, variables, ready=False) as both:
            assert await both.process.wait() == 2
            assert "only-on-the-workers.gguf" in both.log


async def test_discord_shards_spread_over_processes(model, postgres_url):
    model.script = lambda request: f"From {request.agent}."
    async with (
        DiscordServer(rate_limits=False) as discord,
        cluster(discord, model, postgres_url, ingress=2, workers=1, shards=True) as processes,
    ):
        assert sorted(shard for _, shard in discord.gateway.identifies) == [[0, 2], [1, 2]]
        await discord.say("@analyst @critic go")
        await discord.say("@writer hello", channel="dm")
        await until(lambda: len(discord.seen()) == 2 and discord.seen("dm"))
        await idle(postgres_url)

        assert replies(discord) == ["From analyst.", "From critic."]
        assert ["From writer." in seen.text for seen in discord.seen("dm")] == [True]
        assert {caller(request, processes) for request in model.requests} == {processes[2]}
