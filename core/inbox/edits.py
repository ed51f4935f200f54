"""Follows the edits and deletions of stored messages."""

from dataclasses import replace

from panelist.core.chat.messages import Message, Room
from panelist.core.inbox.addressing import address, words_by_author
from panelist.core.inbox.recording import Recorder
from panelist.core.inbox.reposts import Reposts
from panelist.core.runtime.rosters import Rosters
from panelist.core.runtime.waking import Wake, stop_tasks
from panelist.core.store import Store
from panelist.core.store.history import Entry
from panelist.core.support.secrets import storable
from panelist.core.team.mentions import read_mentions


class Edits:
    def __init__(
        self, store: Store, rosters: Rosters, recorder: Recorder, reposts: Reposts, wake: Wake
    ) -> None:
        self._store = store
        self._rosters = rosters
        self._recorder = recorder
        self._reposts = reposts
        self._wake = wake

    async def change(self, message: Message, *, may_ask: bool) -> None:
        """Store the new text. If its author `may_ask`, a new mention in it starts a task."""
        room, store = message.room, self._store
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
            if may_ask:
                await self._answer_new_mention(message, old)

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

    async def _answer_new_mention(self, message: Message, old: Entry) -> None:
        room = message.room
        team = await self._rosters.team_in(room)
        mentions = read_mentions(words_by_author(message), team)
        before = read_mentions(old.text, team)
        added = {*mentions.agents, *mentions.teams} - {*before.agents, *before.teams}
        if not added and (before.app or not mentions.app):
            return
        state = await self._store.rooms.ensure(room, message.thread_started_at)
        if old.position <= state.floor or await self._was_answered(message):
            return
        removed = self._rosters.removed_from(room)
        to = await address(self._store, message, mentions, team, state, removed)
        await self._recorder.answer_edit(message, state, team, to)

    async def _was_answered(self, message: Message) -> bool:
        for task in await self._store.tasks.of_message(message.room, message.id):
            if "origin" in task.options:
                continue  # Someone else asked about the message.
            if not task.options.get("listening") or await self._store.turns.of(task.id):
                return True
        return False


def _is_changed(old: Entry | None, new: Message) -> bool:
    if old is None or old.kind not in ("person", "context"):
        return False
    return old.text != storable(new.text) or _has_new_transcript(old, new)


def _has_new_transcript(old: Entry, new: Message) -> bool:
    """Whether the platform has transcribed a voice clip since the message was stored."""
    known = {file.transcript for file in old.attachments}
    transcripts = (storable(file.transcript) for file in new.attachments if file.transcript)
    return any(text not in known and text not in old.file_text for text in transcripts)
