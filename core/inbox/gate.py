"""Decides whether a person may use the team in a room, and whether the app can work there."""

import asyncio
import logging

from panelist.core.adapter import Adapter
from panelist.core.chat.messages import Person, Room
from panelist.core.support.errors import describe_error
from panelist.core.team.access import Access, Refusal

log = logging.getLogger(__name__)

# A platform wants a command answered within three seconds.
_ACCESS_CHECK_SECONDS = 1.5


def why_barred(adapter: Adapter, access: Access, room: Room, person: Person) -> Refusal | None:
    if adapter.local:
        return None
    if not access.direct_messages and adapter.is_direct(room):
        return Refusal("direct messages are off, so ask in a channel", "access.direct_messages")
    return access.bars_room(room, adapter.parents_of(room)) or access.bars_person(person)


def is_admin(adapter: Adapter, access: Access, person: Person) -> bool:
    """On a local platform, such as the terminal, the person is the owner and so an admin."""
    return adapter.local or access.is_admin(person)


def may_control_room(adapter: Adapter, access: Access, person: Person) -> bool:
    """Whether the person may reset a room, mute agents, and stop other people's tasks."""
    return access.room_controls == "anyone" or is_admin(adapter, access, person)


def explain(refusal: Refusal, access: Access, person: Person) -> str:
    """Word a refusal for this person. Only an admin is told which setting is behind it."""
    cause = refusal if access.is_admin(person) else refusal.reason
    return f"The team cannot answer: {cause}."


async def access_problems(adapter: Adapter, room: Room) -> list[str]:
    """Ask the platform why the app cannot work in the room. Call this outside any transaction."""
    try:
        async with asyncio.timeout(_ACCESS_CHECK_SECONDS):
            return await adapter.access_problems(room)
    except Exception as error:
        log.info("The app's access to a room could not be checked: %s", describe_error(error))
        return []
