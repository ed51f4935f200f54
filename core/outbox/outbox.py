"""Finds what a room has to post, and keeps one sender busy for each place where it is shown.

A channel's discussions may be answered in many threads. Within one place the turns are posted in
order. Places do not wait for each other, and no discussion waits for a post.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from panelist.core.chat.messages import Room
from panelist.core.outbox.sender import Sender
from panelist.core.runtime.lease import RoomLease
from panelist.core.runtime.outbox_feed import OutboxFeed
from panelist.core.store.tasks import Task
from panelist.core.store.turns import Turn

Start = Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]]


class Outbox:
    def __init__(
        self,
        lease: RoomLease,
        feed: OutboxFeed,
        new_sender: Callable[[], Sender],
        start: Start,
        on_look: Callable[[], None],
    ) -> None:
        """`start` runs a sender's work, and `on_look` is called after each look at the store."""
        self._lease = lease
        self._feed = feed
        self._new_sender = new_sender
        self._start = start
        self._on_look = on_look
        self._senders: dict[Room, Sender] = {}
        self._busy: dict[Room, asyncio.Task[None]] = {}
        self._ended: list[Task] = []
        self._posted: list[Task] = []
        self._changed_since_look = asyncio.Event()
        self._changed_since_look.set()

    @property
    def idle(self) -> bool:
        """Whether everything stored so far has been posted and reported."""
        unfinished = self._senders or self._ended or self._posted
        return not unfinished and not self._changed_since_look.is_set()

    def task_ended(self, task: Task) -> None:
        """Have `take_posted` return this task once all its turns are posted."""
        self._ended.append(task)
        self._feed.changed.fire()

    def take_posted(self) -> list[Task]:
        posted, self._posted = self._posted, []
        return posted

    def posts_under_way(self) -> set[asyncio.Task[None]]:
        """Return the work of the senders whose message may be on its way to the platform."""
        return {work for place, work in self._busy.items() if self._senders[place].posting}

    async def run(self) -> None:
        while True:
            changed = self._feed.changed.watch()
            # What happens during the read may be missing from it, so it waits for the next one.
            busy, ended = set(self._busy), list(self._ended)
            pending = [
                turn
                for turn in await self._lease.store.turns.pending(self._lease.room)
                if not (turn.kind == "consult" and turn.state == "planned")
            ]
            self._dispatch(pending, busy)
            unposted = {turn.task for turn in pending}
            for task in ended:
                if task.id not in unposted:
                    self._ended.remove(task)
                    self._posted.append(task)
            self._changed_since_look = changed
            self._on_look()
            await changed.wait()

    def _dispatch(self, pending: Sequence[Turn], busy: set[Room]) -> None:
        by_place: dict[Room, list[Turn]] = defaultdict(list)
        for turn in pending:
            by_place[turn.reply_room].append(turn)
        for place in {*by_place, *self._senders}:
            turns = by_place[place]
            ready, being_written = _ready_and_next(turns)
            if place in busy:
                self._senders[place].keep_previewing(None if ready else being_written)
            elif not turns:
                del self._senders[place]
            else:
                self._assign(place, ready, being_written)

    def _assign(self, place: Room, ready: list[Turn], being_written: Turn | None) -> None:
        if place not in self._senders:
            self._senders[place] = self._new_sender()
        sender = self._senders[place]
        if ready:
            work = self._start(sender.deliver(ready))
        elif being_written and sender.shows_previews:
            work = self._start(sender.preview(being_written))
        else:
            return
        self._busy[place] = work
        work.add_done_callback(lambda _: self._on_sender_done(place))

    def _on_sender_done(self, place: Room) -> None:
        work = self._busy[place]
        if not work.cancelled() and work.exception() is None:  # a failure ends the runner
            del self._busy[place]
            self._feed.changed.fire()


def _ready_and_next(turns: Sequence[Turn]) -> tuple[list[Turn], Turn | None]:
    """Return those of one place's turns that can be posted now, and the one to preview.

    A reply waits for the earlier replies of its own discussion. Another discussion is unfinished
    in the same place only if it was passed while it waited for a person. A notice, such as a
    request for approval, cannot wait for the turn that it is about.
    """
    ready = []
    unwritten: dict[str, Turn] = {}
    for turn in turns:
        if turn.state == "planned":
            unwritten.setdefault(turn.task, turn)
        elif turn.kind != "reply" or turn.task not in unwritten:
            ready.append(turn)
    return ready, next(reversed(unwritten.values()), None)
