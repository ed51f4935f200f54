"""What the loopback Slack and Discord have in common, so that one suite can drive both."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field


@dataclass
class Seen:
    """A message of ours, as a person in the channel sees it now."""

    id: str
    channel: str
    thread: str
    """The id of the thread's first message; empty at the top of the channel."""
    name: str
    """The persona that it shows; empty when it shows the app."""
    avatar: str
    text: str
    files: list = field(default_factory=list)
    """(name, bytes) pairs."""
    buttons: list = field(default_factory=list)
    """Their labels."""
    streaming: bool = False


@dataclass
class Answer:
    """What a slash command or a button answered."""

    text: str
    public: bool


class PlatformServer(ABC):
    """An async context manager. It refuses what the platform refuses.

    Constructor switches: `harsh` (the default) assumes the worst for anything undocumented, and
    `harsh=False` the best. `rate_limits=False` lifts the limits. `latency` is seconds per post.
    The people "alice" (an admin), "bob" and "carol" and the channels "general" and "random" exist.
    Methods take people and channels by those names, and messages by id.
    """

    name: str
    pings: list
    """Whom our posts notified: "everyone", "here", a role, a person's name."""
    whispers: list
    """(person, text) of what only one person was shown, slash answers aside."""
    refusals: list
    """(status, error) of each request that the server turned down on its own, 429s included."""

    @abstractmethod
    def environment(self):
        """The variables that point `panelist run` at this server."""

    @abstractmethod
    def adapter(self):
        """The real adapter, pointed at this server, for tests in one process."""

    @abstractmethod
    async def connected(self):
        """Wait until a client is receiving events."""

    @abstractmethod
    def id_of(self, name):
        """The platform id of a person or a channel."""

    @abstractmethod
    def mention(self, name):
        """The native token for a person, for "app", or for an agent's role or user group."""

    @abstractmethod
    def add_channel(self, name):
        """A new channel with the app in it. Call it before the client connects."""

    @abstractmethod
    async def say(self, text, *, by="alice", channel="general", thread="", files=(), bot=False):
        """Write a message and return its id. `channel="dm"` is that person's direct message,
        `thread` the id of a thread's first message, `files` (name, media type, bytes) triples,
        and `bot` makes the author another bot. With no client connected, it is only in history.
        """

    @abstractmethod
    async def redeliver(self, message_id):
        """Send that message's event again."""

    @abstractmethod
    async def edit(self, message_id, text): ...

    @abstractmethod
    async def delete(self, message_id): ...

    @abstractmethod
    async def react(self, message_id, emoji="🛑", *, by="alice"): ...

    @abstractmethod
    async def slash(self, line, *, by="alice", channel="general"):
        """Run `/panel LINE` and return its `Answer`. Raises if that takes over 3 seconds."""

    @abstractmethod
    async def press(self, message_id, label, *, by="alice"):
        """Press a button on one of our messages and return the `Answer`."""

    @abstractmethod
    async def ask_the_panel(self, message_id, *, by="alice"):
        """Choose "Ask the panel" in a message's menu and return the `Answer`."""

    @abstractmethod
    def seen(self, channel="general"):
        """Our messages in that channel and its threads, oldest first, as `Seen`."""

    @abstractmethod
    def fail_next(self, fault, times=1):
        """Fail the next calls that make a message: "429", "500" (nothing stored), "500-stored",
        "drop-stored" (stored, then the connection closes) or "hang-stored" (never answered)."""

    @abstractmethod
    async def drop_sockets(self):
        """Cut every event connection without a closing handshake."""
