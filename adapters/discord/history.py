"""Reads a room's past messages."""

from collections.abc import AsyncIterator
from contextlib import suppress

from panelist.adapters.discord.directory import api_channel
from panelist.adapters.discord.errors import Rejected
from panelist.adapters.discord.rest import Json, Rest
from panelist.core.chat.messages import Room

_PAGE = 100


def _in_order(page: list[Json]) -> list[Json]:
    return sorted(page, key=lambda message: int(message["id"]))


async def history(rest: Rest, room: Room, after: int) -> AsyncIterator[Json]:
    """Yield every message with a higher id, oldest first."""
    while True:
        page = await rest.get(f"/channels/{api_channel(room)}/messages", after=after, limit=_PAGE)
        page = _in_order([message for message in page if int(message["id"]) > after])
        for message in page:
            yield message
        if len(page) < _PAGE:
            return
        after = int(page[-1]["id"])


async def preceding(rest: Rest, room: Room, before: str, limit: int) -> list[tuple[Room, Json]]:
    """Return the last `limit` messages before `before`, and a thread's first message too."""
    path = f"/channels/{api_channel(room)}/messages"
    found: list[Json] = []
    while (wanted := min(_PAGE, limit - len(found))) > 0:
        end = found[0]["id"] if found else before
        page = await rest.get(path, limit=wanted, **({"before": end} if end else {}))
        found[:0] = _in_order(page)
        if len(page) < wanted:
            break
    placed = [(room, message) for message in found]
    if room.thread not in ("", before, *(message["id"] for message in found)):
        # A thread has the id of its first message. That lies in the channel, or in the thread
        # itself for a forum post, where other posts must not see it. A private thread has none.
        for home in (room.top, room):
            with suppress(Rejected):
                first = await rest.get(f"/channels/{api_channel(home)}/messages/{room.thread}")
                return [(home, first), *placed]
    return placed
