"""Reading channels and threads: what came before a mention, and what we missed while down."""

import asyncio
import logging
from collections import defaultdict, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from panelist.adapters.slack.api import FAILURES, Api, Json, SlackRefused, micros
from panelist.adapters.slack.directory import Directory
from panelist.adapters.slack.incoming import Incoming
from panelist.adapters.slack.timeline import messages_since, replies_since
from panelist.core.adapter import Inbox
from panelist.core.errors import PanelistError
from panelist.core.messages import Message, Room

log = logging.getLogger(__name__)

_KINDS = {"public_channel": "channels", "private_channel": "groups", "im": "im", "mpim": "mpim"}
_CHANNELS_AT_ONCE = 4
_MOST_OLD_THREADS = 100
"""Each costs a call, of which Slack allows 50 a minute."""


async def joined_channels(api: Api) -> list[Json]:
    kinds = [kind for kind, scope in _KINDS.items() if not api.me.lacks(f"{scope}:read")]
    pages = api.pages(
        "users.conversations", "channels", types=",".join(kinds), exclude_archived=True, limit=999
    )
    return [channel async for page in pages for channel in page]


class History:
    def __init__(self, api: Api, inbox: Inbox, directory: Directory, incoming: Incoming) -> None:
        self._api, self._inbox, self._directory, self._incoming = api, inbox, directory, incoming

    async def earlier(self, room: Room, before: str, limit: int) -> list[Message]:
        """Nothing, if Slack refuses or is slow: a reply with less context beats no reply."""
        found: dict[str, Json] = {}
        try:
            async with asyncio.timeout(8):
                await self._read_earlier(room, before, limit, found)
        except (*FAILURES, TimeoutError) as error:
            log.warning("Slack: could not read what came before in %s: %r", room.channel, error)
        first = [found.pop(room.thread)] if room.thread in found else []
        entries = sorted(found.values(), key=_time)
        entries = first + entries[max(len(entries) + len(first) - limit, 0) :]
        await self._learn(entries, 3)
        return [await self._incoming.message(room.channel, entry) for entry in entries]

    async def _read_earlier(
        self, room: Room, before: str, limit: int, found: dict[str, Json]
    ) -> None:
        args = {"channel": room.channel, "latest": before}
        if room.thread:
            pages = self._api.pages(
                "conversations.replies", "messages", ts=room.thread, limit=999, **args
            )
        else:
            pages = self._api.pages("conversations.history", "messages", limit=limit, **args)
        read = 0
        async for page in pages:
            for entry in filter(self._incoming.is_content, page):
                if _time(entry) < micros(before):
                    found[entry["ts"]] = entry
            read += len(page)
            # A thread comes oldest first, so its latest messages are on its last page.
            if not room.thread and (len(found) >= limit or read >= 3 * limit):
                break

    async def _learn(self, entries: list[Json], patience: float) -> None:
        ids = {id for entry in entries for id in self._incoming.to_look_up(entry)}
        await self._directory.learn(ids, patience)

    @asynccontextmanager
    async def catching_up(self) -> AsyncIterator[None]:
        """Catch up in the background. Live events may flow inside this block, and not before."""
        begun: asyncio.Future[None] = asyncio.Future()
        task = asyncio.create_task(self._catch_up(begun))
        try:
            await asyncio.wait([begun, task], return_when=asyncio.FIRST_COMPLETED)
            if not begun.done():
                task.result()
            yield
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    async def _catch_up(self, begun: asyncio.Future[None]) -> None:
        async with self._inbox.catching_up("slack") as since:
            begun.set_result(None)
            pause = 1
            while True:
                try:
                    return await self._read_all(since)
                except PanelistError as error:
                    log.warning("Slack: catching up failed and will be tried again: %s", error)
                    await asyncio.sleep(pause)
                    pause = min(2 * pause, 60)

    async def _read_all(self, since: int) -> None:
        recent = await self._inbox.recent_rooms("slack")
        rooms = [room for room in recent if room.workspace == self._api.me.team]
        threads = defaultdict(list)
        for room in [room for room in rooms if room.thread][:_MOST_OLD_THREADS]:
            threads[room.channel].append(room.thread)
        shared = dict.fromkeys((room.channel for room in rooms), False)
        try:
            for channel in await joined_channels(self._api):
                shared[channel["id"]] = bool(channel.get("is_ext_shared"))
        except SlackRefused as error:
            log.info("Slack: catching up on recently used channels only: %s", error)
        waiting = deque(id for id in shared if self._inbox.admits(self._incoming.room(id)))

        async def work() -> None:
            while waiting:
                id = waiting.popleft()
                try:
                    await self._read_channel(id, since, threads[id], shared[id])
                except SlackRefused as error:
                    log.info("Slack: cannot catch up on %s: %s", id, error)

        workers = (work() for _ in range(_CHANNELS_AT_ONCE))
        for outcome in await asyncio.gather(*workers, return_exceptions=True):
            if outcome is not None:
                raise outcome

    async def _read_channel(self, id: str, since: int, known: list[str], shared: bool) -> None:
        # History has no thread replies, but each first message tells of its latest one. So the
        # newest page is read whole, even where it reaches back before `since`.
        found = await messages_since(self._api, id, since, whole_page=True)
        threads = {ts for ts in known if ts not in found}
        for ts, entry in found.items():
            latest = entry.get("latest_reply")
            if micros(latest) >= since if latest else entry.get("reply_count") or ts in known:
                threads.add(ts)
        for thread in sorted(threads, reverse=True):
            try:
                found |= await replies_since(self._api, id, thread, since)
            except SlackRefused as error:
                log.debug("Slack: cannot catch up on a thread of %s: %s", id, error)
        entries = sorted(filter(self._incoming.is_content, found.values()), key=_time)
        missed = [entry for entry in entries if _time(entry) >= since]
        edited = [e for e in entries if micros((e.get("edited") or {}).get("ts", "0")) >= since]
        await self._learn(missed + edited, 10)
        for entry in missed:
            await self._incoming.receive(id, entry, shared, live=False)
        for entry in edited:
            await self._incoming.edited(id, entry)


def _time(entry: Json) -> int:
    return micros(entry["ts"])
