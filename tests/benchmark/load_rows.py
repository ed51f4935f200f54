"""The rows in which one room's work must not hold up another's. Slack's rate limits are on."""

import asyncio
import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from statistics import median

from panelist.core.chat.messages import Person, Room
from panelist.core.store import Store
from panelist.core.store.schedules import Schedule
from panelist.core.support.clock import DAY, now
from tests.benchmark import samples
from tests.benchmark.figures import MB, Figure
from tests.benchmark.model import TimedModel
from tests.benchmark.slack_rows import slowest_acknowledgement
from tests.benchmark.stage import WAIT_SECONDS, quiet, rate_limited, team_file
from tests.benchmark.workload import task
from tests.servers.slack.workspace import TEAM

_ONE = ["analyst"]
# Slack takes one post a second in a channel.
_BETWEEN_TASKS = 1.1
_PASSAGE_CHARACTERS = 1000


async def crowd(scale):
    """12 people ask at once at the top of one channel, with a 10 s model."""
    people = [f"person{number}" for number in range(12)]
    async with rate_limited(TimedModel(seconds=scale(10))) as stage:
        began, ended = await stage.discuss(task(0, _ONE), 1, "random")
        spans = await asyncio.gather(
            *(stage.discuss(task(n + 1, _ONE), 1, by=name) for n, name in enumerate(people))
        )
    yield Figure(
        "12 people ask at once: the last answer",
        ours=max(end for _, end in spans) - min(start for start, _ in spans),
        baseline=ended - began,
        unit="s",
        against="one alone",
        most=2.5,
    )


async def heavy(scale):
    """A quiet room, while 20 rooms read heavy PDFs and pictures, and 50 MB is indexed."""
    count, files = scale(20), [samples.report(60, 300), samples.picture(60)]
    documents = [samples.text(scale(5_000_000), f"{number}.txt") for number in range(10)]
    async with rate_limited(rooms=count) as stage:
        waits, commands = [], []

        async def probe():
            wait, _ = await stage.wait_for_request(task(len(waits) + 1, _ONE))
            waits.append(1000 * wait)
            began = time.monotonic()
            await stage.slack.slash("status")
            commands.append(time.monotonic() - began)
            await asyncio.sleep(_BETWEEN_TASKS)

        def is_indexed():
            address = f"{stage.gateway.database.as_uri()}?mode=ro"
            with closing(sqlite3.connect(address, uri=True)) as database:
                count_of = "SELECT count(*) FROM passages WHERE path LIKE '%9.txt'"
                [(passages,)] = database.execute(count_of)
            return passages * _PASSAGE_CHARACTERS >= 0.99 * len(documents[-1][2])

        for _ in range(8):
            await probe()
        idle, resting = median(waits[1:]), len(waits)

        folder = stage.gateway.folder / "shared"
        folder.mkdir()
        for name, _, data in documents:
            (folder / name).write_bytes(data)
        stage.gateway.team_file.write_text(team_file(stage.model, shared_files=["shared"]))
        async with stage.watching_memory() as sizes:
            reading = asyncio.gather(
                *(
                    stage.discuss(task(1000 + n, _ONE), 1, str(n), files=[files[n % 2]])
                    for n in range(count)
                )
            )
            async with asyncio.timeout(WAIT_SECONDS):
                while not (reading.done() and is_indexed()):
                    await probe()
            await reading
    yield Figure(
        "Heavy files: a quiet room's first model request, p50",
        ours=median(waits[resting:]),
        baseline=idle,
        unit="ms",
        against="idle",
        most=5,
        note=f"The slowest of {len(waits) - resting} took {max(waits[resting:]):.0f} ms",
    )
    yield slowest_acknowledgement("Heavy files", stage.slack)
    yield Figure(
        "Heavy files: slowest command",
        ours=max(commands),
        baseline=3,
        unit="s",
        against="Slack's limit",
        most=1,
    )
    yield Figure(
        "Heavy files: peak memory of all processes",
        ours=max(sizes) / MB,
        baseline=1e9 / MB,
        unit="MB",
        against="the limit of 1 GB",
        most=1,
    )


async def catch_up(scale):
    """Live tasks just after a start, while 300 channels are caught up, against an idle start."""
    asked = 7

    async def after_a_restart(more_channels):
        async with rate_limited() as stage:
            slack = stage.slack
            await stage.gateway.terminate()
            for number in range(more_channels):
                slack.add_channel(f"more{number}")
                slack.space.add_message(slack.id_of(f"more{number}"), {"text": "Hi", "user": "U1"})
            for room in range(asked):  # Slack lists these last
                slack.add_channel(str(room))
                await slack.say(f"The password is hush{room}.", channel=str(room))
            await stage.restart()
            if not more_channels:
                await quiet(slack)
            waits, with_context = [], 0
            for room in range(asked):
                wait, call = await stage.wait_for_request(task(room + 1, _ONE), str(room))
                waits.append(1000 * wait)
                with_context += f"hush{room}" in call.request.transcript
                await asyncio.sleep(0.3)
            read = {args["channel"] for args in slack.called("conversations.history")}
            return waits, with_context, len(read)

    idle, _, _ = await after_a_restart(0)
    waits, with_context, read = await after_a_restart(scale(300))
    yield Figure(
        "Catching up 300 channels: a live task's first model request, p50",
        ours=median(waits),
        baseline=median(idle),
        unit="ms",
        against="idle",
        most=2,
        note=f"The slowest took {max(waits):.0f} ms; {read} channels had been read by the end",
    )
    yield Figure(
        "Catching up 300 channels: live tasks with their context",
        ours=with_context,
        baseline=asked,
        unit="",
        against="those asked",
        least=1,
    )


async def schedules(scale):
    """Idle CPU with 10,000 schedules stored, against none. Both idle over the same 40 s."""

    async def restart_with(stage, count):
        await stage.gateway.terminate()
        store = await Store.open(stage.gateway.database)
        room = Room("slack", TEAM, stage.slack.id_of("general"))
        weekly = Schedule(
            name="",
            room=room,
            kind="chat",
            cron="0 9 * * mon",
            timezone="UTC",
            task="@analyst sum up",
            person=Person(stage.slack.id_of("alice"), "alice"),
            next_at=now() + DAY,
        )
        async with store.db.transaction(room.key):
            for number in range(count):
                await store.schedules.save(replace(weekly, name=f"digest-{number}"))
        await store.close()
        await stage.restart()
        await quiet(stage.slack)

    async with rate_limited() as many, rate_limited() as none:
        await restart_with(many, 10_000)
        await restart_with(none, 0)
        seconds, before = scale(40), (many.cpu, none.cpu)
        await asyncio.sleep(seconds)
        yield Figure(
            "Idle CPU with 10,000 schedules",
            ours=1000 * (many.cpu - before[0]) / seconds,
            baseline=1000 * (none.cpu - before[1]) / seconds,
            unit="ms/s",
            against="none",
            most=1.2,
        )
