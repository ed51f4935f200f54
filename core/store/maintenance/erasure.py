"""Erases a room, or what one person wrote, for good.

An erased message keeps an empty row, and each erasure leaves a dated tombstone. These stop a
redelivered event or the platform's history from bringing the text back. Turns and parts also keep
their rows without the text, because the sender uses them to recognise our own posts.
"""

import json
import re
from collections.abc import Collection

from panelist.core.chat.messages import Message, Room
from panelist.core.store.drivers.database import Database, Queries
from panelist.core.store.key_values import KeyValues
from panelist.core.store.maintenance.belongings import BELONGINGS, delete_files_of_lost_messages
from panelist.core.store.maintenance.scrub import Scrub
from panelist.core.store.quotes import Quotes
from panelist.core.store.rooms import Rooms
from panelist.core.store.tasks import Tasks
from panelist.core.store.tombstones import person_tombstone, room_tombstone, was_erased
from panelist.core.store.usage import UsageLedger
from panelist.core.support.clock import DAY, now

NOBODY = "[erased]"

_NO_MATCH = re.compile("(?!)")
_THEIRS = "kind <> 'agent' AND author = :person"
_OPEN_SUMMARY = """state = 'running' AND options LIKE '%"summary": true%'"""
_TASKS = "SELECT id FROM tasks WHERE channel = :channel"
_TURNS = f"""(task IN ({_TASKS})
              OR (task = '' AND room IN (SELECT key FROM rooms WHERE channel = :channel)))"""


