"""The team: its agents and the defaults that they share. Field names are the team file's keys."""

import importlib
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self
from zlib import crc32

import regex
from pydantic import BeforeValidator, Field, field_validator, model_validator

from panelist.core.chat.options import TaskOptions
from panelist.core.chat.posts import Persona
from panelist.core.support.errors import did_you_mean
from panelist.core.team.modes import BUILT_IN_MODES, mode_name
from panelist.core.team.policy import Access, AnyCase, Limits, Names, Table

APP_NAME = "panel"
RESERVED_NAMES = (APP_NAME, "everyone", "here", "channel")
_NAME = regex.compile(r"\w+(?:[-. ]\w+)*")
_AVATARS = "🦊🦉🐙🐢🐝🐬🦋🐼🐧🐳🐨🐯🐸🐰🐺🐘🐞🦀🦄🐪🐌🐠🐴🐻"


def fold(name: str) -> str:
    """The form in which names are compared: any letter case, any compatibility form."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())


def load_object(reference: Any) -> Any:
    """What `module:name` refers to. Anything that is not text is returned as it is."""
    if not isinstance(reference, str):
        return reference
    module, _, name = (piece.strip() for piece in reference.partition(":"))
    if not module or not name:
        raise ValueError(f'write it as "module:function", not {reference!r}')
    try:
        return getattr(importlib.import_module(module), name)
    except Exception as error:
        raise ValueError(
            f"cannot load {reference} ({type(error).__name__}: {error}); "
            "put the module beside the team file"
        ) from None


Function = Annotated[Callable[..., Any], BeforeValidator(load_object)]


def _each(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _tool(value: Any) -> Any:
    return load_object(value) if isinstance(value, str) and ":" in value else value


@dataclass(frozen=True, slots=True)
class Assignment:
    """Whom a task is for, and how it is to be run."""

    agents: Sequence[str]
    """Empty for the whole team."""
    options: TaskOptions = field(default_factory=TaskOptions)


class Defaults(Table):
    """What an agent takes from the team unless it has its own."""

    model: str | None = None
    api_base: str | None = Field(default=None, pattern=r"^https?://\S+$")
    api_key_env: str | None = Field(default=None, pattern=r"^[A-Z_][A-Z0-9_]*$")
    """The name of the variable that holds the key, where it is not the provider's usual one."""
    fallback_models: Names = ()
    temperature: float | None = Field(default=None, ge=0, le=2)
    top_p: float | None = Field(default=None, gt=0, le=1)
    max_tokens: int | None = Field(default=None, ge=1)
    max_prompt_tokens: int | None = Field(default=None, ge=200)
    max_messages: int | None = Field(default=None, ge=1)
    """Show the agent only this many of the latest messages."""
    timeout: float = Field(default=120, gt=0)
    """Seconds for one whole model call."""
    retries: int = Field(default=2, ge=0, le=10)
    vision: bool | None = None
    """Whether the model reads images; by default, what litellm knows of it."""
    daily_dollars: float | None = Field(default=None, ge=0)
    tools: Annotated[
        tuple[Annotated[str | Callable[..., Any], BeforeValidator(_tool)], ...],
        BeforeValidator(_each),
    ] = ()
    """Functions, and names of [mcp] servers."""
    approve: Names = ()
    """The tools, by name or by MCP server, that wait for a person's approval."""
    can_call: Names | None = None
    """Whom the agent may hand over to and consult. Unset: hand over to anyone, consult nobody."""


class Agent(Defaults):
    """One persona: a name, a prompt, and a model or a plain function."""

    name: str
    description: str = ""
    prompt: str = ""
    display_name: str = Field(default="", max_length=80)
    avatar: str = ""
    priority: float = Field(default=1, ge=0, allow_inf_nan=False)
    entry: bool = True
    """Whether people may address it. Otherwise only other agents reach it."""
    function: Function | None = None
    """Takes the transcript as one string and returns the reply, in place of a model."""

    @field_validator("name")
    @classmethod
    def _mentionable(cls, name: str) -> str:
        name = name.strip().removeprefix("@")
        if not _NAME.fullmatch(name) or len(name) > 64:
            raise ValueError(
                f"{name!r} cannot be mentioned; use up to 64 letters, digits, _ and inner hyphens"
            )
        return name

    @field_validator("display_name", "description")
    @classmethod
    def _one_line(cls, text: str) -> str:
        return " ".join(text.split())

    @field_validator("avatar")
    @classmethod
    def _emoji_or_url(cls, avatar: str) -> str:
        avatar = avatar.strip()
        if avatar and not regex.fullmatch(r"https?://\S+|:[\w+-]+:|(?=.*\P{ASCII})\X", avatar):
            raise ValueError(f"{avatar!r} is no avatar; give one emoji or an image's https:// URL")
        return avatar

    @property
    def persona(self) -> Persona:
        return Persona(self.name, self.display_name or self.name, self.avatar)

    def may_call(self, name: str) -> bool:
        """Whether an edge leads from this agent to that one."""
        return name != self.name and (self.can_call is None or name in self.can_call)


class Manager(Agent):
    """Picks the speakers in manager mode. Its `function` takes a `GroupChatState`."""

    name: str = "manager"


