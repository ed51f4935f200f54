"""A loopback Discord: the HTTP API, the gateway and the file host, on one port."""

from tests.servers.discord.server import DiscordServer
from tests.servers.discord.world import Quirks

__all__ = ["DiscordServer", "Quirks"]
