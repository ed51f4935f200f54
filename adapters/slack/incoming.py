"""Slack's events and history entries, as the core's messages."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from time import monotonic
from weakref import WeakValueDictionary

from panelist.adapters.slack.api import FAILURES, Api, Json, is_direct, micros
from panelist.adapters.slack.directory import PATIENCE, Directory
from panelist.adapters.slack.files import attachments
from panelist.adapters.slack.groups import Groups
from panelist.adapters.slack.history import messages_before
from panelist.adapters.slack.reading import Reader, references
from panelist.core.adapter import Inbox
from panelist.core.chat.messages import Message, Person, Room

log = logging.getLogger(__name__)

_CONTENT = (None, "", "file_share", "thread_broadcast", "bot_message", "me_message")
_STOP_SIGNS = ("octagonal_sign", "stop_sign", "black_square_for_stop")
_MOST_LOOKUPS = 10


class Incoming:
    def __init__(self, api: Api, inbox: Inbox, directory: Directory, groups: Groups) -> None:
        self._api, self._inbox, self._directory, self._groups = api, inbox, directory, groups
        self._order: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def room(self, channel: str, message: Json | None = None) -> Room:
        """A thread's first message has a `thread_ts` too, but belongs to the channel."""
        thread = message.get("thread_ts") if message else None
        in_thread = message and thread and thread != message.get("ts")
        return Room("slack", self._api.me.team, channel, str(thread) if in_thread else "")

    def reader(self, *, for_mentions: bool = False) -> Reader:
        lookups = self._directory.name, self._groups.agent
        return Reader(self._api.me.user, *lookups, for_mentions=for_mentions)

    def is_content(self, entry: Json) -> bool:
        """Whether somebody else wrote this, as opposed to us, or to Slack noting a join."""
        return entry.get("subtype") in _CONTENT and "ts" in entry and not self._api.me.wrote(entry)

    def to_look_up(self, entry: Json) -> list[str]:
        author = [] if entry.get("bot_id") else [entry.get("user")]
        ids = (*author, *references(entry)[:_MOST_LOOKUPS])
        return [id for id in ids if id and id != self._api.me.user and not id.startswith("S")]

    async def learn_names(self, entries: list[Json], patience: float) -> None:
        ids = {id for entry in entries for id in self.to_look_up(entry)}
        await self._directory.learn(ids, patience)

    async def identify(self, room: Room, user: str) -> None:
        """Wait, however long Slack takes, to learn whether somebody is a guest or an outsider,
        if that decides their access. An event stays unacknowledged meanwhile."""
        if await self._needs_identity(room, user):
            await self._directory.learn([user], None)

    async def _needs_identity(self, room: Room, user: str | None) -> bool:
        if not (user and self._inbox.admits(room) and self._directory.request([user])):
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
        entries = [found[ts] for ts in sorted(found, key=micros)]
        entries = first + entries[max(len(entries) + len(first) - limit, 0) :]
        await self.learn_names(entries, 2)
        # A reply is waiting, so the words of somebody who may be a guest are left out instead.
        return [
            await self.message(room.channel, entry)
            for entry in entries
            if not await self._needs_identity(room, _human(entry))
        ]

    async def event(self, body: Json) -> None:
        """Store what an event says. Slack may be acknowledged when this returns."""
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

    async def _in_order(
        self, channel: str, entry: Json, store: Callable[[], Awaitable[None]]
    ) -> None:
        """Events run as parallel tasks, and one may wait for a name, so each takes its place in
        the channel's queue before it first yields. The waits overlap and do not add up."""
        admitted = self._inbox.admits(self.room(channel, entry))
        lookups = self._directory.request(self.to_look_up(entry) if admitted else ())
        deadline = monotonic() + PATIENCE
        async with self._order.setdefault(channel, asyncio.Lock()):
            if lookups and (left := deadline - monotonic()) > 0:
                await asyncio.wait(lookups, timeout=left)
            await store()

    async def receive(self, channel: str, entry: Json, shared: bool, live: bool = True) -> None:
        if user := _human(entry):
            await self.identify(self.room(channel, entry), user)
        await self._inbox.receive(await self.message(channel, entry, shared), live=live)

    async def edited(self, channel: str, entry: Json) -> None:
        await self._groups.recognise(references(entry))
        await self._inbox.edited(self.room(channel, entry), entry["ts"], self._text(entry)[0])

    async def _deleted(self, channel: str, entry: Json) -> None:
        await self._inbox.deleted(self.room(channel, entry), entry["ts"])

    async def _reaction(self, event: Json, shared: bool) -> None:
        item, user = event.get("item") or {}, event.get("user")
        if event.get("reaction") in _STOP_SIGNS and user and item.get("channel"):
            await self._directory.learn([user])
            await self.identify(self.room(item["channel"]), user)
            person = self._directory.person(user, event, shared)
            await self._inbox.stop_by_reaction(self.room(item["channel"]), person, item["ts"])

    async def message(self, channel: str, entry: Json, shared: bool = False) -> Message:
        """Names that the directory does not have yet are shown as ids."""
        await self._groups.recognise(references(entry))
        room = self.room(channel, entry)
        text, typed, mentions_people = self._text(entry)
        return Message(
            room,
            entry["ts"],
            await self._author(room, entry, shared),
            text,
            sent_at=micros(entry["ts"]),
            typed=None if typed == text else typed,
            mentions_people=mentions_people,
            direct=entry.get("channel_type") == "im" or is_direct(channel),
            thread_started_at=micros(room.thread) if room.thread else 0,
            attachments=attachments(entry),
        )

    def _text(self, entry: Json) -> tuple[str, str, bool]:
        reader = self.reader()
        words = typed = reader.own_words(entry)
        if mentions_people := reader.mentions_people:
            typed = self.reader(for_mentions=True).own_words(entry)
        return "\n\n".join(filter(None, (words, reader.forwarded(entry)))), typed, mentions_people

    async def _author(self, room: Room, entry: Json, shared: bool) -> Person:
        user, bot = entry.get("user"), entry.get("bot_id")
        if user and _human(entry):
            return self._directory.person(user, entry, shared)
        # Posts made through a person's token carry a bot_id too, and can loop like any bot's.
        ids = [id for id in (user, bot, entry.get("app_id")) if id] or ["unknown"]
        allowed = (await self._inbox.team_in(room)).access.allow_bots
        person = self._directory.person(next((id for id in ids if id in allowed), ids[0]), entry)
        name = entry.get("username") or (entry.get("bot_profile") or {}).get("name")
        return replace(person, name=name or person.name, bot=True, admin=False)


def _human(entry: Json) -> str | None:
    """The author's id, unless the entry shows that it is a bot's."""
    by_bot = entry.get("bot_id") or entry.get("subtype") == "bot_message"
    return None if by_bot else entry.get("user")


def _changed(entry: Json, before: Json | None) -> bool:
    """Slack also reports a message as changed when a link unfurls or a reply is added."""
    return not before or any(entry.get(key) != before.get(key) for key in ("text", "blocks"))
