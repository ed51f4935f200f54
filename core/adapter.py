"""The contract between the core and a platform.

An adapter only translates. Events go to its `Inbox`; the core calls back to post. What is safe
to repeat is the core's decision, so an adapter makes one attempt at anything that creates a
message and reports the outcome by the errors below.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Literal, Protocol

from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Attachment, Message, Person, Place, Room
from panelist.core.chat.posts import Part, Persona, Post
from panelist.core.support.errors import PanelistError
from panelist.core.team import Team


class RetryLater(PanelistError):
    """The platform certainly did nothing, as after a 429. The core waits and tries again."""

    def __init__(self, seconds: float = 1.0, *, rate_limited: bool = False) -> None:
        super().__init__(f"the platform asks for a pause of {seconds:g} s")
        self.seconds = seconds
        self.rate_limited = rate_limited


class Refused(PanelistError):
    """The platform will never accept this. The text names the cause and the fix."""


class Gone(PanelistError):
    """The message to be finished no longer exists or cannot be edited. The core posts anew."""


# Any other exception means that the outcome is unknown: the core calls `find` before it repeats.


@dataclass(frozen=True, slots=True)
class Finding:
    """One line of `panelist check`."""

    level: Literal["ok", "warning", "failure"]
    subject: str
    detail: str
    """For a warning or a failure: the cause and the fix."""


@dataclass(frozen=True, slots=True)
class Receipt:
    """What became of a message."""

    outcome: Literal["task", "history", "command", "duplicate", "refused"]
    task: str = ""
    """The id of the task that the message started, if it started one."""
    reason: str = ""
    """Why it started none."""


class Inbox(Protocol):
    """The core, as an adapter sees it. After a `StoreError`, do not acknowledge the event."""

    async def receive(self, message: Message, *, live: bool = True) -> Receipt:
        """Store a message, and its task if it addresses agents. Repeats are harmless.

        Call it in the order of arrival within a channel, and acknowledge when it returns.
        `live` is false while catching up. `@panel COMMAND` is handled here too.
        """

    async def changed(self, message: Message) -> None:
        """Take the new form of a message that was edited, or that gained a link's preview.

        If it was unanswered and now addresses agents, it becomes a task.
        """

    async def deleted(self, room: Room, message_id: str) -> None:
        """Drop a message, ours or a person's, from the history."""

    async def command(
        self, room: Room, person: Person, line: str, fields: Mapping[str, str] | None = None
    ) -> CommandReply:
        """Run what follows `/panel`; a menu choice, a button and a form end up here too.

        The adapter shows the reply: to the room if it is `public`, else to that person.
        """

    async def stop_by_reaction(self, room: Room, person: Person, message_id: str) -> None:
        """Someone put a stop sign on a message. For one in a thread, `room` may be its channel."""

    async def retry_by_reaction(self, room: Room, person: Person, message_id: str) -> None:
        """Someone put 🔁 on a message. For one in a thread, `room` may be its channel."""

    async def ask_about(self, message: Message, person: Person, question: str) -> CommandReply:
        """Someone chose "Ask the panel" on a message. The question may be empty.

        The adapter shows the reply to that person alone.
        """

    async def team_in(self, room: Room) -> Team:
        """Return the team of the room's workspace, with the agents that were made in chat."""

    def admits(self, room: Room) -> bool:
        """Whether the allow and deny lists let us work in this room."""

    def catching_up(self, platform: str) -> AbstractAsyncContextManager[int]:
        """Give the time from which to read history and `receive` it with `live=False`.

        Enter it on every new connection, before its events flow. New discussions wait, for a
        few seconds at most, so that missed tasks keep their place in the order.
        """

    async def recent_rooms(self, platform: str) -> list[Room]:
        """Return the channels and threads of the last week, most recently active first."""

    async def recall(self, key: str) -> str | None:
        """Read what `remember` stored."""

    async def remember(self, key: str, value: str) -> None:
        """Keep a small value across restarts, such as a role's id. It must hold no secret."""


