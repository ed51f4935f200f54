"""Turns Slack's events and history entries into the core's messages."""

import asyncio
import logging
from dataclasses import replace
from time import monotonic
from typing import NamedTuple

from panelist.adapters.common.queues import Job, OrderedQueues
from panelist.adapters.common.stop_signs import is_stop_emoji_name
from panelist.adapters.slack.api import FAILURES, Api, Json, is_direct
from panelist.adapters.slack.autocomplete import Autocomplete
from panelist.adapters.slack.directory import LOOKUP_WAIT, Directory
from panelist.adapters.slack.files import attachments
from panelist.adapters.slack.history import messages_before
from panelist.adapters.slack.reading import Reader, references
from panelist.adapters.slack.timestamps import to_stored_time
from panelist.core.adapter import Inbox
from panelist.core.chat.messages import Message, Person, Room
from panelist.core.support.concurrency import BackgroundTasks

log = logging.getLogger(__name__)

_CONTENT_SUBTYPES = (None, "", "file_share", "thread_broadcast", "bot_message", "me_message")
_MOST_LOOKUPS = 10


class _Text(NamedTuple):
    whole: str
    """The author's words, followed by what they forwarded."""
    typed: str
    """The part that can address agents."""
    mentions_people: bool


class Incoming:
    def __init__(
        self,
        api: Api,
        inbox: Inbox,
        directory: Directory,
        autocomplete: Autocomplete,
        background: BackgroundTasks,
    ) -> None:
        self._api = api
        self._inbox = inbox
        self._directory = directory
        self._autocomplete = autocomplete
        self._queues = OrderedQueues(background)

    def room(self, channel: str, message: Json | None = None) -> Room:
        """A thread's first message has a `thread_ts` too, but belongs to the channel."""
        thread = message.get("thread_ts") if message else None
        in_thread = message and thread and thread != message.get("ts")
        return Room("slack", self._api.me.team, channel, str(thread) if in_thread else "")

    def reader(self, *, for_mentions: bool = False) -> Reader:
        return Reader(
            self._api.me.user,
            name=self._directory.name,
            agent=self._autocomplete.agent,
            for_mentions=for_mentions,
        )

    def is_content(self, entry: Json) -> bool:
        """Whether somebody else wrote this. Our posts and Slack's own notices do not count."""
        return (
            entry.get("subtype") in _CONTENT_SUBTYPES
            and "ts" in entry
            and not self._api.me.wrote(entry)
        )

    def ids_to_look_up(self, entry: Json) -> list[str]:
        author = [] if entry.get("bot_id") else [entry.get("user")]
        ids = (*author, *references(entry)[:_MOST_LOOKUPS])
        return [id for id in ids if id and id != self._api.me.user and not id.startswith("S")]

    async def look_up_names(self, entries: list[Json], seconds: float) -> None:
        ids = {id for entry in entries for id in self.ids_to_look_up(entry)}
        await self._directory.look_up(ids, seconds)

    async def identify(self, room: Room, user: str) -> None:
        """Find out whether the user is a guest or an outsider, if their access depends on it.

        This waits for as long as Slack takes, and the event stays unacknowledged meanwhile.
        """
        if await self._needs_identity(room, user):
            await self._directory.look_up([user], seconds=None)

    async def _needs_identity(self, room: Room, user: str | None) -> bool:
        if not (user and self._inbox.admits(room) and self._directory.start_lookups([user])):
            return False
        bars = (await self._inbox.team_in(room)).access.bars_person
        return bars(Person(user, "")) != bars(Person(user, "", guest=True, outsider=True))

    async def earlier(self, room: Room, before: str, limit: int) -> list[Message]:
        found: dict[str, Json] = {}
        try:
            async for entry in messages_before(self._api, room, before, limit):
                if self.is_content(entry):
                    found[entry["ts"]] = entry
        except FAILURES as error:
            if not found:
                raise
            log.warning("Slack: read only part of what came before in %s: %s", room.channel, error)
        first = [found.pop(room.thread)] if room.thread in found else []
        entries = [found[ts] for ts in sorted(found, key=to_stored_time)]
        entries = first + entries[max(len(entries) + len(first) - limit, 0) :]
        await self.look_up_names(entries, seconds=2)
        # A reply is waiting, so we leave out what a possible guest wrote rather than wait longer.
        return [
            await self.message(room.channel, entry)
            for entry in entries
            if not await self._needs_identity(room, _human_author(entry))
        ]

    async def event(self, body: Json) -> None:
        """Store what an event says. The event may be acknowledged when this returns."""
        event, shared = body["event"], bool(body.get("is_ext_shared_channel"))
        kind, channel = event.get("type"), event.get("channel")
        if kind == "reaction_added":
            await self._reaction(event, shared)
        elif kind not in ("message", "app_mention") or not isinstance(channel, str):
            return
        elif event.get("subtype") == "message_deleted":
            gone = {**(event.get("previous_message") or {}), "ts": event["deleted_ts"]}
            await self._in_order(channel, {}, lambda: self._deleted(channel, gone))
        elif event.get("subtype") == "message_changed":
            entry = event.get("message") or {}
            # A deleted message that has replies stays behind as a tombstone.
            if entry.get("subtype") == "tombstone":
                await self._in_order(channel, {}, lambda: self._deleted(channel, entry))
            elif self.is_content(entry) and _changed(entry, event.get("previous_message")):
                await self._in_order(channel, entry, lambda: self.edited(channel, entry))
        elif self.is_content(event) and not (kind == "app_mention" and "edited" in event):
            await self._in_order(channel, event, lambda: self.receive(channel, event, shared))

    async def _in_order(self, channel: str, entry: Json, store: Job) -> None:
        """Run `store` after the channel's earlier events, once the entry's names are known.

        Events arrive as parallel tasks, so nothing is awaited before this one joins the queue.
        Its lookups start at once, so the waits of several events overlap and do not add up.
        """
        admitted = self._inbox.admits(self.room(channel, entry))
        lookups = self._directory.start_lookups(self.ids_to_look_up(entry) if admitted else ())
        deadline = monotonic() + LOOKUP_WAIT

        async def wait_and_store() -> None:
            seconds_left = deadline - monotonic()
            if lookups and seconds_left > 0:
                await asyncio.wait(lookups, timeout=seconds_left)
            await store()

        await self._queues.run(channel, wait_and_store)

    async def receive(self, channel: str, entry: Json, shared: bool, live: bool = True) -> None:
        if user := _human_author(entry):
            await self.identify(self.room(channel, entry), user)
        await self._inbox.receive(await self.message(channel, entry, shared), live=live)

    async def edited(self, channel: str, entry: Json) -> None:
        await self._autocomplete.load_if_new(references(entry))
        await self._inbox.edited(self.room(channel, entry), entry["ts"], self._text(entry).whole)

    async def _deleted(self, channel: str, entry: Json) -> None:
        await self._inbox.deleted(self.room(channel, entry), entry["ts"])

    async def _reaction(self, event: Json, shared: bool) -> None:
        item, user = event.get("item") or {}, event.get("user")
        if is_stop_emoji_name(event.get("reaction", "")) and user and item.get("channel"):
            await self._directory.look_up([user])
            await self.identify(self.room(item["channel"]), user)
            person = self._directory.person(user, event, shared)
            await self._inbox.stop_by_reaction(self.room(item["channel"]), person, item["ts"])

    async def message(self, channel: str, entry: Json, shared: bool = False) -> Message:
        """Names that the directory does not have yet are shown as ids."""
        await self._autocomplete.load_if_new(references(entry))
        room = self.room(channel, entry)
        text = self._text(entry)
        return Message(
            room,
            entry["ts"],
            await self._author(room, entry, shared),
            text.whole,
            sent_at=to_stored_time(entry["ts"]),
            typed=None if text.typed == text.whole else text.typed,
            mentions_people=text.mentions_people,
            direct=entry.get("channel_type") == "im" or is_direct(channel),
            thread_started_at=to_stored_time(room.thread) if room.thread else 0,
            attachments=attachments(entry),
        )

    def _text(self, entry: Json) -> _Text:
        reader = self.reader()
        words = reader.own_words(entry)
        # This is read before the forwarded text, whose mentions are not the author's.
        mentions_people = reader.mentions_people
        typed = self.reader(for_mentions=True).own_words(entry) if mentions_people else words
        whole = "\n\n".join(filter(None, (words, reader.forwarded(entry))))
        return _Text(whole, typed, mentions_people)

    async def _author(self, room: Room, entry: Json, shared: bool) -> Person:
        user, bot = entry.get("user"), entry.get("bot_id")
        if user and _human_author(entry):
            return self._directory.person(user, entry, shared)
        # Posts made through a person's token carry a bot_id too, and can loop like any bot's.
        ids = [id for id in (user, bot, entry.get("app_id")) if id] or ["unknown"]
        allowed = (await self._inbox.team_in(room)).access.allow_bots
        person = self._directory.person(next((id for id in ids if id in allowed), ids[0]), entry)
        name = entry.get("username") or (entry.get("bot_profile") or {}).get("name")
        return replace(person, name=name or person.name, bot=True, admin=False)


def _human_author(entry: Json) -> str | None:
    """Return the author's id, or None if the entry shows that a bot wrote it."""
    by_bot = entry.get("bot_id") or entry.get("subtype") == "bot_message"
    return None if by_bot else entry.get("user")


def _changed(entry: Json, before: Json | None) -> bool:
    """Slack also reports a message as changed when a link unfurls or a reply is added."""
    return not before or any(entry.get(key) != before.get(key) for key in ("text", "blocks"))
