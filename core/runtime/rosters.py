"""The team of each workspace and room.

A workspace's team is the team file, changed by what admins did in chat. A room or a task may
narrow that to a named team, and a room may give it one model.
"""

import json
import logging
from typing import Any, NamedTuple

from pydantic import ValidationError

from panelist.core.chat.messages import Room
from panelist.core.models.choice import targets
from panelist.core.store import Store
from panelist.core.store.rooms import RoomState
from panelist.core.store.tasks import Task
from panelist.core.support.errors import ConfigError
from panelist.core.team import Agent, Team, fold
from panelist.core.team.model_settings import NOT_INHERITED

log = logging.getLogger(__name__)

CHAT_FIELDS = ("description", "prompt", "avatar", "model", "display_name", "priority", "tools")
"""The only fields that chat may set. An address, a key or a command is never among them."""
_CARD_FIELDS = ("character", "picture")
"""The further fields that importing a character card sets."""


class _BuiltTeam(NamedTuple):
    team: Team
    base: Team
    changes: tuple[tuple[str, str], ...]
    """The stored changes that turned `base` into `team`."""


class Rosters:
    def __init__(self, store: Store, team: Team) -> None:
        self._store = store
        self.team = team
        self._built: dict[str, _BuiltTeam] = {}

    async def team_in(self, room: Room) -> Team:
        """Return the whole team of the room's workspace."""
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

    async def team_at(self, state: RoomState) -> Team:
        """Return the team that answers in a room, on the room's model."""
        return room_team(await self.team_in(state.room), state)

    async def team_for(self, task: Task, state: RoomState | None = None) -> Team:
        """Return the team that discusses a task. `state` is that of its room, if it is at hand."""
        team = await self.team_in(task.room)
        state = state or await self._store.rooms.get(task.room)
        name = task.options.get("team")
        if name not in team.teams:
            return room_team(team, state)
        addressed = team.narrowed_to(name, guests=task.addressed)
        return _on_model(addressed, state.settings.get("model"), team)

    def removed_from(self, room: Room) -> set[str]:
        """Return the folded names of the agents that chat removed. Call `team_in` first."""
        built = self._built.get(room.home)
        return (
            {fold(name) for name, fields in built.changes if fields == "null"} if built else set()
        )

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
                # A card takes no tool, file or model from an agent that had its name before.
                kept = {}
                if old and not fields.get("character"):
                    kept = {key: getattr(old, key) for key in old.model_fields_set}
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
        if unknown := [key for key in fields if key not in (*CHAT_FIELDS, *_CARD_FIELDS)]:
            raise ConfigError(f"{unknown[0]} cannot be set from chat; use {', '.join(CHAT_FIELDS)}")
        models = allowed_models(base)
        if fields.get("model") and fields["model"] not in models:
            raise ConfigError(
                f"the owner has not allowed that model (access.models); use {', '.join(models)}"
            )
        if any(tool not in base.access.tools for tool in fields.get("tools", ())):
            listed = ", ".join(base.access.tools) or "none"
            raise ConfigError(f"the owner has not allowed that tool (access.tools); use {listed}")


def allowed_models(team: Team) -> list[str]:
    """Return the models that chat may choose: those in use, and those in `access.models`."""
    in_use = (targets(agent, team)[0].model for agent in team.agents if not agent.function)
    return list(dict.fromkeys((*in_use, *team.access.models)))


def room_team(team: Team, state: RoomState) -> Team:
    """Apply the room's `team` and `model` to its workspace's team, if they still exist."""
    name = state.settings.get("team")
    narrowed = team.narrowed_to(name) if name in team.teams else team
    return _on_model(narrowed, state.settings.get("model"), team)


def _on_model(team: Team, model: str | None, whole: Team) -> Team:
    """Put every agent and the manager on one model, if the `whole` team allows that model."""
    if not model or model not in allowed_models(whole):
        return team
    # The address, key and price go with a model, so they come from an agent that already uses it.
    users = (a for a in whole.agents if not a.function and targets(a, whole)[0].model == model)
    source = next(users, Agent(name="any", model=model, api_key_env=whole.defaults.api_key_env))
    settings = {key: getattr(source, key) for key in (*NOT_INHERITED, "api_key_env", "vision")}
    agents = tuple(agent.model_copy(update=settings) for agent in team.agents)
    manager = team.manager.model_copy(update=settings)
    return team.model_copy(update={"agents": agents, "manager": manager})
