"""The team of each workspace: the team file, changed by what admins did in chat."""

import json
import logging
from typing import Any, NamedTuple

from pydantic import ValidationError

from panelist.core.chat.messages import Room
from panelist.core.models.choice import targets
from panelist.core.store import Store
from panelist.core.support.errors import ConfigError
from panelist.core.team import Agent, Team, fold

log = logging.getLogger(__name__)

CHAT_FIELDS = ("description", "prompt", "avatar", "model", "display_name", "priority", "tools")
"""The only fields that chat may set. An address, a key or a command is never among them."""


class _BuiltTeam(NamedTuple):
    team: Team
    base: Team
    changes: object
    """The stored changes that turned `base` into `team`."""


class Rosters:
    def __init__(self, store: Store, team: Team) -> None:
        self._store = store
        self.team = team
        self._built: dict[str, _BuiltTeam] = {}

    async def team_in(self, room: Room) -> Team:
        base = self.team
        built = self._built.get(room.home)
        if built and built.base is not base:
            built = None
        # With a shared database, another process may have changed the agents.
        if built and not self._store.db.shared:
            return built.team
        changes = await self._store.agents.of(room.home)
        if built and built.changes == changes:
            return built.team
        team = base
        for name, fields in changes:
            try:
                team = self._apply(team, name, json.loads(fields))
            except ConfigError as error:
                log.warning("The agent %s, made in chat, is left out: %s", name, error)
        self._built[room.home] = _BuiltTeam(team, base, changes)
        return team

    async def save(self, room: Room, name: str, fields: dict[str, Any] | None) -> None:
        """Add or change an agent, or remove it if `fields` is None. May raise `ConfigError`."""
        self._apply(await self.team_in(room), name, fields)
        if fields is not None:
            earlier = json.loads(dict(await self._store.agents.of(room.home)).get(name, "null"))
            fields = {**(earlier or {}), **fields}
        await self._store.agents.save(room.home, name, fields)
        self._store.db.after_commit(lambda: self._forget(room))

    def _forget(self, room: Room) -> None:
        self._built.pop(room.home, None)

    def _apply(self, team: Team, name: str, fields: dict[str, Any] | None) -> Team:
        old = next((agent for agent in team.agents if fold(agent.name) == fold(name)), None)
        agents = [agent for agent in team.agents if agent is not old]
        try:
            if fields is not None:
                self._check_allowed(fields)
                kept = {key: getattr(old, key) for key in old.model_fields_set} if old else {}
                place = team.agents.index(old) if old else len(agents)
                agents.insert(place, Agent(**{**kept, **fields, "name": name}))
            if not agents:
                raise ConfigError("a team needs at least one agent")
            return team.with_agents(agents)
        except ValidationError as error:
            first = error.errors()[0]
            where = "".join(f"{key}: " for key in first["loc"][:1])
            raise ConfigError(where + first["msg"].removeprefix("Value error, ")) from None

    def _check_allowed(self, fields: dict[str, Any]) -> None:
        base = self.team
        if unknown := [key for key in fields if key not in CHAT_FIELDS]:
            raise ConfigError(f"{unknown[0]} cannot be set from chat; use {', '.join(CHAT_FIELDS)}")
        in_use = (targets(agent, base)[0].model for agent in base.agents if not agent.function)
        models = list(dict.fromkeys((*in_use, *base.access.models)))
        if fields.get("model") and fields["model"] not in models:
            raise ConfigError(
                f"the owner has not listed that model in access.models; use {', '.join(models)}"
            )
        if any(tool not in base.access.tools for tool in fields.get("tools", ())):
            listed = ", ".join(base.access.tools) or "none"
            raise ConfigError(f"the owner has not listed that tool in access.tools; use {listed}")
