"""Deletes records that are past the retention period, in small batches. Unfinished work stays."""

from collections.abc import Sequence
from datetime import UTC, datetime

from panelist.core.store.drivers.database import Queries, Row, placeholders
from panelist.core.store.maintenance.belongings import BELONGINGS, delete_files_of_lost_messages
from panelist.core.store.requests import Requests
from panelist.core.store.rooms import Rooms
from panelist.core.store.tables import TURN_TABLES
from panelist.core.support.clock import DAY, SECOND, now

BATCH = 200

_UNFINISHED = """SELECT {column} FROM tasks WHERE state <> 'done'
                 UNION ALL SELECT tasks.{column} FROM turns JOIN tasks ON tasks.id = turns.task
                 WHERE delivery = 'pending'"""
_UNFINISHED_TASKS = _UNFINISHED.format(column="id")


class Retention(Queries):
    async def expire(self, before: int) -> int:
        """Delete what ended before that time. Return the number of messages, tasks and notices."""
        total = 0
        channels = await self._db.query(
            """SELECT channel FROM messages WHERE sent_at < :before
               UNION SELECT channel FROM tasks WHERE state = 'done' AND ended_at < :before
               UNION SELECT channel FROM turns JOIN rooms ON rooms.key = turns.room
               WHERE task = '' AND created_at < :before""",
            before=before,
        )
        for (channel,) in channels:
            for delete in (self._delete_messages, self._delete_tasks, self._delete_notices):
                deleted = BATCH
                while deleted == BATCH:
                    async with self._db.transaction(channel):
                        deleted = await delete(channel, before)
                    total += deleted
        for owned in BELONGINGS:
            await self._db.query(f"DELETE FROM {owned.table} WHERE {owned.expired}", before=before)
        await Requests(self._db).expire(before)
        await self._delete_daily_totals(before)
        return total

    async def _delete_daily_totals(self, before: int) -> None:
        """This month's totals stay, because the monthly budget is their sum."""
        day_of_month = datetime.fromtimestamp(now() // SECOND, UTC).day
        first_kept = min(before // DAY, now() // DAY - day_of_month + 1)
        for table in ("spend", "usage"):
            days = await self._db.query(
                f"SELECT DISTINCT day FROM {table} WHERE day < :day", day=first_kept
            )
            for (day,) in days:
                await self._db.query(f"DELETE FROM {table} WHERE day = :day", day=day)

    async def _delete_messages(self, channel: str, before: int) -> int:
        rows = await self._db.query(
            f"""DELETE FROM messages WHERE channel = :channel AND id IN (
                    SELECT id FROM messages WHERE channel = :channel AND sent_at < :before
                    AND task NOT IN ({_UNFINISHED_TASKS})
                    AND id NOT IN ({_UNFINISHED.format(column="message")}) LIMIT {BATCH})
                RETURNING position""",
            channel=channel,
            before=before,
        )
        if rows:
            await Rooms(self._db).drop_summaries(channel, min(position for (position,) in rows))
            await delete_files_of_lost_messages(self._db, channel)
        return len(rows)

    async def _delete_tasks(self, channel: str, before: int) -> int:
        rows = await self._db.query(
            f"""DELETE FROM tasks WHERE id IN (
                    SELECT id FROM tasks WHERE channel = :channel AND ended_at < :before
                    AND id NOT IN ({_UNFINISHED_TASKS}) LIMIT {BATCH})
                RETURNING id""",
            channel=channel,
            before=before,
        )
        return await self._delete_turns("task", rows)

    async def _delete_notices(self, channel: str, before: int) -> int:
        """Delete the notices that belong to no task."""
        rows = await self._db.query(
            f"""SELECT id FROM turns WHERE task = '' AND delivery <> 'pending'
                AND created_at < :before
                AND room IN (SELECT key FROM rooms WHERE channel = :channel) LIMIT {BATCH}""",
            channel=channel,
            before=before,
        )
        return await self._delete_turns("id", rows)

    async def _delete_turns(self, column: str, rows: Sequence[Row]) -> int:
        """Delete the turns whose `column` is among `rows`, with all that belongs to them."""
        if rows:
            listed, values = placeholders([value for (value,) in rows])
            turns = f"FROM turns WHERE {column} IN ({listed})"
            for table in TURN_TABLES:
                await self._db.query(
                    f"DELETE FROM {table} WHERE turn IN (SELECT id {turns})", **values
                )
            await self._db.query(f"DELETE {turns}", **values)
        return len(rows)
