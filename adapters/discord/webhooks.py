"""Each channel's one webhook. Its token stays in memory: Discord hands it out again on request."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass, field

from panelist.adapters.common.recent import Recent
from panelist.adapters.discord.directory import Directory
from panelist.adapters.discord.rest import FAILURES, Json, NoAnswer, Rejected, Rest
from panelist.core.adapter import Inbox, RetryLater
from panelist.core.chat.messages import Room
from panelist.core.support.errors import StoreError

_log = logging.getLogger(__name__)
_NAME = "Panelist"
_TOO_MANY = (30007, 30058)
_TRUST_SECONDS = 60
"""A worker hears of no changes, so it looks again this often, for a moved webhook above all."""


@dataclass(frozen=True, slots=True)
class Webhook:
    id: str
    path: str = field(repr=False)


@dataclass(slots=True)
class _Slot:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    hook: Webhook | None = None
    trusted_until: float = 0.0
    warned: bool = False


class Webhooks:
    def __init__(self, rest: Rest, directory: Directory, inbox: Inbox) -> None:
        self._rest = rest
        self._directory = directory
        self._inbox = inbox
        self._slots: Recent[str, _Slot] = Recent(20_000)
        self._ours: Recent[str, bool] = Recent(20_000)

    def cached(self, room: Room) -> Webhook | None:
        slot = self._slots.get(room.channel)
        return slot.hook if slot else None

    def doubt(self, channel_id: str) -> None:
        """Look again before the next use."""
        if slot := self._slots.get(channel_id):
            slot.trusted_until = 0.0

    def forget(self, room: Room) -> None:
        """Never use the webhook again: repeated calls to a dead one earn a ban."""
        if slot := self._slots.get(room.channel):
            slot.hook, slot.trusted_until = None, 0.0

    async def get(self, room: Room) -> Webhook | None:
        """The channel's webhook, made if need be; None where there can be none."""
        if not room.workspace:
            return None
        slot = self._slots.setdefault(room.channel, _Slot())
        async with slot.lock:
            if time.monotonic() < slot.trusted_until:
                return slot.hook
            try:
                slot.hook = await self._find(room) or await self._create(room)
            except Rejected as error:
                # A token still works after Manage Webhooks is gone, but may have been moved.
                slot.hook = None
                self._warn(slot, room, error)
            except (NoAnswer, RetryLater) as error:
                # No message was attempted. If a webhook was made after all, the next look finds it.
                if slot.hook is None:
                    raise error if isinstance(error, RetryLater) else RetryLater() from None
            slot.trusted_until = time.monotonic() + _TRUST_SECONDS
            return slot.hook

    def plainly_ours(self, message: Json) -> bool:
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
        return self.plainly_ours(message)

    async def _find(self, room: Room) -> Webhook | None:
        """The oldest of ours, so that processes which each made one agree from then on."""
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

    def _warn(self, slot: _Slot, room: Room, error: Rejected) -> None:
        if not slot.warned:
            slot.warned = True
            fix = "delete a webhook" if error.code in _TOO_MANY else "give the bot Manage Webhooks"
            _log.warning(
                "Discord: channel %s allows no webhook, so agents speak as the bot: %s; %s there",
                *(room.channel, error, fix),
            )


def _key(hook_id: str) -> str:
    return f"discord:webhook:{hook_id}"
