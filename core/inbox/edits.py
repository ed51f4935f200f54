"""Follows the edits and deletions of stored messages."""

from dataclasses import replace

from panelist.core.chat.messages import Message, Room
from panelist.core.inbox.addressing import address, words_by_author
from panelist.core.inbox.commands.parsing import misspelt_command, typed_command
from panelist.core.inbox.hints import wrong_name
from panelist.core.inbox.recording import Recorder
from panelist.core.inbox.reposts import Reposts
from panelist.core.inbox.triggers import Triggers, triggers_for
from panelist.core.inbox.triggers.matching import matches
from panelist.core.runtime.rosters import Rosters
from panelist.core.runtime.waking import Wake, stop_tasks
from panelist.core.store import Store
from panelist.core.store.history import Entry
from panelist.core.support.secrets import storable
from panelist.core.team import Team
from panelist.core.team.mentions import Mentions, read_mentions


class Edits:
    def __init__(
        self,
        store: Store,
        rosters: Rosters,
        recorder: Recorder,
        reposts: Reposts,
        triggers: Triggers,
        wake: Wake,
    ) -> None:
        self._store = store
        self._rosters = rosters
        self._recorder = recorder
        self._reposts = reposts
        self._triggers = triggers
        self._wake = wake

    async def mended_command(self, message: Message) -> str | None:
        """Return the command line, if the edit has turned an unanswered message into a command."""
        team = await self._rosters.team_in(message.room)
        line = typed_command(words_by_author(message), team, direct=message.direct)
        if message.author.bot or not line:
            return None
        old = await self._store.history.get(message.room, message.id)
        if old is None or old.kind != "person" or typed_command(old.text, team, direct=True):
            return None
        return line if await self._is_unanswered(message, old) else None

    async def change(self, message: Message, *, admitted: bool) -> None:
        """Store the new text. If the access rules have `admitted` it, it may start a task."""
        room, store = message.room, self._store
        if message.author.bot:
            message = replace(message, id=await self._reposts.stored_id(room, message.id))
        if not _is_changed(await store.history.get(room, message.id), message):
            return
        async with store.db.transaction(room.top.key, durable=True):
            old = await store.history.get(room, message.id)
            if old is None or not _is_changed(old, message):
                return
            await store.history.edit(message)
            if _has_new_transcript(old, message):
                # With no text stored for them, the files are read again.
                files = [
                    replace(file, name=storable(file.name), transcript=storable(file.transcript))
                    for file in message.attachments
                ]
                await store.history.set_files(room, message.id, files, "")
            await store.rooms.drop_summaries(room.top.key, old.position)
            if admitted:
                await self._start_task_if_new(message, old)

    async def delete(self, room: Room, message_id: str) -> None:
        store = self._store
        async with store.db.transaction(room.top.key, durable=True):
            turn = await store.turns.behind(room, message_id)
            # A preview that someone deleted is posted anew, so it stays in the history.
            if turn and turn.delivery != "pending":
                gone = turn.id
            else:
                gone = await self._reposts.stored_id(room, message_id)
            if entry := await store.history.get(room, gone):
                await store.history.drop(room, entry.id)
                await store.rooms.drop_summaries(room.top.key, entry.position)
                tasks = [task for task in await store.tasks.open_in(room) if task.message == gone]
                await stop_tasks(store, self._wake, tasks)

    async def _start_task_if_new(self, message: Message, old: Entry) -> None:
        room = message.room
        team = await self._rosters.team_in(room)
        mentions = read_mentions(words_by_author(message), team)
        # Some bots post an empty message first, and add its card by an edit.
        triggers = [
            trigger
            for trigger in triggers_for(message, team, asks=mentions.anyone)
            if not matches(trigger, old.text)
        ]
        if triggers:
            await self._triggers.receive_message(triggers, message)
        elif _asks_anew(message, mentions, old, team) and await self._is_unanswered(message, old):
            state = await self._store.rooms.ensure(room, message.thread_started_at)
            removed = self._rosters.removed_from(room)
            to = await address(self._store, message, mentions, team, state, removed)
            await self._recorder.answer_edit(message, state, team, to)

    async def _is_unanswered(self, message: Message, old: Entry) -> bool:
        """A message from before a reset counts as answered."""
        if old.position <= (await self._store.rooms.get(message.room)).floor:
            return False
        for task in await self._store.tasks.of_message(message.room, message.id):
            if "origin" in task.options:
                continue  # Someone else asked about the message.
            if not task.options.get("listening") or await self._store.turns.of(task.id):
                return False
        return True


def _asks_anew(message: Message, mentions: Mentions, old: Entry, team: Team) -> bool:
    """Whether a person's edit added a mention, or mended what had earned a hint."""
    if message.author.bot:
        return False
    before = read_mentions(old.text, team)
    added = {*mentions.agents, *mentions.teams} - {*before.agents, *before.teams}
    if added or (mentions.app and not before.app):
        return True

    def earns_hint(text: str) -> bool:
        direct = message.direct
        hint = wrong_name(text, read_mentions(text, team), team, (), for_us=direct)
        return bool(hint or misspelt_command(text, team, direct=direct))

    is_for_us = mentions.app or message.direct
    return is_for_us and earns_hint(old.text) and not earns_hint(words_by_author(message))


def _is_changed(old: Entry | None, new: Message) -> bool:
    if old is None or old.kind not in ("person", "context"):
        return False
    return old.text != storable(new.text) or _has_new_transcript(old, new)


def _has_new_transcript(old: Entry, new: Message) -> bool:
    """Whether the platform has transcribed a voice clip since the message was stored."""
    known = {file.transcript for file in old.attachments}
    transcripts = (storable(file.transcript) for file in new.attachments if file.transcript)
    return any(text not in known and text not in old.file_text for text in transcripts)
