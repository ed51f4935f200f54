"""Does what `record_in_flight.py` does, on Discord, for the states that depend on the platform."""

import asyncio
import json
import sqlite3
import time
from contextlib import closing

from gateway import API_KEY, install_team, tool_calls
from record_in_flight import RECORDED, TASKS, Script

from tests.servers.discord import DiscordServer
from tests.servers.gateway import GatewayProcess
from tests.servers.model import ModelServer
from tests.support import until

CHANNELS = ("approval", "half-streamed", "half-posted")


async def play(discord, gateway):
    for channel in CHANNELS[:2]:
        await discord.say(f"{TASKS[channel]} [{channel}]", channel=channel)
    await until(lambda: tool_calls(gateway) and len(discord.seen("approval")) == 2)
    await until(lambda: discord.seen("half-streamed"))
    # The first part is posted. The second is stored, and its request is never answered.
    discord.latency = 0.5
    await discord.say(f"{TASKS['half-posted']} [half-posted]", channel="half-posted")
    await until(lambda: discord.seen("half-posted"))
    discord.fail_next("hang-stored")
    await until(lambda: len(discord.seen("half-posted")) == 2)
    await asyncio.sleep(2)  # for the gateway to store what Discord has answered


async def record():
    async with DiscordServer(rate_limits=False) as discord, ModelServer(Script()) as model:
        world = discord.world
        ids = {name: discord.add_channel(name) for name in CHANNELS}
        gateway = GatewayProcess(None, discord.environment() | API_KEY)
        install_team(gateway, model)
        async with gateway:
            await play(discord, gateway)
            await gateway.kill()
            kept = RECORDED / "in_flight_discord.sqlite"
            kept.unlink(missing_ok=True)
            with closing(sqlite3.connect(gateway.database)) as database:
                database.execute("VACUUM INTO ?", [str(kept)])
        ids |= {"server": world.guild_id, "application": world.application_id}
        ids |= {"bot": world.bot["id"], "alice": discord.id_of("alice")}
        return {
            "killed at": time.time(),
            "ids": ids,
            "webhooks": [hook | {"token": "x" * 68} for hook in world.webhooks.values()],
            "messages": [m for c in world.channels.values() for m in c.messages.values()],
            "ours": list(discord.ours),
            "avatars": discord.avatars,
        }


if __name__ == "__main__":
    text = json.dumps(asyncio.run(record()), indent=1, ensure_ascii=False)
    (RECORDED / "in_flight_discord.json").write_text(text + "\n", encoding="utf-8")
