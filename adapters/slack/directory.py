"""Looks up and caches who people are and what channels are called."""

import asyncio
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from time import monotonic

from cachetools import LRUCache
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_exponential

from panelist.adapters.common.errors import OutcomeUnknown
from panelist.adapters.slack.api import FAILURES, Api, Json
from panelist.core.adapter import RetryLater
from panelist.core.chat.messages import Person
from panelist.core.support.concurrency import BackgroundTasks

log = logging.getLogger(__name__)

LOOKUP_WAIT = 1.2
"""Seconds that an event waits for names. Slack wants its acknowledgement within three."""
_FRESH_SECONDS = 600
_RETRY_SECONDS = 15


@dataclass(frozen=True, slots=True)
class _Profile:
    """What we keep of a person. A channel has only a name."""

    name: str = ""
    team: str = ""
    enterprise: str = ""
    bot: bool = False
    guest: bool = False
    admin: bool = False
    stranger: bool = False


_UNKNOWN = _Profile()


@dataclass(frozen=True, slots=True)
class _Entry:
    profile: _Profile | None
    """None if every lookup so far has failed."""
    refresh_at: float


class Directory:
    def __init__(self, api: Api, background: BackgroundTasks) -> None:
        self._api = api
        self._background = background
        # Not a TTL cache: an old entry is still used while it is being refreshed.
        self._entries: LRUCache[str, _Entry] = LRUCache(20_000)
        self._lookups: dict[str, asyncio.Task[None]] = {}

    def start_lookups(self, ids: Iterable[str]) -> list[asyncio.Task[None]]:
        """Look up the people and channels whose entries are missing or old, in the background.

        Return the lookups of the missing ones. Only those are worth waiting for.
        """
        missing = []
        for id in ids:
            entry = self._entries.get(id)
            if entry and entry.refresh_at > monotonic():
                continue
            if id not in self._lookups:
                self._lookups[id] = self._background.start(self._refresh(id))
            if self._profile(id) is None:
                missing.append(self._lookups[id])
        return missing

    async def look_up(self, ids: Iterable[str], seconds: float | None = LOOKUP_WAIT) -> None:
        """Start the lookups, and wait for them for at most `seconds`."""
        if missing := self.start_lookups(ids):
            await asyncio.wait(missing, timeout=seconds)

    def name(self, id: str) -> str:
        return (self._profile(id) or _UNKNOWN).name

    def team(self, id: str) -> str:
        return (self._profile(id) or _UNKNOWN).team or self._api.me.team

    def person(self, id: str, event: Json, shared: bool = False) -> Person:
        """Describe a person, from the `event` alone if their lookup has not come back.

        `shared` says that the channel is shared with another organisation. There, somebody whose
        team is unknown counts as an outsider.
        """
        in_event = event.get("user_profile") or {}
        profile = self._profile(id) or _read_user({**in_event, "profile": in_event})
        me = self._api.me
        team = event.get("user_team") or profile.team or event.get("team")
        if team:
            same_enterprise = bool(me.enterprise) and me.enterprise in (team, profile.enterprise)
            from_elsewhere = team != me.team and not same_enterprise
        else:
            from_elsewhere = shared
        outsider = from_elsewhere or profile.stranger
        return Person(
            id,
            profile.name or event.get("user_name") or id,
            bot=profile.bot or id == "USLACKBOT",
            guest=profile.guest,
            outsider=outsider,
            admin=profile.admin and not outsider,
        )

    def _profile(self, id: str) -> _Profile | None:
        entry = self._entries.get(id)
        return entry.profile if entry else None

    async def _refresh(self, id: str) -> None:
        try:
            if id.startswith(("C", "G")):
                profile = await self._fetch_channel(id)
            else:
                profile = await self._fetch_user(id)
            self._entries[id] = _Entry(profile, monotonic() + _FRESH_SECONDS)
        except FAILURES as error:
            log.info("Slack: could not look up %s: %s", id, error)
            self._entries[id] = _Entry(self._profile(id), monotonic() + _RETRY_SECONDS)
        finally:
            del self._lookups[id]

    async def _fetch_channel(self, id: str) -> _Profile:
        channel = (await self._api.call("conversations.info", channel=id)).get("channel") or {}
        # The room that links to a private channel must not learn its name.
        return _UNKNOWN if channel.get("is_private") else _Profile(channel.get("name") or "")

    async def _fetch_user(self, id: str) -> _Profile:
        """Keep trying until Slack answers or refuses, because access may depend on the answer."""

        def warn_once(state: RetryCallState) -> None:
            if state.attempt_number == 1 and state.outcome:
                error = state.outcome.exception()
                log.warning("Slack: looking up %s will be tried again: %s", id, error)

        retrying = AsyncRetrying(
            retry=retry_if_exception_type((RetryLater, OutcomeUnknown)),
            wait=wait_exponential(multiplier=0.5, max=_RETRY_SECONDS),
            before_sleep=warn_once,
        )
        answer: Json = await retrying(self._api.call_with_retries, "users.info", user=id)
        return _read_user(answer.get("user") or {})


def _read_user(user: Json) -> _Profile:
    """Read a user as `users.info` gives it."""
    names = user.get("profile") or {}
    name = names.get("display_name") or names.get("real_name") or user.get("real_name")
    return _Profile(
        name=name or user.get("name") or "",
        team=user.get("team_id") or "",
        enterprise=(user.get("enterprise_user") or {}).get("enterprise_id") or "",
        bot=bool(user.get("is_bot")),
        guest=bool(user.get("is_restricted") or user.get("is_ultra_restricted")),
        admin=bool(user.get("is_admin") or user.get("is_owner")),
        stranger=bool(user.get("is_stranger")),
    )
