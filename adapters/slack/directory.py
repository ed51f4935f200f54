"""Who people are and what channels are called, looked up without making an event wait long."""

import asyncio
import logging
from collections.abc import Iterable
from itertools import count
from time import monotonic

from panelist.adapters.common.recent import Recent
from panelist.adapters.slack.api import FAILURES, Api, Json, Unanswered
from panelist.adapters.slack.upkeep import Background
from panelist.core.adapter import RetryLater
from panelist.core.chat.messages import Person
from panelist.core.support.concurrency import backoff

log = logging.getLogger(__name__)

PATIENCE = 1.2
"""Seconds that an event waits for names, out of the three that Slack gives it."""
_FRESH = 600
_RETRY = 15
_USER_KEYS = ("team_id", "is_bot", "is_admin", "is_owner", "is_restricted", "is_ultra_restricted")


class Directory:
    def __init__(self, api: Api, background: Background) -> None:
        self._api, self._background = api, background
        self._known: Recent[str, tuple[float, Json]] = Recent(20_000)
        self._lookups: dict[str, asyncio.Task[None]] = {}

    def request(self, ids: Iterable[str]) -> list[asyncio.Task[None]]:
        """Start looking up people and channels. Returns the lookups that are worth waiting for:
        an entry that is merely old is used as it is while it is refreshed."""
        missing, now = [], monotonic()
        for id in ids:
            entry = self._known.get(id)
            if entry and entry[0] > now:
                continue
            if id not in self._lookups:
                self._lookups[id] = self._background.start(self._look_up(id))
            if not (entry and entry[1]):
                missing.append(self._lookups[id])
        return missing

    async def learn(self, ids: Iterable[str], patience: float | None = PATIENCE) -> None:
        if missing := self.request(ids):
            await asyncio.wait(missing, timeout=patience)

    async def _look_up(self, id: str) -> None:
        try:
            if id.startswith(("C", "G")):
                channel = (await self._api.call("conversations.info", channel=id)).get("channel")
                # A private channel's name is not for the room that links to it.
                public = channel and not channel.get("is_private")
                facts = {"name": channel.get("name") if channel and public else ""}
            else:
                facts = _facts(await self._user(id))
            self._known[id] = (monotonic() + _FRESH, facts)
        except FAILURES as error:
            log.info("Slack: could not look up %s: %s", id, error)
            self._known[id] = (monotonic() + _RETRY, self._get(id))
        finally:
            del self._lookups[id]

    async def _user(self, id: str) -> Json:
        """Ends only when Slack answers or refuses, since access may hang on the answer."""
        failures = count()
        while True:
            try:
                return (await self._api.patiently("users.info", user=id)).get("user") or {}
            except (RetryLater, Unanswered) as error:
                if not (failure := next(failures)):
                    log.warning("Slack: looking up %s will be tried again: %s", id, error)
                await asyncio.sleep(backoff(failure, _RETRY))

    def _get(self, id: str) -> Json:
        return self._known.get(id, (0, {}))[1]

    def name(self, id: str) -> str:
        return self._get(id).get("name") or ""

    def team(self, id: str) -> str:
        return self._get(id).get("team_id") or self._api.me.team

    def person(self, id: str, event: Json, shared: bool = False) -> Person:
        """`event` fills in for a lookup that has not come back. `shared` is whether the channel
        is shared with another organisation, where someone of no known team is an outsider."""
        profile = event.get("user_profile") or {}
        facts = self._get(id) or _facts({**profile, "profile": profile})
        me = self._api.me
        team = event.get("user_team") or facts.get("team_id") or event.get("team")
        colleague = bool(me.enterprise) and me.enterprise in (team, facts.get("enterprise"))
        elsewhere = team != me.team and not colleague if team else shared
        outsider = elsewhere or bool(facts.get("is_stranger"))
        return Person(
            id,
            facts.get("name") or event.get("user_name") or id,
            bot=bool(facts.get("is_bot")) or id == "USLACKBOT",
            guest=bool(facts.get("is_restricted") or facts.get("is_ultra_restricted")),
            outsider=outsider,
            admin=bool(facts.get("is_admin") or facts.get("is_owner")) and not outsider,
        )


def _facts(user: Json) -> Json:
    """The little that we keep of a users.info answer."""
    profile = user.get("profile") or {}
    names = (profile.get("display_name"), profile.get("real_name"), user.get("real_name"))
    facts = {key: user.get(key) for key in (*_USER_KEYS, "is_stranger")}
    facts["name"] = next(filter(None, names), user.get("name"))
    facts["enterprise"] = (user.get("enterprise_user") or {}).get("enterprise_id")
    return {key: value for key, value in facts.items() if value}