class Erasure(Queries):
    def __init__(self, db: Database, scrub: Scrub) -> None:
        super().__init__(db)
        self._scrub = scrub
        self._key_values = KeyValues(db)
        self._rooms = Rooms(db)
        self._tasks = Tasks(db)
        self._usage = UsageLedger(db)

    async def room(self, room: Room) -> tuple[int, list[Room]]:
        """Erase a thread, or a channel with its threads.

        Return the number of erased messages, and the rooms in which a discussion was stopped. The
        caller should wake those rooms.
        """
        channel = room.top.key
        values = {"channel": channel}
        which_messages = which_discussions = which_rooms = "TRUE"
        if room.thread:
            which_messages = "(room = :room OR also_in = :room OR id = :first)"
            which_discussions = "(room = :room OR reply_room = :room)"
            which_rooms = "key = :room"
            values |= {"room": room.key, "first": room.thread}
        async with self._db.transaction(channel, durable=True):
            await self._key_values.set(room_tombstone(room), str(now()))
            count = await self._erase_messages(which_messages, values)
            busy = await self._erase_discussions(which_discussions, which_discussions, values)
            await self._erase_working_notes(channel)
            for key, _ in await self._briefs(f"channel = :channel AND {which_rooms}", values):
                await self._set_brief(key, None)
            for owned in BELONGINGS:
                which_rows = owned.of_thread if room.thread else "TRUE"
                await self._delete(owned.table, f"{owned.erasable} AND {which_rows}", values)
            if not room.thread:
                await self._usage.forget_channel(channel)
            await self._scrub.request()
        return count, busy

    async def person(self, home: str | None, person: str) -> tuple[int, list[Room]]:
        """Erase what one person wrote, in one workspace or in all. Return the same as `room`."""
        platform, _, workspace = (home or "").partition(":")
        prefix = Room(platform, workspace, "").key.removesuffix(":") if home else ""
        in_workspace = "substr(channel, 1, length(:prefix)) = :prefix"
        count, busy = 0, []
        async with self._db.transaction("erasure", durable=True):
            await self._key_values.set(person_tombstone(home or "", person), str(now()))
            queries = [f"SELECT channel, name FROM messages WHERE {_THEIRS} AND {in_workspace}"]
            queries += [
                f"SELECT channel, '' FROM {table} WHERE author = :person AND {in_workspace}"
                for table in ("tasks", "quotes", *(owned.table for owned in BELONGINGS))
            ]
            found = await self._db.query(" UNION ".join(queries), person=person, prefix=prefix)
            names = {name for _, name in found if name.strip()}
            for channel in sorted({channel for channel, _ in found}):
                values = {"channel": channel, "person": person}
                theirs = f"kind <> 'reply' AND task IN ({_TASKS} AND author = :person)"
                async with self._db.transaction(channel):
                    count += await self._erase_messages(_THEIRS, values)
                    busy += await self._erase_discussions("author = :person", theirs, values)
                    summaries = f"task IN ({_TASKS} AND {_OPEN_SUMMARY})"
                    busy += await self._erase_discussions(_OPEN_SUMMARY, summaries, values)
                    await self._erase_verdicts_that_quote(values)
                    await self._erase_working_notes(channel)
                    for owned in BELONGINGS:
                        which_rows = f"{owned.erasable} AND {owned.of_person}"
                        await self._delete(owned.table, which_rows, values)
            await self._erase_traces(person, names, in_workspace, prefix)
            await self._scrub.request()
        return count, busy

    async def covers(self, message: Message) -> bool:
        """Return whether the message was written before its room or its author was erased."""
        return await was_erased(self._db, message)

    async def _erase_messages(self, which: str, values: dict[str, str]) -> int:
        rows = await self._db.query(
            f"""UPDATE messages SET kind = 'gone', author = '', name = '', text = '', files = '',
                                    file_text = '', links = ''
                WHERE channel = :channel AND kind <> 'gone' AND {which} RETURNING 1""",
            **values,
        )
        await Quotes(self._db).remove_lost(values["channel"], values.get("person", ""))
        await delete_files_of_lost_messages(self._db, values["channel"])
        return len(rows)

    async def _erase_verdicts_that_quote(self, values: dict[str, str]) -> None:
        """A verdict repeats, without a name, each fact that a voter added."""
        closing_tasks = f"""task IN ({_TASKS} AND EXISTS (
            SELECT 1 FROM votes WHERE votes.channel = :channel AND votes.author = :person
            AND note <> '' AND tasks.options LIKE '%"closes": "' || decision || '"%'))"""
        await self._erase_messages(f"kind = 'agent' AND {closing_tasks}", values)
        await self._empty_turns(closing_tasks, values)

    async def _delete(self, table: str, which: str, values: dict[str, str]) -> None:
        await self._db.query(f"DELETE FROM {table} WHERE channel = :channel AND {which}", **values)

    async def _erase_discussions(
        self, tasks: str, turns: str, values: dict[str, str]
    ) -> list[Room]:
        """Stop the tasks and empty the turns that these conditions select.

        Return the rooms in which any of them was unfinished.
        """
        query = self._db.query
        chosen = f"{_TURNS} AND {turns}"
        busy = await query(
            f"""SELECT room FROM tasks WHERE channel = :channel AND state <> 'done' AND {tasks}
                UNION SELECT room FROM turns WHERE delivery = 'pending' AND {chosen}""",
            **values,
        )
        for (task_id,) in await query(f"{_TASKS} AND state <> 'done' AND {tasks}", **values):
            if task := await self._tasks.get(task_id):
                await self._tasks.stop(task)
        await self._empty_turns(chosen, values)
        await query(
            f"""UPDATE tasks SET author = '', options = '{{}}'
                WHERE channel = :channel AND {tasks}""",
            **values,
        )
        return [Room.parse(key) for (key,) in busy]

    async def _empty_turns(self, which: str, values: dict[str, str]) -> None:
        """Empty the turns. An unposted one becomes stopped, so the sender only ends its preview."""
        await self._db.query(
            f"DELETE FROM files WHERE turn IN (SELECT id FROM turns WHERE {which})", **values
        )
        await self._db.query(
            f"""UPDATE parts SET body = ''
                WHERE body <> '' AND turn IN (SELECT id FROM turns WHERE {which})""",
            **values,
        )
        await self._db.query(
            f"""UPDATE turns SET text = '', buttons = '',
                    state = CASE WHEN delivery = 'pending' THEN 'stopped' ELSE state END
                WHERE {which}""",
            **values,
        )

    async def _erase_working_notes(self, channel: str) -> None:
        """Erase the channel's summaries, kept requests, tool calls, consults and instructions.

        Any of them may repeat an erased message. A turn that is still being written keeps what it
        needs to continue.
        """
        ended = f"{_TURNS} AND state <> 'planned'"
        for statement in (
            "UPDATE rooms SET erasures = erasures + 1 WHERE key = :channel",
            "DELETE FROM requests WHERE channel = :channel",
            f"DELETE FROM tool_calls WHERE turn IN (SELECT id FROM turns WHERE {ended})",
            f"""UPDATE tool_calls SET result = '{NOBODY}'
                WHERE name IN ('search_history', 'read_file', 'query_table')
                AND state = 'done' AND turn IN (SELECT id FROM turns WHERE {_TURNS})""",
            f"UPDATE turns SET reason = '', instruction = '' WHERE {ended}",
            f"UPDATE turns SET state = 'passed', text = '' WHERE {ended} AND kind = 'consult'",
            "UPDATE tasks SET ending = 'its details were erased' "
            "WHERE channel = :channel AND state = 'done'",
            "UPDATE rooms SET summary = '', summary_upto = 0, ignored = '' "
            "WHERE channel = :channel",
        ):
            await self._db.query(statement, channel=channel)

    async def _erase_traces(
        self, person: str, names: Collection[str], in_workspace: str, prefix: str
    ) -> None:
        """Erase a person from notices, planned turns, briefs and past spending, in every room."""
        any_name = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        named = re.compile(rf"(?<!\w)(?:{any_name})(?!\w)") if names else _NO_MATCH
        rooms = f"room IN (SELECT key FROM rooms WHERE {in_workspace})"
        for name in names:
            for turn_id, text in await self._db.query(
                f"""SELECT id, text FROM turns
                    WHERE kind = 'notice' AND replace(text, :name, '') <> text AND {rooms}""",
                name=name,
                prefix=prefix,
            ):
                if named.search(text):
                    await self._empty_turns("id = :id", {"id": turn_id})
        for turn_id, *notes in await self._db.query(
            f"""SELECT id, reason, instruction FROM turns
                WHERE delivery = 'pending' AND state = 'planned' AND {rooms}""",
            prefix=prefix,
        ):
            reason, instruction = (named.sub(NOBODY, note) for note in notes)
            await self._db.query(
                "UPDATE turns SET reason = :reason, instruction = :instruction WHERE id = :id",
                id=turn_id,
                reason=reason,
                instruction=instruction,
            )
        for key, settings in await self._briefs(in_workspace, {"prefix": prefix}):
            if settings.get("instructions_by") == person:
                await self._set_brief(key, None)
            elif named.search(settings["instructions"]):
                await self._set_brief(key, named.sub(NOBODY, settings["instructions"]))
        # Today's spending stays, or an erasure would reset the person's daily budget.
        for (platform,) in await self._db.query(
            f"SELECT DISTINCT platform FROM rooms WHERE {in_workspace}", prefix=prefix
        ):
            await self._db.query(
                "DELETE FROM spend WHERE scope = :scope AND day < :today",
                scope=f"person:{platform}:{person}",
                today=now() // DAY,
            )
            await self._usage.forget_person(f"{platform}:{person}")

    async def _briefs(self, which: str, values: dict[str, str]) -> list[tuple[str, dict[str, str]]]:
        """Return the key and the settings of each selected room that has a brief of its own."""
        rows = await self._db.query(
            f"""SELECT key, settings FROM rooms
                WHERE {which} AND settings LIKE '%"instructions"%' ORDER BY key""",
            **values,
        )
        parsed = ((key, json.loads(settings)) for key, settings in rows)
        return [(key, settings) for key, settings in parsed if settings.get("instructions")]

    async def _set_brief(self, key: str, brief: str | None) -> None:
        changes = {"instructions": brief}
        if not brief:
            changes["instructions_by"] = None
        await self._rooms.configure(Room.parse(key), changes)
