"""Looks up who people are, and which of the user groups in `[access]` they belong to."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass

from panelist.adapters.slack.api import Api, Json, SlackRefused
from panelist.adapters.slack.channels import Channels
from panelist.adapters.slack.lookups import LOOKUP_WAIT, Lookups, call_until_answered
from panelist.core.chat.messages import Person
from panelist.core.support.concurrency import BackgroundTasks
from panelist.core.team import Access

_USER_GROUP_ID = re.compile(r"S[A-Z0-9]+")


@dataclass(frozen=True, slots=True)
class _Profile:
    name: str = ""
    team: str = ""
    enterprise: str = ""
    bot: bool = False
    guest: bool = False
    admin: bool = False
    stranger: bool = False
    deactivated: bool = False


_UNKNOWN = _Profile()


def is_user_group(id: str) -> bool:
    return bool(_USER_GROUP_ID.fullmatch(id))


class Directory:
    group_seconds: float = 60
    """How long a user group's list of members is used before it is refreshed."""

    def __init__(self, api: Api, channels: Channels, background: BackgroundTasks) -> None:
        self._api = api
        self._channels = channels
        self._people = Lookups(background, self._fetch_user, fresh_seconds=600)
        self._members = Lookups(background, self._fetch_members, self.group_seconds)
        self._groups: list[str] = []

    def start_lookups(self, ids: Iterable[str]) -> list[asyncio.Task[None]]:
        """Look up people and channels. Return the lookups of those that are not known at all."""
        missing = []
        for id in ids:
            lookups = self._channels.lookups if id.startswith(("C", "G")) else self._people
            missing += lookups.start([id])
        return missing

    async def look_up(self, ids: Iterable[str], seconds: float | None = LOOKUP_WAIT) -> None:
        """Start the lookups, and wait for them for at most `seconds`."""
        if missing := self.start_lookups(ids):
            await asyncio.wait(missing, timeout=seconds)

    async def load_groups(self, access: Access) -> None:
        """Wait, however long Slack takes, for the members of the groups that `access` names.

        An old list is not used meanwhile, since somebody may have left the group hours ago.
        """
        self._groups = [id for id in access.people_ids if is_user_group(id)]
        await self._members.wait_until_fresh(self._groups)

    def name(self, id: str) -> str:
        """Return the name of a person or of a public channel, or nothing if it is unknown."""
        return (self._people.get(id) or _UNKNOWN).name or self._channels.public_name(id)

    def team(self, id: str) -> str:
        return (self._people.get(id) or _UNKNOWN).team or self._api.me.team

    def is_person(self, id: str) -> bool:
        """Whether the id is a person's, and not a bot's, a schedule's or a trigger's."""
        return id.startswith(("U", "W")) and not (self._people.get(id) or _UNKNOWN).bot

    async def has_left(self, id: str) -> bool:
        """Ask Slack afresh whether the person's account is deactivated or gone."""
        try:
            answer = await self._api.call_with_retries("users.info", user=id)
        except SlackRefused as error:
            return error.code == "user_not_found"
        profile = _read_user(answer.get("user") or {})
        self._people.put(id, profile)
        return profile.deactivated

    def person(self, id: str, event: Json, shared: bool = False) -> Person:
        """Describe a person, from the `event` alone if their lookup has not come back.

        `shared` says that the channel is shared with another organisation. There, somebody whose
        team is unknown counts as an outsider.
        """
        in_event = event.get("user_profile") or {}
        profile = self._people.get(id) or _read_user({**in_event, "profile": in_event})
        me = self._api.me
        team = event.get("user_team") or profile.team or event.get("team")
        if team:
            same_enterprise = bool(me.enterprise) and me.enterprise in (team, profile.enterprise)
            from_elsewhere = team != me.team and not same_enterprise
        else:
            from_elsewhere = shared
        outsider = from_elsewhere or profile.stranger
        groups = [group for group in self._groups if id in (self._members.get(group) or ())]
        return Person(
            id,
            profile.name or event.get("user_name") or id,
            bot=profile.bot or id == "USLACKBOT",
            guest=profile.guest,
            outsider=outsider,
            admin=profile.admin and not outsider,
            groups=frozenset(groups),
        )

    async def _fetch_user(self, id: str) -> _Profile:
        answer = await call_until_answered(self._api, "users.info", user=id)
        return _read_user(answer.get("user") or {})

    async def _fetch_members(self, group: str) -> frozenset[str]:
        answer = await call_until_answered(self._api, "usergroups.users.list", usergroup=group)
        return frozenset(answer.get("users") or ())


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
        deactivated=bool(user.get("deleted")),
    )
