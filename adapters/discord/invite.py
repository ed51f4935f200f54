"""The link that adds the bot to a server, and the permissions that it asks for."""

import base64
import re
from typing import NamedTuple

from panelist.core.support.errors import ConfigError


class Permission(NamedTuple):
    bit: int
    label: str
    loss: str
    """What happens without it."""
    essential: bool = False


PERMISSIONS = (
    Permission(1 << 10, "View Channel", "agents hear nothing", essential=True),
    Permission(1 << 11, "Send Messages", "notices cannot be posted", essential=True),
    Permission(1 << 38, "Send Messages in Threads", "notices cannot be posted in threads"),
    Permission(
        1 << 16,
        "Read Message History",
        "missed mentions are not caught up, and a crash can repeat a reply",
        essential=True,
    ),
    Permission(1 << 29, "Manage Webhooks", "agents speak as the bot, with their name in front"),
    Permission(1 << 15, "Attach Files", "a very long reply cannot come as a file"),
    Permission(1 << 6, "Add Reactions", "a task is not marked as seen"),
    Permission(1 << 35, "Create Public Threads", 'reply_in = "thread" answers in the channel'),
)
"""The permissions that a channel's overwrites can take away."""
MANAGE_ROLES = 1 << 28


def invite_link(token_or_application_id: str) -> str:
    """Return the link. It holds no secret and asks only for permissions that Panelist uses."""
    bits = MANAGE_ROLES + sum(permission.bit for permission in PERMISSIONS)
    return (
        f"https://discord.com/oauth2/authorize?client_id={_client_id(token_or_application_id)}"
        f"&scope=bot+applications.commands&permissions={bits}"
    )


def _client_id(given: str) -> str:
    """A token begins with the bot's id in Base64, and a bot shares its application's id."""
    head = given.strip().removeprefix("Bot ").partition(".")[0]
    if re.fullmatch(r"[0-9]+", head):
        return head
    try:
        return str(int(base64.urlsafe_b64decode(head + "===")))
    except ValueError:
        raise ConfigError(
            "DISCORD_TOKEN is not a bot token; copy it from the Bot page of your application at "
            "https://discord.com/developers/applications"
        ) from None
