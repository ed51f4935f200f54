"""Keeps an empty user group for each agent and named team, so that Slack completes its name."""

import asyncio
import json
import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass

from panelist.adapters.slack.api import FAILURES, Api, Json, SlackRefused
from panelist.core.adapter import Inbox
from panelist.core.chat.messages import Room
from panelist.core.support.concurrency import BackgroundTasks
from panelist.core.team import Team, fold

log = logging.getLogger(__name__)

_ERRORS_FOR_EVERY_GROUP = (
    "paid_teams_only",
    "plan_upgrade_required",
    "permission_denied",
    "missing_scope",
    "unknown_method",
)


@dataclass(frozen=True, slots=True)
class Entry:
    """An agent or a named team that people can address."""

    name: str
    display_name: str
    description: str

    @property
    def handle(self) -> str:
        return re.sub(r"\s+", "-", fold(self.name))


def entries_of(team: Team) -> list[Entry]:
    agents = [
        Entry(agent.name, agent.persona.display_name, agent.description)
        for agent in team.agents
        if agent.entry
    ]
    teams = [
        Entry(name, name, named.description or ", ".join(named.agents))
        for name, named in team.teams.items()
    ]
    return agents + teams


async def list_groups(api: Api) -> list[Json]:
    found = await api.call_with_retries("usergroups.list", include_disabled=True)
    return found.get("usergroups") or []


class Autocomplete:
    def __init__(self, api: Api, inbox: Inbox, background: BackgroundTasks) -> None:
        self._api = api
        self._inbox = inbox
        self._background = background
        self._agents: dict[str, str] = {}
        """Maps the id of each group that we made to its agent's name."""
        self._lock = asyncio.Lock()

    @property
    def _key(self) -> str:
        return f"slack:{self._api.me.team}:groups"

    def agent(self, group: str) -> str:
        return self._agents.get(group, "")

    async def load_if_new(self, ids: Iterable[str]) -> None:
        """Read the stored groups if one of these ids is new: another process may have made it."""
        if any(id.startswith("S") and id not in self._agents for id in ids):
            await self._load()

    async def _load(self) -> None:
        self._agents.update(json.loads(await self._inbox.recall(self._key) or "{}"))

    async def _remember(self, group: str, entry: Entry) -> None:
        if self._agents.get(group) != entry.name:
            await self._load()
            self._agents[group] = entry.name
            await self._inbox.remember(self._key, json.dumps(self._agents))

    def sync(self) -> asyncio.Task[None]:
        """Start bringing the groups into step with the team. That can take minutes."""
        return self._background.start(self._sync())

    async def _sync(self) -> None:
        async with self._lock:
            team = await self._inbox.team_in(Room("slack", self._api.me.team, ""))
            await self._load()
            entries = entries_of(team) if team.autocomplete else []
            try:
                if entries or self._agents:
                    await self._reconcile(entries, await list_groups(self._api))
            except FAILURES as error:
                log.info("Slack will not complete agents' names, though typing works: %s", error)

    async def _reconcile(self, entries: list[Entry], groups: list[Json]) -> None:
        ours = [group for group in groups if self._is_ours(group)]
        taken = {group.get("handle") for group in groups}
        for entry in entries:
            group = next((group for group in ours if self._stands_for(group, entry)), None)
            try:
                if group:
                    ours.remove(group)
                    await self._remember(group["id"], entry)
                    await self._update(group, entry)
                elif entry.handle in taken:
                    log.warning("Slack: @%s is somebody else's user group; rename it", entry.name)
                else:
                    await self._create(entry)
            except SlackRefused as error:
                if error.code in _ERRORS_FOR_EVERY_GROUP:
                    raise
                log.warning("Slack will not complete @%s: %s", entry.name, error)
        # Slack cannot delete a group. Only those that this database knows are disabled.
        for group in ours:
            if group["id"] in self._agents and not group.get("date_delete"):
                await self._api.call_with_retries("usergroups.disable", usergroup=group["id"])

    def _is_ours(self, group: Json) -> bool:
        me = self._api.me.user
        return group["id"] in self._agents or bool(me and group.get("created_by") == me)

    def _stands_for(self, group: Json, entry: Entry) -> bool:
        return self.agent(group["id"]) == entry.name or group.get("handle") == entry.handle

    async def _create(self, entry: Entry) -> None:
        # Repeating this is safe: a second group with the same handle is refused.
        made = await self._api.call_with_retries(
            "usergroups.create", handle=entry.handle, **_details(entry)
        )
        if id := (made.get("usergroup") or {}).get("id"):
            await self._remember(id, entry)

    async def _update(self, group: Json, entry: Entry) -> None:
        if group.get("date_delete"):
            await self._api.call_with_retries("usergroups.enable", usergroup=group["id"])
        details = _details(entry)
        if any((group.get(key) or "") != value for key, value in details.items()):
            await self._api.call_with_retries("usergroups.update", usergroup=group["id"], **details)


def _details(entry: Entry) -> dict[str, str]:
    return {"name": entry.display_name, "description": entry.description[:140]}
