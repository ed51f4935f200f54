"""A chat served in this process to a loopback Slack or Discord."""

import asyncio
from contextlib import asynccontextmanager, suppress

import pytest

from panelist import aserve
from tests.servers.discord import DiscordServer
from tests.servers.slack import SlackServer
from tests.support import until

PLATFORMS = {"slack": SlackServer, "discord": DiscordServer}
on_both = pytest.mark.parametrize("platform", PLATFORMS)


class Served:
    def __init__(self, server):
        self.server = server

    def said(self, channel="general"):
        """(name, text) of each message; the app's have no name."""
        return [(seen.name, seen.text) for seen in self.server.seen(channel)]

    async def hears(self, words, channel="general"):
        return await until(lambda: next((t for _, t in self.said(channel) if words in t), None))


@asynccontextmanager
async def served(chat, platform):
    async with PLATFORMS[platform](rate_limits=False) as server:
        with pytest.MonkeyPatch.context() as patch:
            for name, value in server.environment().items():
                patch.setenv(name, value)
            serving = asyncio.create_task(aserve(chat))
            try:
                await server.connected()
                yield Served(server)
            finally:
                serving.cancel()
                with suppress(asyncio.CancelledError):
                    await serving
