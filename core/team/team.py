"""The team: the top level of the team file, and the checks that span its tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from pydantic import Field, field_validator, model_validator

from panelist.core.chat.options import TaskOptions
from panelist.core.support.errors import did_you_mean
from panelist.core.team.access import Access
from panelist.core.team.agents import BUILT_IN_TOOLS, Agent, Defaults, Manager, pick_avatar
from panelist.core.team.fields import AnyCase, Function, Names, OneOrMany, Table, load_object
from panelist.core.team.limits import Limits
from panelist.core.team.mcp import McpServer
from panelist.core.team.model_settings import NOT_INHERITED
from panelist.core.team.modes import BUILT_IN_MODES, mode_name
from panelist.core.team.named_teams import NamedTeam
from panelist.core.team.names import RESERVED_NAMES, fold, mentionable
from panelist.core.team.schedules import ScheduleTable
from panelist.core.team.triggers import Trigger
from panelist.core.team.web import Web

ListenMode = Literal["mentions", "names", "all", "relevant"]
LISTEN_MODES: tuple[str, ...] = get_args(ListenMode)


@dataclass(frozen=True, slots=True)
class Assignment:
    """Whom a task is for, and how it is to be run."""

    agents: Sequence[str]
    """If this is empty, the task is for the whole team."""
    options: TaskOptions = field(default_factory=TaskOptions)


class Team(Table):
    """The agents and the rules of their discussions."""

    relays: ClassVar[bool] = False
    """Whether a mention of an agent that people may not address is a task for the others."""

    name: str = ""
    description: str = ""
    timezone: str = "UTC"
    """The time zone of the dates in prompts, and of schedules."""
    listen: Annotated[ListenMode, AnyCase] = "mentions"
    """Which messages agents answer, in a room that has not chosen for itself."""
    share_threads: bool = True
    """Whether a channel and its public threads can search each other."""
    speaker: str = "round-robin"
    strategy: Annotated[Literal["sequential", "parallel"], AnyCase] = "sequential"
    weighted: bool = False
    max_turns: int = Field(default=10, ge=1)
    max_loops: int = Field(default=1, ge=1)
    stop_phrase: str = ""
    termination: Function | None = None
    """Takes the discussion's messages and returns true to end it."""
    reply_in: Annotated[Literal["thread", "channel"] | None, AnyCase] = None
    follow_threads: bool = True
    """Answer without a mention in a thread where one person is talking with the agents."""
    stream: bool = True
    autocomplete: bool = True
    """Keep a Discord role or a Slack user group for each agent."""
    collaborate: bool = True
    """Give agents the roster and the protocol."""
    instructions: str = ""
    shared_files: Annotated[tuple[Path, ...], OneOrMany] = ()
    transcription_model: str = ""
    """A model that turns voice clips into text."""
    defaults: Defaults = Defaults()
    agents: tuple[Agent, ...] = Field(min_length=1)
    manager: Manager = Manager()
    speakers: dict[str, Function] = Field(default_factory=dict)
    """Custom speaker functions, by the name that `/panel speaker` takes."""
    managers: dict[str, Function] = Field(default_factory=dict)
    """Custom manager functions, by the name that `/panel speaker` takes."""
    mcp: dict[str, McpServer] = Field(default_factory=dict)
    mcp_files: Names = ()
    """JSON files with an `mcpServers` object, whose servers join `mcp`."""
    teams: dict[str, NamedTeam] = Field(default_factory=dict)
    schedules: tuple[ScheduleTable, ...] = ()
    triggers: tuple[Trigger, ...] = ()
    web: Web = Web()
    access: Access = Access()
    limits: Limits = Limits()

    def find(self, name: str) -> Agent | None:
        """Return the agent with this name or display name, in any letter case."""
        wanted = fold(name.strip().removeprefix("@"))
        for agent in self.agents:
            if wanted == fold(agent.name) or (wanted and wanted == fold(agent.display_name)):
                return agent
        return None

    def find_team(self, name: str) -> str | None:
        """Return the exact name of the named team, given in any letter case."""
        wanted = fold(name.strip().removeprefix("@"))
        return next((exact for exact in self.teams if fold(exact) == wanted), None)

    @property
    def names(self) -> list[str]:
        return [agent.name for agent in self.agents]

    @property
    def modes(self) -> list[str]:
        return list(dict.fromkeys((*BUILT_IN_MODES, *self.own_modes)))

    @property
    def own_modes(self) -> list[str]:
        """The owner's modes. One with a built-in mode's name takes that mode's place."""
        return [*self.speakers, *self.managers]

    def assign(
        self, named: Sequence[str], free: Sequence[str], mode: str, app: bool
    ) -> Assignment | None:
        """A subclass may return an assignment to overrule the usual addressing.

        `named` holds the agents that the task mentions, `free` holds all that the room may
        address, and `app` is whether the task mentions the app itself.
        """
        return None

    def with_agents(self, agents: list[Agent]) -> "Team":
        """Return this team with other agents. Every reference to those who left is dropped."""
        names = {fold(agent.name) for agent in agents}
        teams = {}
        for team_name, named in self.teams.items():
            if members := tuple(name for name in named.agents if fold(name) in names):
                teams[team_name] = named.model_copy(update={"agents": members})
        kept = [agent.calling_only(names) for agent in agents]
        return type(self)(**{**dict(self), "agents": kept, "teams": teams})

    def narrowed_to(self, team_name: str, guests: Sequence[str] = ()) -> "Team":
        """Return the named team as a team of its own, together with these further agents."""
        named = self.teams[team_name]
        by_name = {agent.name: agent for agent in self.agents}
        members = [name for name in dict.fromkeys((*named.agents, *guests)) if name in by_name]
        folded = {fold(name) for name in members}
        changes = {
            "agents": tuple(by_name[name].calling_only(folded) for name in members),
            "speaker": named.speaker or self.speaker,
            "instructions": f"{self.instructions}\n\n{named.instructions}".strip(),
        }
        return self.model_copy(update=changes)

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, name: str) -> str:
        if name == "UTC":
            return name
        try:
            return ZoneInfo(name).key
        except (ZoneInfoNotFoundError, ValueError, OSError):
            zones = {zone.lower(): zone for zone in available_timezones()}
        typed = name.strip().lower().replace(" ", "_")
        if exact := zones.get(typed):
            return exact
        in_city = sorted(zone for key, zone in zones.items() if key.endswith(f"/{typed}"))
        places = (zone for zone in zones.values() if "/" in zone and not zone.startswith("Etc/"))
        hint = f" Did you mean {in_city[0]}?" if in_city else did_you_mean(name, places)
        raise ValueError(f'{name!r} is no time zone.{hint} Give a name such as "Europe/Berlin"')

    @field_validator("schedules", "triggers")
    @classmethod
    def _check_unique(
        cls, tables: tuple[ScheduleTable | Trigger, ...]
    ) -> tuple[ScheduleTable | Trigger, ...]:
        names = [fold(table.name) for table in tables]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"two have the name {name!r}; rename one")
        return tables

    @model_validator(mode="after")
    def _complete(self) -> Self:
        """Check the team and fill in what follows from it. It is frozen, so `vars` is written."""
        self._check_names()
        avatars = {agent.avatar for agent in (*self.agents, self.manager)}
        agents = tuple(self._complete_agent(agent, avatars) for agent in self.agents)
        manager = self._complete_agent(self.manager, avatars)
        if not any(agent.entry for agent in agents):
            raise ValueError("agents: nobody can be addressed; set entry = true on one agent")
        vars(self).update(agents=agents, manager=manager)
        if ":" in self.speaker:
            self._load_speaker_function()
        vars(self)["speaker"] = self._exact_mode(self.speaker, "speaker")
        vars(self)["teams"] = {
            mentionable(name): self._complete_named_team(name, named)
            for name, named in self.teams.items()
        }
        return self

    def _complete_named_team(self, name: str, named: NamedTeam) -> NamedTeam:
        key = f"teams.{name}"
        same_name = [other for other in self.teams if fold(other) == fold(name)]
        if fold(name) in (*RESERVED_NAMES, "default") or self.find(name) or len(same_name) > 1:
            raise ValueError(f"{key}: that name is taken or reserved; choose another")
        agents = dict.fromkeys(self._exact_name(agent, f"{key}.agents") for agent in named.agents)
        speaker = named.speaker and self._exact_mode(named.speaker, f"{key}.speaker")
        return named.model_copy(update={"agents": tuple(agents), "speaker": speaker})

    def _load_speaker_function(self) -> None:
        """Turn `speaker = "module:name"` into a custom mode of that name."""
        name = self.speaker.partition(":")[2].strip()
        try:
            speakers = {**self.speakers, name: load_object(self.speaker)}
        except ValueError as error:
            raise ValueError(f"speaker: {error}") from None
        vars(self).update(speakers=speakers, speaker=name)

    def _exact_mode(self, typed: str, key: str) -> str:
        mode = mode_name(typed, self.modes)
        if mode is None:
            raise ValueError(
                f"{key}: {typed!r} is no speaker mode."
                f"{did_you_mean(typed, self.modes)} Use one of {', '.join(self.modes)}"
            )
        return mode

    def _check_names(self) -> None:
        seen: set[str] = set()
        for agent in self.agents:
            for name in {fold(agent.name), fold(agent.display_name or agent.name)}:
                if name in RESERVED_NAMES:
                    raise ValueError(f"agents: the name {name!r} is reserved; choose another")
                if name in seen:
                    raise ValueError(f"agents: two agents have the name {name!r}; rename one")
                seen.add(name)

    def _complete_agent(self, agent: Agent, avatars: set[str]) -> Agent:
        """Return the agent with the team's defaults, exact names in `can_call` and an avatar.

        The model and its settings are left alone: `PANELIST_MODEL` ranks between the agent's own
        and the team's, so `models.choice` needs to tell them apart.
        """
        inherited = self.defaults.model_fields_set - agent.model_fields_set - NOT_INHERITED
        values = {key: getattr(self.defaults, key) for key in inherited}
        callees = values.get("can_call", agent.can_call)
        if callees is not None:
            values["can_call"] = tuple(
                self._exact_name(name, f"can_call of {agent.name}") for name in callees
            )
        for tool in values.get("tools", agent.tools):
            if isinstance(tool, str) and tool not in (*self.mcp, *BUILT_IN_TOOLS):
                hint = did_you_mean(tool, (*self.mcp, *BUILT_IN_TOOLS))
                raise ValueError(
                    f"tools of {agent.name}: there is no [mcp.{tool}].{hint}"
                    ' Name a built-in tool, an MCP server or a "module:function"'
                )
        if not agent.avatar:
            values["avatar"] = pick_avatar(agent.name, avatars)
            avatars.add(values["avatar"])
        return agent.model_copy(update=values)

    def _exact_name(self, name: str, key: str) -> str:
        agent = self.find(name)
        if agent is None:
            raise ValueError(
                f"{key}: there is no agent {name!r}."
                f"{did_you_mean(name, self.names)} Use one of {', '.join(self.names)}"
            )
        return agent.name