class Adapter(ABC):
    """A place where people talk to the team."""

    platform: str
    reply_in: Literal["thread", "channel"] = "channel"
    """Where a task at the top of a channel is usually answered on this platform."""
    local: bool = False
    """Whether only the owner uses it, so that access lists, limits and catching up are off."""
    holds_votes: bool = True
    """Whether people stay long enough to vote on a decision."""
    preview_interval: float | None = None
    """The seconds between previews of a reply. With None, replies are only posted whole."""
    shows_pictures: bool = False
    """Whether a persona's `picture` can be shown as its avatar."""
    settle: float = 1.5
    """The seconds that a new post may take to show up in `find`."""
    inbox: Inbox

    @property
    def ready(self) -> bool:
        """Whether events can arrive now."""
        return True

    async def open(self, inbox: Inbox) -> None:
        """Get ready to post. `ConfigError` is fatal for this platform; others are retried."""
        self.inbox = inbox

    async def listen(self) -> None:
        """Feed the inbox until cancelled, reconnecting for ever. Errors are as for `open`.

        A worker process never calls this, so every other method must work without it.
        """

    async def catch_up(self) -> None:
        """Read what was missed, as after a new connection. It may return before that is done.

        The gateway calls this on a listening adapter when the store works again after a failure.
        """

    async def close(self) -> None:
        """Release every socket. This is also called after a failed `open`."""

    async def check(self, team: Team) -> list[Finding]:
        """Try the tokens, scopes and permissions, changing nothing. `open` has not been called."""
        return []

    def is_direct(self, room: Room) -> bool:
        """Whether the room is a direct message, which `access.direct_messages` may bar."""
        return False

    def is_private_thread(self, room: Room) -> bool:
        """Whether some of the channel's readers cannot read this thread. If unsure, say True."""
        return False

    def parents_of(self, room: Room) -> Sequence[str]:
        """Return the ids of what holds the room's channel, such as a Discord category."""
        return ()

    async def find_room(self, channel_id: str) -> Room | None:
        """Return the room that an id in the team file names, or None if this platform has none."""
        return None

    async def refresh_person(self, room: Room, person: Person) -> Person | None:
        """Return the person with their present rights, or None if they have left the workspace."""
        return person

    async def describe(self, room: Room) -> Place:
        """Return the room's names. Every task waits for this, so answer from a cache."""
        return Place()

    async def access_problems(self, room: Room) -> list[str]:
        """Return why the app cannot read or post in the room, each cause with its fix."""
        return []

    async def team_changed(self) -> None:
        """Update autocomplete to match `inbox.team_in`."""

    def render(
        self, markdown: str, room: Room, persona: Persona | None, people: Mapping[str, str]
    ) -> list[Part]:
        """Return the reply in the platform's markup, split to fit its limits.

        `@name` of one of `people` becomes a real mention. Nothing else may notify anybody.
        """
        return [Part(markdown)]

    @abstractmethod
    async def post(self, post: Post) -> str:
        """Make the message, with one attempt, and return its id."""

    async def find(self, post: Post, since: int, known: frozenset[str]) -> list[str]:
        """Return the ids of the messages that earlier attempts at `post` left, oldest first.

        An attempt at its first preview counts too. The attempts began at `since`, by our clock.
        `known` holds the ids of our other recent posts in the channel. In any one room, only one
        post at a time has an unknown outcome.
        """
        return []

    def can_preview(self, room: Room, started: bool) -> bool:
        """Whether the rate limits leave room for a preview: the first, or a later one."""
        return True

    async def preview(self, post: Post, message_id: str | None) -> str:
        """Show `post.markdown`, a reply so far, as far as one message holds it; return the id.

        `post.part` is empty. With no `message_id` this creates the message, with one attempt.
        """
        raise Refused("this platform shows no previews")

    async def finish(self, post: Post, message_id: str) -> None:
        """Make an existing message show `post.part`. Safe to repeat, from any process.

        It may be a preview, a stream left open by a crash, or already complete. The text need not
        begin with what was previewed, and `post.persona` is None when the turn failed. Afterwards
        the message has exactly the buttons in `post.buttons`.
        """

    async def remove(self, room: Room, message_id: str) -> None:
        """Delete one of our posts: a second copy, or what is left of a reply that was redone."""

    async def whisper(self, room: Room, person: Person, reply: CommandReply, about: str) -> None:
        """Tell one person something, as privately as the platform allows. `about` is the id of
        their message. `RetryLater` is honoured; nothing else is repeated."""
        part = self.render(reply.text, room, None, {})[0]
        await self.post(Post(room, about, None, part, reply.text))

    async def activity(
        self, room: Room, message_id: str, persona: Persona | None, tool: str = ""
    ) -> None:
        """Show in `room` that the task `message_id` is being worked on. A failure is ignored.

        It is called with no persona when the task is stored, then at the start of each turn, and
        with `tool` when one starts. The room must be able to see which tool that is. The sign
        lasts until `idle`. `message_id` is empty if the task has no message on the platform.
        """

    async def idle(self, room: Room, message_id: str) -> None:
        """The discussion of that task is over and posted, so end its sign of activity."""

    async def open_thread(self, room: Room, message_id: str) -> None:
        """Make sure that the thread `room` exists under that message. Safe to repeat.

        On `Refused`, the discussion is posted in the channel.
        """

    async def earlier(self, room: Room, before: str, limit: int) -> Sequence[Message]:
        """Return up to `limit` messages by others that precede the message `before`, in any order.

        If `before` is empty, return the latest ones. For a thread, include its first message,
        which belongs to the room `room.top`.
        """
        return ()

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        """Return the file's bytes. Raise `Refused` if it is unavailable or larger than `limit`."""
        raise Refused("files cannot be fetched here")
