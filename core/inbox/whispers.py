"""Tells one person something in private."""

from collections.abc import Mapping
from functools import partial

from panelist.core.adapter import Adapter
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Person, Room
from panelist.core.runtime.background import BackgroundCalls
from panelist.core.store import Store

_TRIES = 5


class Whispers:
    def __init__(
        self, store: Store, adapters: Mapping[str, Adapter], background: BackgroundCalls
    ) -> None:
        self._store = store
        self._adapters = adapters
        self._background = background

    def send(self, room: Room, person: Person, reply: CommandReply, about: str) -> None:
        """`about` is the id of a message. In a transaction, nothing is sent until it commits."""
        if person.bot:
            return
        tell = partial(self._adapters[room.platform].whisper, room, person, reply, about)
        self._store.db.after_commit(lambda: self._background.send(person.id, tell, tries=_TRIES))
