"""Turns Slack's message entries, from events or from the history, into the core's messages."""

import logging
import re
from dataclasses import replace

from panelist.adapters.slack.api import FAILURES, Api, Json, is_direct
from panelist.adapters.slack.autocomplete import Autocomplete
from panelist.adapters.slack.directory import Directory
from panelist.adapters.slack.files import attachments, is_being_transcribed
from panelist.adapters.slack.history import messages_before
from panelist.adapters.slack.mrkdwn import Mrkdwn, PeopleAs
from panelist.adapters.slack.reading import Reader, references
from panelist.adapters.slack.timestamps import to_stored_time
from panelist.core.adapter import Inbox
from panelist.core.chat.messages import Message, Person, Room
from panelist.core.team import APP_NAME

log = logging.getLogger(__name__)

_CONTENT_SUBTYPES = (None, "", "file_share", "thread_broadcast", "bot_message", "me_message")
_MOST_LOOKUPS = 10
_TAKES_NAMES = re.compile(rf"\s*@{APP_NAME}\b(?!\W*erase\b)", re.IGNORECASE)
"""A typed command may store its text, as `remember` does. Only `erase` needs a person's id."""


class Incoming:
    def __init__(
        self, api: Api, inbox: Inbox, directory: Directory, autocomplete: Autocomplete
    ) -> None:
        self._api = api
        self._inbox = inbox
        self._directory = directory
        self._autocomplete = autocomplete

    def room(self, channel: str, message: Json | None = None) -> Room:
        """A thread's first message has a `thread_ts` too, but belongs to the channel."""
        thread = message.get("thread_ts") if message else None
        in_thread = message and thread and thread != message.get("ts")
        return Room("slack", self._api.me.team, channel, str(thread) if in_thread else "")

    def mrkdwn(self, people_as: PeopleAs = "@name") -> Mrkdwn:
        return Mrkdwn(
            self._api.me.user,
            name=self._directory.name,
            agent=self._autocomplete.agent,
            people_as=people_as,
        )

    def is_ours(self, entry: Json) -> bool:
        return self._api.me.wrote(entry)

    def is_content(self, entry: Json) -> bool:
        """Whether somebody else wrote this. Our posts and Slack's own notices do not count."""
        return (
            entry.get("subtype") in _CONTENT_SUBTYPES and "ts" in entry and not self.is_ours(entry)
        )

    def ids_to_look_up(self, entry: Json) -> list[str]:
        author = [] if entry.get("bot_id") else [entry.get("user")]
        ids = (*author, *references(entry)[:_MOST_LOOKUPS])
        return [id for id in ids if id and id != self._api.me.user and not id.startswith("S")]

    async def look_up_names(self, entries: list[Json], seconds: float) -> None:
        ids = {id for entry in entries for id in self.ids_to_look_up(entry)}
        await self._directory.look_up(ids, seconds)

    async def person(self, room: Room, user: str, event: Json, shared: bool = False) -> Person:
        """Describe the person behind a command, a button or a reaction."""
        await self._directory.look_up([user])
        await self._identify(room, user)
        return self._directory.person(user, event, shared)

    async def receive(self, channel: str, entry: Json, shared: bool, live: bool = True) -> None:
        message = await self._identified_message(channel, entry, shared)
        if live and _is_incomplete(entry):
            message = replace(message, options={"expects_preview": True})
        await self._inbox.receive(message, live=live)

    async def changed(self, channel: str, entry: Json, shared: bool) -> None:
        await self._inbox.changed(await self._identified_message(channel, entry, shared))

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
        await self._directory.load_groups((await self._inbox.team_in(room)).access)
        # A reply is waiting, so we leave out what a possible guest wrote rather than wait longer.
        return [
            await self.message(room.channel, entry)
            for entry in entries
            if not await self._needs_identity(room, _human_author(entry))
        ]

    async def message(self, channel: str, entry: Json, shared: bool = False) -> Message:
        """Names that the directory does not have yet are shown as ids."""
        await self._autocomplete.load_if_new(references(entry))
        room, mrkdwn = self.room(channel, entry), self.mrkdwn()
        words = typed = Reader(mrkdwn).own_words(entry)
        if mrkdwn.mentions_people:
            people_as: PeopleAs = "name" if _TAKES_NAMES.match(words) else "id"
            typed = Reader(self.mrkdwn(people_as)).own_words(entry)
        text = "\n\n".join(filter(None, (words, Reader(self.mrkdwn()).cards(entry))))
        return Message(
            room,
            entry["ts"],
            await self._author(room, entry, shared),
            text,
            sent_at=to_stored_time(entry["ts"]),
            typed=None if typed == text else typed,
            mentions_people=mrkdwn.mentions_people,
            direct=entry.get("channel_type") == "im" or is_direct(channel),
            thread_started_at=to_stored_time(room.thread) if room.thread else 0,
            attachments=await attachments(self._api, entry) if self._inbox.admits(room) else (),
        )

    async def _identified_message(self, channel: str, entry: Json, shared: bool) -> Message:
        if user := _human_author(entry):
            await self._identify(self.room(channel, entry), user)
        return await self.message(channel, entry, shared)

    async def _identify(self, room: Room, user: str) -> None:
        """Find out what the user's access depends on: their groups, and whether they are a guest.

        This waits for as long as Slack takes, and the event stays unacknowledged meanwhile.
        """
        if await self._needs_identity(room, user):
            await self._directory.look_up([user], seconds=None)
        if self._inbox.admits(room):
            await self._directory.load_groups((await self._inbox.team_in(room)).access)

    async def _needs_identity(self, room: Room, user: str | None) -> bool:
        if not (user and self._inbox.admits(room) and self._directory.start_lookups([user])):
            return False
        bars = (await self._inbox.team_in(room)).access.bars_person
        return bars(Person(user, "")) != bars(Person(user, "", guest=True, outsider=True))

    async def _author(self, room: Room, entry: Json, shared: bool) -> Person:
        user, bot = entry.get("user"), entry.get("bot_id")
        if user and _human_author(entry):
            return self._directory.person(user, entry, shared)
        # Posts made through a person's token carry a bot_id too, and can loop like any bot's.
        # A bot has up to three ids, and goes by the one that the team file names.
        profile = entry.get("bot_profile") or {}
        ids = [id for id in (user, bot, entry.get("app_id") or profile.get("app_id")) if id]
        team = await self._inbox.team_in(room)
        named = {*team.access.allow_bots, *(id for each in team.triggers for id in each.senders)}
        id = next((id for id in ids if id in named), ids[0] if ids else "unknown")
        person = self._directory.person(id, entry)
        name = entry.get("username") or profile.get("name") or person.name
        return replace(person, name=name, bot=True, admin=False)


def _human_author(entry: Json) -> str | None:
    """Return the author's id, or None if the entry shows that a bot wrote it."""
    by_bot = entry.get("bot_id") or entry.get("subtype") == "bot_message"
    return None if by_bot else entry.get("user")


def _is_incomplete(entry: Json) -> bool:
    """Whether Slack is likely to add a link's preview or a clip's transcript in a moment."""
    has_link = "<http" in (entry.get("text") or "")
    awaits_preview = has_link and not entry.get("attachments") and not entry.get("bot_id")
    return awaits_preview or any(map(is_being_transcribed, entry.get("files") or ()))
