"""What the page's dialogs show: a reply's details, notes, schedules and usage."""

from panelist.adapters.web import views
from panelist.adapters.web.adapter import PLATFORM
from panelist.adapters.web.views import View, milliseconds
from panelist.core.chat.codes import sentence_for
from panelist.core.chat.messages import Room
from panelist.core.runtime.budgets import date_of, today
from panelist.core.store import Store
from panelist.core.store.schedules import PAUSED
from panelist.core.store.turns import UNPRICED
from panelist.core.store.usage import Dimension, UsageRow
from panelist.core.support.clock import SECOND, now
from panelist.core.support.errors import PanelistError

_USAGE_DAYS = 30
_ERASED = "(erased)"
_MICROS_PER_DOLLAR = 1_000_000


async def details(store: Store, room: Room, turn_id: str) -> View:
    """Describe why an agent spoke, which tools it called, and what its turn used."""
    turn = await store.turns.get(turn_id)
    if turn is None or turn.room != room:
        raise PanelistError("That reply is no longer stored.")
    calls = await store.tool_calls.of(turn.id)
    return {
        "agent": turn.agent,
        "reason": sentence_for(turn.reason),
        "instruction": turn.instruction,
        "model": turn.model,
        "tokens": turn.tokens,
        "dollars": None if turn.micros == UNPRICED else turn.micros / _MICROS_PER_DOLLAR,
        "seconds": ((turn.ended_at or now()) - turn.created_at) / SECOND,
        "tools": [
            {"name": call.name, "arguments": call.arguments, "result": call.result}
            for call in calls
        ],
        "requests": [request.body for request in await store.requests.of(turn.id)],
    }


async def notes(store: Store, room: Room) -> list[View]:
    async with store.db.transaction(room.top.key):
        state = await store.rooms.ensure(room)
    return [
        {
            "number": note.number,
            "text": note.text,
            "author": note.name,
            "time": milliseconds(note.created_at),
        }
        for note in await store.notes.seen_from(state)
    ]


async def schedules(store: Store, room: Room) -> list[View]:
    return [
        {
            "name": schedule.name,
            "task": schedule.task,
            "cron": schedule.cron,
            "timezone": schedule.timezone,
            "next": None if schedule.next_at == PAUSED else milliseconds(schedule.next_at),
        }
        for schedule in await store.schedules.in_channel(room)
    ]


async def usage(store: Store) -> View:
    """Sum the whole installation's model calls of the last 30 days, along each dimension."""
    last = today()
    first = last - _USAGE_DAYS + 1

    async def totals(by: Dimension) -> dict[str | int, View]:
        return {row.key[0]: _sums(row) for row in await store.usage.totals([by], first, last)}

    by_day = await totals("day")
    nothing = {"calls": 0, "tokens": 0, "unpriced": 0, "dollars": 0}
    return {
        "days": [
            {"name": date_of(day).isoformat(), **by_day.get(day, nothing)}
            for day in range(first, last + 1)
        ],
        "agents": [{"name": name, **sums} for name, sums in (await totals("agent")).items()],
        "models": [{"name": name, **sums} for name, sums in (await totals("model")).items()],
        "channels": [
            {"name": await _channel_name(store, str(key)), **sums}
            for key, sums in (await totals("channel")).items()
        ],
        "people": [
            {"name": await _person_name(store, str(key)), **sums}
            for key, sums in (await totals("person")).items()
        ],
    }


async def _channel_name(store: Store, key: str) -> str:
    if not key:
        return _ERASED
    room = Room.parse(key)
    if room.platform == PLATFORM and (title := await store.transcripts.title(room)):
        return str(views.room(title)["title"])
    name = (await store.rooms.get(room)).settings.get("channel_name")
    return f"{name or room.channel} ({room.platform})"


async def _person_name(store: Store, key: str) -> str:
    if not key:
        return _ERASED
    platform, _, person = key.partition(":")
    return f"{await store.people.name_of(person) or person} ({platform})"


def _sums(row: UsageRow) -> View:
    return {
        "calls": row.calls,
        "tokens": row.prompt_tokens + row.reply_tokens,
        "unpriced": row.unpriced_tokens,
        "dollars": row.micros / _MICROS_PER_DOLLAR,
    }
