"""The state of the loopback Discord: one server with its people, roles, channels and messages."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from panelist.core.support import clock

EPOCH_MS = 1_420_070_400_000
TEXT, DM, VOICE, CATEGORY, PUBLIC_THREAD, PRIVATE_THREAD, FORUM = 0, 1, 2, 4, 11, 12, 15
PERMISSIONS = {
    "manage_guild": 1 << 5,
    "add_reactions": 1 << 6,
    "view_channel": 1 << 10,
    "send_messages": 1 << 11,
    "manage_messages": 1 << 13,
    "attach_files": 1 << 15,
    "read_message_history": 1 << 16,
    "connect": 1 << 20,
    "manage_roles": 1 << 28,
    "manage_webhooks": 1 << 29,
    "create_public_threads": 1 << 35,
    "send_messages_in_threads": 1 << 38,
}


class Refusal(Exception):
    """An error answer, with Discord's own code."""

    def __init__(self, status, code, message, **more):
        self.status = status
        self.body = {"code": code, "message": message, **more}


def invalid(name, why):
    errors = {name: {"_errors": [{"code": "BASE_TYPE_INVALID", "message": why}]}}
    return Refusal(400, 50035, "Invalid Form Body", errors=errors)


@dataclass
class Quirks:
    """Behaviour that Discord does not document, or that reports disagree on."""

    edits_count: bool = False
    """Webhook edits count toward a channel's 30 messages a minute."""
    rewrites_text: bool = False
    """Invisible characters are stripped, and `:smile:` becomes its emoji."""
    refuses_here: bool = False
    """A persona's name may not contain "here" or "everyone"."""
    anonymous_webhooks: bool = False
    """Webhook messages carry no `application_id`."""
    locks_stop_webhooks: bool = False
    read_lag: float = 0
    """Seconds before one of the app's posts shows in history."""
    one_bucket: bool = False
    """All of a server's webhooks share one rate limit. Only one report says so."""

    @classmethod
    def harsh(cls):
        """Assume the worst for each behaviour that has more than one report behind it."""
        return cls(
            edits_count=True,
            rewrites_text=True,
            refuses_here=True,
            anonymous_webhooks=True,
            locks_stop_webhooks=True,
            read_lag=0.3,
        )


@dataclass
class Channel:
    id: str
    name: str
    type: int = TEXT
    parent: "Channel | None" = None
    person: str = ""
    """The other person in a direct message."""
    topic: str | None = None
    category: str | None = None
    has_bot: bool = True
    """Whether the bot was added to a private thread."""
    archived: bool = False
    locked: bool = False
    denied: int = 0
    """The permissions that an overwrite takes from the bot."""
    messages: dict = field(default_factory=dict)
    last_message_id: str | None = None

    @property
    def top(self):
        return self.parent or self


