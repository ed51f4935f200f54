"""What comes in from a platform: rooms, people and their messages."""

from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import quote, unquote

from panelist.core.chat.options import TaskOptions
from panelist.core.support.clock import now

_CACHED_ROOMS = 1024
"""Each task on Slack makes a new thread, so these caches always fill. Only busy rooms need them."""


@lru_cache(maxsize=_CACHED_ROOMS)
def _key(*fields: str) -> str:
    return ":".join(quote(value, safe="") for value in fields)


@dataclass(frozen=True, slots=True)
class Room:
    """A channel, thread, direct message or terminal: one history, one speaker state."""

    platform: str
    workspace: str
    """A Slack workspace or Discord server id; empty where there is none."""
    channel: str
    """For a thread, the channel that holds it."""
    thread: str = ""
    """The thread's id. If the thread grew from a message, it is that message's id."""

    @property
    def key(self) -> str:
        return _key(self.platform, self.workspace, self.channel, self.thread)

    @staticmethod
    @lru_cache(maxsize=_CACHED_ROOMS)
    def parse(key: str) -> "Room":
        return Room(*(unquote(value) for value in key.split(":")))

    @property
    def top(self) -> "Room":
        """The room of the channel. That is this room, unless this is a thread."""
        return Room(self.platform, self.workspace, self.channel) if self.thread else self

    @property
    def home(self) -> str:
        """The workspace's key. Agents made in chat belong to one workspace."""
        return f"{self.platform}:{self.workspace}"


@dataclass(frozen=True, slots=True)
class Person:
    """A person, or another bot, who wrote a message or gave a command."""

    id: str
    name: str
    bot: bool = False
    guest: bool = False
    outsider: bool = False
    """Whether they belong to another organisation."""
    admin: bool = False
    """Whether the platform says so: a Slack admin or owner, or Discord's Manage Server."""
    groups: frozenset[str] = frozenset()
    """The ids of the person's Discord roles, or of their Slack user groups that `access` names."""


@dataclass(frozen=True, slots=True)
class Place:
    """What a platform says about a room. Anything unknown is empty."""

    channel_name: str = ""
    topic: str = ""
    thread_title: str = ""


@dataclass(frozen=True, slots=True)
class Attachment:
    """A file on a message. It is fetched, through the adapter, only when an agent needs it."""

    name: str
    media_type: str
    """The type that the platform declares. It may be empty."""
    size: int
    ref: str
    """What the adapter needs to fetch it later. It is stored, so it holds no secret."""
    transcript: str = ""
    """The platform's own transcript of a voice clip."""


@dataclass(frozen=True, slots=True)
class Message:
    """One message by a person or by another bot. Adapters never pass on our own posts."""

    room: Room
    id: str
    """The platform's id, unique within the channel and its threads."""
    author: Person
    text: str
    """Readable Markdown. A native mention of an agent is `@name`; of the app, `@panel`."""
    sent_at: int = field(default_factory=now)
    typed: str | None = None
    """The author's own words, without quoted text, cards or native mentions of people. If this is
    set, mentions are looked for here and not in `text`."""
    mentions_people: bool = False
    direct: bool = False
    """One person is talking to the app, so no mention is needed."""
    reply_to: str = ""
    """The id of the message that this one answers by the platform's reply feature."""
    thread_started_at: int = 0
    """For a message in a thread, when the thread's first message was sent."""
    attachments: tuple[Attachment, ...] = ()
    options: TaskOptions = field(default_factory=TaskOptions)
    """The options of the task that this message starts, if it starts one."""
    reposted: bool = False
    """A proxy bot posted this under a webhook, for a person whose own message it deletes."""
    quote: "Message | None" = None
    """The message that this one repeats, such as the target of a reply. Its `text` is the end of
    this one's, and its attachments are among this one's. Erasing it removes both from here."""
