"""The Slack app that Panelist needs. Importing this loads no Slack library."""

import json
from typing import Any
from urllib.parse import quote

SCOPES = {
    "chat:write": "post and stream replies",
    "chat:write.customize": "show each agent's name and avatar",
    "app_mentions:read": "hear the mention that gets the app invited to a channel",
    "channels:history": "hear public channels",
    "groups:history": "hear private channels",
    "im:history": "hear direct messages",
    "mpim:history": "hear group direct messages",
    "channels:read": "list the public channels to catch up on",
    "groups:read": "list the private channels to catch up on",
    "im:read": "list the direct messages to catch up on",
    "mpim:read": "list the group direct messages to catch up on",
    "commands": "offer /panel and Ask the panel",
    "users:read": "know people's names, and who is a guest or an admin",
    "files:read": "read attachments",
    "files:write": "post files and very long replies",
    "reactions:read": "see the reactions that stop or redo a reply",
    "reactions:write": "show that a task was heard",
    "usergroups:read": "find the agents' user groups, and the members of those in [access]",
    "usergroups:write": "autocomplete agents' names",
}
"""Each bot scope, and what it lets us do."""

EVENTS = (
    "agent_session_stopped",
    "app_mention",
    "message.channels",
    "message.groups",
    "message.im",
    "message.mpim",
    "reaction_added",
)
SHORTCUT = "ask_the_panel"


def manifest(request_url: str | None = None) -> dict[str, Any]:
    """The app manifest: for Socket Mode, or for HTTP at `request_url`."""
    address = {"request_url": request_url} if request_url else {}
    command = {
        "command": "/panel",
        "description": "Run the team of agents",
        "usage_hint": "help",
        "should_escape": True,
        **({"url": request_url} if request_url else {}),
    }
    shortcut = {
        "name": "Ask the panel",
        "type": "message",
        "callback_id": SHORTCUT,
        "description": "Have the agents look at this message",
    }
    return {
        "display_information": {"name": "Panelist", "description": "A team of AI agents"},
        "features": {
            "bot_user": {"display_name": "panel", "always_online": True},
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
            "shortcuts": [shortcut],
            "slash_commands": [command],
        },
        "oauth_config": {"scopes": {"bot": list(SCOPES)}},
        "settings": {
            "event_subscriptions": {**address, "bot_events": list(EVENTS)},
            "interactivity": {**address, "is_enabled": True},
            "socket_mode_enabled": not request_url,
        },
    }


def create_link(request_url: str | None = None) -> str:
    """The address of Slack's page for creating an app, with the manifest filled in."""
    compact = json.dumps(manifest(request_url), separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(compact, safe='')}"
