"""The agents and their shared defaults: the [[agents]], [manager] and [defaults] tables."""

from collections.abc import Callable, Container
from pathlib import Path
from typing import Annotated, Any
from zlib import crc32

import regex
from pydantic import BeforeValidator, Field, field_validator, model_validator

from panelist.core.chat.posts import Persona
from panelist.core.team.cards import with_card
from panelist.core.team.fields import Function, Names, OneOrMany, load_object
from panelist.core.team.model_settings import ModelSettings
from panelist.core.team.names import fold, mentionable

BUILT_IN_TOOLS = ("web_fetch", "web_search", "send_file", "chart", "remember")
"""The tools that `tools` may name. An MCP server of the same name takes a tool's place."""

_AVATARS = "🦊🦉🐙🐢🐝🐬🦋🐼🐧🐳🐨🐯🐸🐰🐺🐘🐞🦀🦄🐪🐌🐠🐴🐻"
# An image's address, a :shortcode:, or one character that is not plain ASCII.
_AVATAR = regex.compile(r"https?://\S+|:[\w+-]+:|(?=.*\P{ASCII})\X")


def pick_avatar(name: str, taken: Container[str]) -> str:
    """Choose an emoji that is not taken, if one is left. The choice is the same at each start."""
    start = crc32(name.encode()) % len(_AVATARS)
    candidates = _AVATARS[start:] + _AVATARS[:start]
    return next((emoji for emoji in candidates if emoji not in taken), candidates[0])


def _load_tool(value: Any) -> Any:
    return load_object(value) if isinstance(value, str) and ":" in value else value


_Tool = Annotated[str | Callable[..., Any], BeforeValidator(_load_tool)]


class Defaults(ModelSettings):
    """The settings that an agent takes from the team unless it has its own."""

    model: str | None = None
    api_base: str | None = Field(default=None, pattern=r"^(https?://\S+)?$")
    """An agent sets this to "" in order not to use the address in [defaults]."""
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
    """The time limit of one whole model call, in seconds."""
    retries: int = Field(default=2, ge=0, le=10)
    vision: bool | None = None
    """Whether the model reads images. If this is unset, litellm's data on the model decides."""
    daily_dollars: float | None = Field(default=None, ge=0)
    tools: Annotated[tuple[_Tool, ...], OneOrMany] = ()
    """Functions, and names of built-in tools and of [mcp] servers."""
    share_results: Names = ()
    """The tools, by name or by MCP server, whose results teammates see."""
    approve: Names = ()
    """The tools, by name or by MCP server, that wait for a person's approval."""
    can_call: Names | None = None
    """The agents that this one may hand over to and consult. If this is unset, it may hand over
    to anyone and consult nobody."""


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
    """Replaces the model. It takes the transcript as one string and returns the reply."""
    files: Annotated[tuple[Path, ...], OneOrMany] = ()
    """Files and folders that only this agent reads."""
    card: Path | None = None
    """A character card, in place of a prompt."""
    character: bool = False
    """Whether {{char}} and {{user}} in its prompt are filled in. A card sets this."""
    picture: str = Field(default="", repr=False)
    """A small PNG in Base64, shown in place of the avatar where that can be. A card sets this."""

    @model_validator(mode="before")
    @classmethod
    def _read_card(cls, values: Any) -> Any:
        return with_card(values)

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        return mentionable(name)

    @field_validator("display_name", "description")
    @classmethod
    def _one_line(cls, text: str) -> str:
        return " ".join(text.split())

    @field_validator("avatar")
    @classmethod
    def _check_avatar(cls, avatar: str) -> str:
        avatar = avatar.strip()
        if avatar and not _AVATAR.fullmatch(avatar):
            raise ValueError(f"{avatar!r} is no avatar; give one emoji or an image's https:// URL")
        return avatar

    @property
    def persona(self) -> Persona:
        return Persona(self.name, self.display_name or self.name, self.avatar, picture=self.picture)

    def may_call(self, name: str) -> bool:
        """Whether this agent may hand over to the named one."""
        return name != self.name and (self.can_call is None or name in self.can_call)

    def calling_only(self, names: Container[str]) -> "Agent":
        """Return this agent with only these names, given in folded form, left in `can_call`."""
        if not self.can_call:
            return self
        callees = tuple(name for name in self.can_call if fold(name) in names)
        return self.model_copy(update={"can_call": callees})


class Manager(Agent):
    """Picks the speakers in manager mode. Its `function` takes a `GroupChatState`."""

    name: str = "manager"