class World:
    def __init__(self, quirks, clock_skew, permissions):
        self.quirks = quirks
        self.clock_skew = clock_skew
        self._last_id = 0
        self.guild_id = self.new_id()
        self.application_id = self.new_id()
        self.bot = self._user("Panelist", bot=True)
        self.users = {name: self._user(name) for name in ("alice", "bob", "carol")}
        self.owner = self._user("owner")
        self.roles = {}
        self.add_role("@everyone", id=self.guild_id)
        self.admin_role = self.add_role("admins", permissions=str(PERMISSIONS["manage_guild"]))
        self.bot_role = self.add_role(
            "Panelist", permissions=str(permissions), managed=True, tags={"bot_id": self.bot["id"]}
        )
        self.channels = {}
        self.webhooks = {}
        self.files = {}
        self.commands = []
        self.content_intent = True
        self.public_bot = False
        self.held_roles = {}
        """The ids of the further roles that people have, by user id."""
        self.departed = set()
        """The ids of the people who have left the server."""
        self.emojis = []

    def now(self):
        return clock.now() / clock.SECOND + self.clock_skew

    def new_id(self):
        self._last_id = max(self._last_id + 1, (int(self.now() * 1000) - EPOCH_MS) << 22)
        return str(self._last_id)

    def timestamp(self):
        return datetime.fromtimestamp(self.now(), UTC).isoformat()

    def _user(self, name, bot=False):
        user = {"id": self.new_id(), "username": name, "discriminator": "0", "avatar": None}
        return {**user, "global_name": None, "bot": bot}

    def user(self, name, bot=False):
        """Return the person or bot of that name. A new name joins the server."""
        key = f"{name} (bot)" if bot and not self.users.get(name, {"bot": True})["bot"] else name
        if key not in self.users:
            self.users[key] = self._user(name, bot)
        return self.users[key]

    def user_with(self, user_id):
        return next((u for u in (self.bot, *self.users.values()) if u["id"] == user_id), None)

    def member(self, user):
        special = {self.bot["id"]: self.bot_role, self.users["alice"]["id"]: self.admin_role}
        roles = [special[user["id"]]["id"]] if user["id"] in special else []
        roles += self.held_roles.get(user["id"], [])
        joined = "2024-01-01T00:00:00+00:00"
        return {"user": user, "roles": roles, "joined_at": joined, "flags": 0, "nick": None}

    def add_role(self, name, **more):
        role = {"id": self.new_id(), "name": name, "permissions": "0", "position": 1, "flags": 0}
        role |= {"managed": False, "mentionable": False, "hoist": False, "color": 0, **more}
        self.roles[role["id"]] = role
        return role

    def add_channel(self, name, type=TEXT, id=None, **more):
        channel = Channel(id or self.new_id(), name, type, **more)
        self.channels[channel.id] = channel
        return channel

    def direct(self, person):
        found = next((c for c in self.channels.values() if c.person == person), None)
        return found or self.add_channel("dm", DM, person=person)

    def locate(self, message_id):
        """Return the channel that holds a message, and the message."""
        channel = next(c for c in self.channels.values() if message_id in c.messages)
        return channel, channel.messages[message_id]

    def allows(self, permission, channel=None):
        if channel and channel.type == DM:
            return permission not in ("manage_webhooks", "manage_messages")
        is_shut_out = channel and not channel.has_bot
        return not is_shut_out and bool(self.granted(channel) & PERMISSIONS[permission])

    def granted(self, channel=None):
        return int(self.bot_role["permissions"]) & ~(channel.top.denied if channel else 0)

    def require(self, permission, channel=None):
        if not self.allows(permission, channel):
            raise Refusal(403, 50013, "Missing Permissions")

    def visible(self, channel_id):
        channel = self.channels.get(channel_id)
        if channel is None:
            raise Refusal(404, 10003, "Unknown Channel")
        if not self.allows("view_channel", channel):
            raise Refusal(403, 50001, "Missing Access")
        return channel

    def channel_json(self, channel):
        data = {"id": channel.id, "type": channel.type, "last_message_id": channel.last_message_id}
        if channel.type == DM:
            return {**data, "recipients": [self.users[channel.person]]}
        data |= {"guild_id": self.guild_id, "name": channel.name, "flags": 0}
        if channel.parent:
            state = {"archived": channel.archived, "locked": channel.locked}
            state |= {"auto_archive_duration": 1440, "archive_timestamp": self.timestamp()}
            data |= {"parent_id": channel.parent.id, "owner_id": self.owner["id"]}
            return {**data, "thread_metadata": state, "message_count": 0, "member_count": 1}
        if not self.allows("view_channel", channel):
            data |= {"name": "___hidden___", "flags": 1 << 17}
        overwrite = {"id": self.bot["id"], "type": 1, "allow": "0", "deny": str(channel.denied)}
        data |= {"bitrate": 64_000, "user_limit": 0} if channel.type == VOICE else {}
        data |= {"topic": channel.topic, "parent_id": channel.category}
        return {**data, "position": 0, "permission_overwrites": [overwrite]}

    def guild_json(self):
        data = {"id": self.guild_id, "name": "Acme", "owner_id": self.owner["id"], "icon": None}
        return {**data, "roles": list(self.roles.values()), "features": [], "mfa_level": 0}

    def guild_channels(self):
        channels = self.channels.values()
        return [self.channel_json(c) for c in channels if c.type != DM and not c.parent]

    def guild_create(self):
        active = [c for c in self.channels.values() if c.parent and not c.archived]
        return self.guild_json() | {
            "unavailable": False,
            "member_count": len(self.users) + 2,
            "members": [self.member(self.bot)],
            "channels": self.guild_channels(),
            "threads": [self.channel_json(c) for c in active if self.allows("view_channel", c)],
        }

    def application_json(self):
        return {
            "id": self.application_id,
            "name": "Panelist",
            "description": "",
            "icon": None,
            "bot_public": self.public_bot,
            "bot_require_code_grant": False,
            "owner": self.owner,
            "verify_key": "0" * 64,
            "flags": 1 << 19 if self.content_intent else 0,
        }

    def new_message(self, channel, author, content, *, id=None, **more):
        message = {
            "id": id or self.new_id(),
            "channel_id": channel.id,
            "author": author,
            "content": content,
            "type": 0,
            "timestamp": self.timestamp(),
            "edited_timestamp": None,
            "tts": False,
            "pinned": False,
            "flags": 0,
            "mention_everyone": False,
            "mentions": [],
            "mention_roles": [],
            "attachments": [],
            "embeds": [],
            "components": [],
            **more,
        }
        channel.messages[message["id"]] = message
        channel.last_message_id = message["id"]
        return message
