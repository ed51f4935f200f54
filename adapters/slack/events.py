"""Hands Slack's events to the core, in each channel's order."""

import asyncio
from functools import partial
from time import monotonic

from cachetools import LRUCache

from panelist.adapters.common.queues import Job, OrderedQueues
from panelist.adapters.common.stop_signs import is_retry_emoji_name, is_stop_emoji_name
from panelist.adapters.slack.api import Json
from panelist.adapters.slack.catch_up import CatchUp
from panelist.adapters.slack.channels import Channels
from panelist.adapters.slack.directory import Directory
from panelist.adapters.slack.incoming import Incoming
from panelist.adapters.slack.lookups import LOOKUP_WAIT
from panelist.core.adapter import Inbox

_CHANNEL_CHANGES = ("name", "topic", "purpose", "convert_to_private", "convert_to_public")
_SHOWN_KEYS = ("text", "blocks", "attachments", "files")


class Events:
    def __init__(
        self,
        inbox: Inbox,
        incoming: Incoming,
        directory: Directory,
        channels: Channels,
        catch_up: CatchUp,
        queues: OrderedQueues,
    ) -> None:
        self._inbox = inbox
        self._incoming = incoming
        self._directory = directory
        self._channels = channels
        self._catch_up = catch_up
        self._queues = queues
        self._stored_from: LRUCache[tuple[str, str], str] = LRUCache(1000)
        """The type of the event from which each recent message was stored."""
        self._file_in: LRUCache[tuple[str, str], str] = LRUCache(1000)
        """The file in each recent message of ours. The core knows that post by the file's id."""

    async def handle(self, body: Json) -> None:
        """Store what an event says. The event may be acknowledged when this returns."""
        event, shared = body["event"], bool(body.get("is_ext_shared_channel"))
        kind, channel, subtype = event.get("type"), event.get("channel"), event.get("subtype")
        if kind == "reaction_added":
            await self._reaction(event, shared)
        elif kind not in ("message", "app_mention") or not isinstance(channel, str):
            return
        elif subtype == "message_deleted":
            gone = {**(event.get("previous_message") or {}), "ts": event["deleted_ts"]}
            await self._deleted(channel, gone)
        elif subtype == "message_changed":
            await self._changed(channel, event, shared)
        elif subtype and subtype.partition("_")[2] in _CHANNEL_CHANGES:
            self._channels.lookups.forget(channel)
        elif event.get("files") and self._incoming.is_ours(event):
            self._file_in[channel, event["ts"]] = event["files"][0]["id"]
        elif self._incoming.is_content(event) and not (kind == "app_mention" and "edited" in event):
            await self._in_order(channel, event, partial(self._receive, channel, event, shared))

    async def _receive(self, channel: str, event: Json, shared: bool) -> None:
        """A mention of the app comes as two events, or only as one before the app is invited."""
        key = (channel, event["ts"])
        if self._stored_from.get(key, event["type"]) == event["type"]:
            await self._catch_up.read_before(channel, event, shared)
            await self._incoming.receive(channel, event, shared)
            self._stored_from[key] = event["type"]

    async def _changed(self, channel: str, event: Json, shared: bool) -> None:
        entry, before = event.get("message") or {}, event.get("previous_message")
        # Slack also reports a message as changed when a reply is added to it.
        looks_different = not before or any(entry.get(k) != before.get(k) for k in _SHOWN_KEYS)
        # A deleted message that has replies stays behind as a tombstone.
        if entry.get("subtype") == "tombstone":
            await self._deleted(channel, entry)
        elif self._incoming.is_content(entry) and looks_different:
            store = partial(self._incoming.changed, channel, entry, shared)
            await self._in_order(channel, entry, store)

    async def _deleted(self, channel: str, entry: Json) -> None:
        room = self._incoming.room(channel, entry)
        await self._queues.run(channel, partial(self._inbox.deleted, room, entry["ts"]))

    async def _reaction(self, event: Json, shared: bool) -> None:
        item, user, name = event.get("item") or {}, event.get("user"), event.get("reaction", "")
        if is_stop_emoji_name(name):
            act = self._inbox.stop_by_reaction
        elif is_retry_emoji_name(name):
            act = self._inbox.retry_by_reaction
        else:
            return
        if user and item.get("channel"):
            room = self._incoming.room(item["channel"])
            message_id = self._file_in.get((room.channel, item["ts"]), item["ts"])
            await act(room, await self._incoming.person(room, user, event, shared), message_id)

    async def _in_order(self, channel: str, entry: Json, store: Job) -> None:
        """Run `store` after the channel's earlier events, once the entry's names are known.

        Events arrive as parallel tasks, so nothing is awaited before this one joins the queue.
        Its lookups start at once, so the waits of several events overlap and do not add up.
        """
        admitted = self._inbox.admits(self._incoming.room(channel, entry))
        ids = self._incoming.ids_to_look_up(entry) if admitted else []
        lookups = self._directory.start_lookups(ids)
        deadline = monotonic() + LOOKUP_WAIT

        async def wait_and_store() -> None:
            seconds_left = deadline - monotonic()
            if lookups and seconds_left > 0:
                await asyncio.wait(lookups, timeout=seconds_left)
            await store()

        await self._queues.run(channel, wait_and_store)
