"""Who may use the team, and how much: the team file's [access] and [limits] tables."""

from math import inf
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from panelist.core.chat.messages import Person, Room


class Table(BaseModel):
    """A table of the team file. An unknown key is an error, never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, arbitrary_types_allowed=True)


def _listed(value: Any) -> Any:
    """People write one id without a list, and Discord's ids without quotes."""
    values = value if isinstance(value, list | tuple) else [value]
    return [str(item).strip() if type(item) in (int, str) else item for item in values]


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
AnyCase = BeforeValidator(_lowered)
Cap = Annotated[float, Field(ge=0)]
"""`inf` lifts a cap."""


class Access(Table):
    """Lists of platform ids. An empty allow list allows all; a deny list always wins."""

    allow_workspaces: Names = ()
    deny_workspaces: Names = ()
    allow_channels: Names = ()
    deny_channels: Names = ()
    allow_people: Names = ()
    deny_people: Names = ()
    allow_bots: Names = ()
    admins: Names = ()
    """When empty, the platform's own admins."""
    approvers: Names = ()
    """Who may approve a tool call, besides the admins."""
    guests: bool = False
    outsiders: bool = False
    direct_messages: bool = True
    speaker_changes: Annotated[Literal["anyone", "admins"], AnyCase] = "anyone"
    models: Names = ()
    """The models that an agent made in chat may name, besides those the team already uses."""
    tools: Names = ()
    """The tools that an agent made in chat may be given."""

    def bars_room(self, room: Room) -> str | None:
        """Why we may not work in this room, if we may not."""
        if room.workspace in self.deny_workspaces:
            return "this workspace is in access.deny_workspaces"
        if self.allow_workspaces and room.workspace not in self.allow_workspaces:
            return "this workspace is not in access.allow_workspaces"
        places = {room.channel, room.thread}
        if places.intersection(self.deny_channels):
            return "this channel is in access.deny_channels"
        if self.allow_channels and not places.intersection(self.allow_channels):
            return "this channel is not in access.allow_channels"
        return None

    def bars_person(self, person: Person) -> str | None:
        """Why this person may not use the team, if they may not."""
        if person.id in self.deny_people:
            return "you are in access.deny_people"
        if person.bot or person.id in self.allow_people or person.id in self.admins:
            return None
        if self.allow_people:
            return "you are not in access.allow_people"
        if person.outsider and not self.outsiders:
            return "people from other organisations are off (access.outsiders)"
        if person.guest and not self.guests:
            return "guests are off (access.guests)"
        return None

    def is_admin(self, person: Person) -> bool:
        return person.id in self.admins if self.admins else person.admin


class Limits(Table):
    """Budgets are per UTC day: in dollars for priced models, in tokens for the others."""

    person_dollars: Cap = 5
    room_dollars: Cap = 10
    total_dollars: Cap = 25
    person_tokens: Cap = 5_000_000
    room_tokens: Cap = 10_000_000
    total_tokens: Cap = 25_000_000
    tasks_per_minute: Cap = 30
    """For each person."""
    room_queue: Cap = 50
    total_queue: Cap = 2000
    model_calls: int = Field(default=32, ge=1)
    """At once, in each process. One room gets at most half of them."""
    catch_up_minutes: float = Field(default=60, ge=0, le=1440)
    retention_days: float = Field(default=inf, ge=1)
    tool_seconds: float = Field(default=60, gt=0)
    tool_output: int = Field(default=16_000, ge=100)
    """Characters of one result."""
    tool_steps: int = Field(default=8, ge=1)
    """Rounds of tool calls in one turn."""
    approval_minutes: float = Field(default=30, gt=0)
    consult_depth: int = Field(default=3, ge=0)


NO_BUDGETS = Limits.model_validate(
    {name: inf for name in Limits.model_fields if name.endswith(("_dollars", "_tokens"))}
)
