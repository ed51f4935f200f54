"""Finds or creates each channel's webhook.

Its token is kept only in memory, because Discord gives it out again on request.
"""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass, field

from cachetools import LRUCache

from panelist.adapters.common.errors import OutcomeUnknown
from panelist.adapters.discord.directory import Directory
from panelist.adapters.discord.errors import FAILURES, Rejected
from panelist.adapters.discord.rest import Json, Rest
from panelist.core.adapter import Inbox, RetryLater
from panelist.core.chat.messages import Room
from panelist.core.support.errors import StoreError

_log = logging.getLogger(__name__)
_NAME = "Panelist"
_TOO_MANY = (30007, 30058)
_TRUST_SECONDS = 60
"""A worker process gets no events, so it checks this often whether a webhook was moved."""


@dataclass(frozen=True, slots=True)
class Webhook:
    id: str
    path: str = field(repr=False)


@dataclass(slots=True)
class _ChannelWebhook:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    hook: Webhook | None = None
    trusted_until: float = 0.0
    warned: bool = False


class Webhooks:
    def __init__(self, rest: Rest, directory: Directory, inbox: Inbox) -> None:
        self._rest = rest
        self._directory = directory
        self._inbox = inbox
        self._channels: LRUCache[str, _ChannelWebhook] = LRUCache(20_000)
        self._ours: LRUCache[str, bool] = LRUCache(20_000)

    def cached(self, room: Room) -> Webhook | None:
        entry = self._channels.get(room.channel)
        return entry.hook if entry else None

    def mark_stale(self, channel_id: str) -> None:
        """Look the channel's webhook up again before its next use."""
        if entry := self._channels.get(channel_id):
            entry.trusted_until = 0.0

    def forget(self, room: Room) -> None:
        """Stop using the webhook. Discord bans clients that keep calling a deleted one."""
        if entry := self._channels.get(room.channel):
            entry.hook, entry.trusted_until = None, 0.0

    async def get(self, room: Room) -> Webhook | None:
        """Return the channel's webhook, creating it if needed, or None if it cannot have one."""
        if not room.workspace:
            return None
        entry = self._channels.setdefault(room.channel, _ChannelWebhook())
        async with entry.lock:
            if time.monotonic() < entry.trusted_until:
                return entry.hook
            try:
                entry.hook = await self._find(room) or await self._create(room)
            except Rejected as error:
                # A token still works after Manage Webhooks is gone, but may have been moved.
                entry.hook = None
                self._warn(entry, room, error)
            except (OutcomeUnknown, RetryLater) as error:
                # No message was sent. If a webhook was created after all, the next lookup finds it.
                if entry.hook is None:
                    raise error if isinstance(error, RetryLater) else RetryLater() from None
            entry.trusted_until = time.monotonic() + _TRUST_SECONDS
            return entry.hook

    def known_to_be_ours(self, message: Json) -> bool:
        """Like `is_ours`, but it makes no lookup, and so can miss an unknown webhook of ours."""
        directory, hook_id = self._directory, str(message.get("webhook_id") or "")
        if str(message.get("author", {}).get("id")) == directory.user_id:
            return True
        owners = (hook_id, str(message.get("application_id")))
        return bool(hook_id) and (
            directory.application_id in owners or self._ours.get(hook_id, False)
        )

    async def is_ours(self, room: Room, message: Json) -> bool:
        """Whether the bot or a webhook of ours, even a deleted one, wrote this message."""
        hook_id = str(message.get("webhook_id") or "")
        if hook_id and not message.get("application_id") and hook_id not in self._ours:
            if await self._inbox.recall(_key(hook_id)):
                self._ours[hook_id] = True
            else:
                with suppress(*FAILURES):
                    await self._find(room)
                self._ours.setdefault(hook_id, False)
        return self.known_to_be_ours(message)

    async def _find(self, room: Room) -> Webhook | None:
        """Return our oldest webhook, so that two processes which each created one agree."""
        directory = self._directory
        ours = [
            await self._adopt(hook)
            for hook in await self._rest.get(f"/channels/{room.channel}/webhooks")
            if hook.get("token")
            and (
                str(hook.get("application_id")) == directory.application_id
                or str((hook.get("user") or {}).get("id")) == directory.user_id
            )
        ]
        return min(ours, key=lambda hook: int(hook.id), default=None)

    async def _create(self, room: Room) -> Webhook:
        path = f"/channels/{room.channel}/webhooks"
        return await self._adopt(await self._rest.send("POST", path, {"name": _NAME}))

    async def _adopt(self, hook: Json) -> Webhook:
        id = str(hook["id"])
        if not self._ours.get(id):
            self._ours[id] = True
            with suppress(StoreError):
                await self._inbox.remember(_key(id), "ours")
        return Webhook(id, f"/webhooks/{id}/{hook['token']}")

    def _warn(self, entry: _ChannelWebhook, room: Room, error: Rejected) -> None:
        if not entry.warned:
            entry.warned = True
            fix = "delete a webhook" if error.code in _TOO_MANY else "give the bot Manage Webhooks"
            _log.warning(
                "Discord: channel %s allows no webhook, so agents speak as the bot: %s; %s there",
                room.channel,
                error,
                fix,
            )


def _key(hook_id: str) -> str:
    return f"discord:webhook:{hook_id}"
