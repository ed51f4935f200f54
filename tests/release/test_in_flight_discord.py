"""Today's gateway finishes, exactly once, what the release left half done on Discord."""

import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from tests.chaos.forked import ForkedGateway
from tests.release import RECORDED, recorded
from tests.release.gateway import API_KEY, install_team, is_idle, tool_calls
from tests.servers.discord import DiscordServer
from tests.servers.model import ModelServer
from tests.support import until

pytestmark = pytest.mark.slow
LEFT = recorded("in_flight_discord.json")
CHANNELS = ("approval", "half-streamed", "half-posted")
TABLES = ("rooms", "messages", "tasks", "turns", "parts", "spend", "facts")


def new_ids(discord):
    """Map each recorded id to the one that this server has, as its ids come from the clock."""
    world = discord.world
    today = {name: discord.add_channel(name) for name in CHANNELS}
    today |= {"server": world.guild_id, "application": world.application_id}
    today |= {"bot": world.bot["id"], "alice": discord.id_of("alice")}
    return {old: today[name] for name, old in LEFT["ids"].items()}


def restore_database(path, ids):
    shutil.copy(RECORDED / "in_flight_discord.sqlite", path)
    microseconds = int((time.time() - LEFT["killed at"]) * 1_000_000)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE tool_calls SET created_at = created_at + ?", [microseconds])
        for table in TABLES:
            columns = f"SELECT name FROM pragma_table_info('{table}') WHERE type = 'TEXT'"
            for (column,) in database.execute(columns).fetchall():
                update = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
                database.executemany(update, ids.items())


def restore_server(discord, ids):
    left, world = recorded("in_flight_discord.json", **ids), discord.world
    world.webhooks |= {hook["id"]: hook for hook in left["webhooks"]}
    discord.ours |= dict.fromkeys(left["ours"], 0)
    discord.avatars |= left["avatars"]
    for message in left["messages"]:
        if message["author"]["id"] == world.bot["id"]:
            message["author"] = world.bot
        channel = world.channels[message["channel_id"]]
        channel.messages[message["id"]], channel.last_message_id = message, message["id"]


async def test_an_approval_a_preview_and_a_half_posted_reply_are_finished():
    def replies(channel):
        return [(message.name, message.text) for message in discord.seen(channel) if message.name]

    async with (
        DiscordServer(rate_limits=False) as discord,
        ModelServer(lambda request: "New: all is well.") as model,
    ):
        ids = new_ids(discord)
        restore_server(discord, ids)
        gateway = ForkedGateway(None, discord.environment() | API_KEY)
        install_team(gateway, model)
        restore_database(gateway.database, ids)
        async with gateway:
            [request] = [message for message in discord.seen("approval") if message.buttons]
            assert (await discord.press(request.id, "Approve")).public
            await until(lambda: any(name == "critic" for name, _ in replies("half-posted")))
            await until(lambda: is_idle(gateway))
            assert await gateway.terminate() == 0
            assert "Traceback" not in gateway.log
            assert tool_calls(gateway) == ["order tea"]

    assert replies("approval") == [("buyer", "New: all is well.")]
    assert replies("half-streamed") == [("analyst", "New: all is well.")]
    *parts, last = replies("half-posted")
    assert " ".join(text for _, text in parts) == " ".join(f"Figure {n} holds." for n in range(500))
    assert last == ("critic", "Old: churn worries me.")
    assert len(model.requests) == 2