class McpServer(Table):
    """A program to start, or a streamable HTTP address. `${NAME}` reads the environment."""

    command: str | None = None
    args: Names = ()
    env: dict[str, str] = Field(default_factory=dict)
    url: str | None = Field(default=None, pattern=r"^https?://\S+$")
    headers: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("give either command or url")
        return self


class Team(Table):
    """The agents and the rules of their discussions."""

    relays: ClassVar[bool] = False
    """Whether a mention of an agent that people may not address is a task for the others."""

    name: str = ""
    description: str = ""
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
    shared_files: Annotated[tuple[Path, ...], BeforeValidator(_each)] = ()
    defaults: Defaults = Defaults()
    agents: tuple[Agent, ...] = Field(min_length=1)
    manager: Manager = Manager()
    speakers: dict[str, Function] = Field(default_factory=dict)
    """Custom speaker functions, by the name that `/panel speaker` takes."""
    managers: dict[str, Function] = Field(default_factory=dict)
    """Custom managers, likewise."""
    mcp: dict[str, McpServer] = Field(default_factory=dict)
    access: Access = Access()
    limits: Limits = Limits()

    def find(self, name: str) -> Agent | None:
        """The agent with this name or display name, in any letter case."""
        wanted = fold(name.strip().removeprefix("@"))
        for agent in self.agents:
            if wanted == fold(agent.name) or (wanted and wanted == fold(agent.display_name)):
                return agent
        return None

    @property
    def names(self) -> list[str]:
        return [agent.name for agent in self.agents]

    @property
    def modes(self) -> list[str]:
        return [*BUILT_IN_MODES, *self.speakers, *self.managers]

    def assign(
        self, named: Sequence[str], free: Sequence[str], mode: str, app: bool
    ) -> Assignment | None:
        """For a team built in Python to overrule the usual addressing. Of the `free` agents, those
        that the room may address, the task has `named` some; `app` is whether it names the app."""
        return None

    def with_agents(self, agents: list[Agent]) -> "Team":
        """This team with another roster. Edges to agents who have left are dropped."""
        names = {fold(agent.name) for agent in agents}
        kept = [
            agent.model_copy(update={"can_call": [n for n in agent.can_call if fold(n) in names]})
            if agent.can_call
            else agent
            for agent in agents
        ]
        return type(self)(**{**dict(self), "agents": kept})

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self._check_names()
        taken = {agent.avatar for agent in (*self.agents, self.manager)}
        *agents, manager = (self._completed(a, taken) for a in (*self.agents, self.manager))
        if not any(agent.entry for agent in agents):
            raise ValueError("agents: nobody can be addressed; set entry = true on one agent")
        vars(self).update(agents=tuple(agents), manager=manager)
        if ":" in self.speaker:
            name = self.speaker.partition(":")[2].strip()
            try:
                speakers = {**self.speakers, name: load_object(self.speaker)}
            except ValueError as error:
                raise ValueError(f"speaker: {error}") from None
            vars(self).update(speakers=speakers, speaker=name)
        mode = mode_name(self.speaker, self.modes)
        if mode is None:
            raise ValueError(
                f"speaker: {self.speaker!r} is no speaker mode."
                f"{did_you_mean(self.speaker, self.modes)} Use one of {', '.join(self.modes)}"
            )
        vars(self)["speaker"] = mode
        return self

    def _check_names(self) -> None:
        seen: set[str] = set()
        for agent in self.agents:
            for name in {fold(agent.name), fold(agent.display_name or agent.name)}:
                if name in RESERVED_NAMES:
                    raise ValueError(f"agents: the name {name!r} is reserved; choose another")
                if name in seen:
                    raise ValueError(f"agents: two agents have the name {name!r}; rename one")
                seen.add(name)

    def _completed(self, agent: Agent, avatars: set[str]) -> Agent:
        """The agent with the team's defaults, exact names on its edges and an avatar.

        The model and its address are left alone: `PANELIST_MODEL` ranks between the agent's own
        and the team's, so `models.choice` needs to tell them apart.
        """
        inherited = self.defaults.model_fields_set - agent.model_fields_set - {"model", "api_base"}
        values = {key: getattr(self.defaults, key) for key in inherited}
        edges = values.get("can_call", agent.can_call)
        if edges is not None:
            values["can_call"] = tuple(self._callee(agent, name) for name in edges)
        for tool in values.get("tools", agent.tools):
            if isinstance(tool, str) and tool not in self.mcp:
                hint = did_you_mean(tool, self.mcp)
                raise ValueError(
                    f"tools of {agent.name}: there is no [mcp.{tool}].{hint}"
                    ' Name an MCP server or a "module:function"'
                )
        if not agent.avatar:
            start = crc32(agent.name.encode()) % len(_AVATARS)
            ring = _AVATARS[start:] + _AVATARS[:start]
            values["avatar"] = next((face for face in ring if face not in avatars), ring[0])
            avatars.add(values["avatar"])
        return agent.model_copy(update=values)

    def _callee(self, agent: Agent, name: str) -> str:
        callee = self.find(name)
        if callee is None:
            raise ValueError(
                f"can_call of {agent.name}: there is no agent {name!r}."
                f"{did_you_mean(name, self.names)} Use one of {', '.join(self.names)}"
            )
        return callee.name
