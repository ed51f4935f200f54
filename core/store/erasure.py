"""Erases for good. A message keeps an empty row, so that catching up cannot bring it back."""

from panelist.core.messages import Room
from panelist.core.store.database import Queries


class Erasure(Queries):
    async def room(self, room: Room) -> tuple[int, list[Room]]:
        """Erase a thread, or a channel with its threads.

        Returns how many messages went, and the rooms whose discussions were stopped and that
        need waking.
        """
        raise NotImplementedError

    async def person(self, home: str | None, person: str) -> tuple[int, list[Room]]:
        """Erase what one person wrote, in one workspace or in all. Returns as `room` does."""
        raise NotImplementedError
