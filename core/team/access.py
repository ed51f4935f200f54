"""Who may use the team, and where: the [access] table."""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

from panelist.core.chat.messages import Person, Room
from panelist.core.team.fields import AnyCase, Names, Table


class Refusal(NamedTuple):
    """Why something is not allowed."""

    reason: str
    """The cause, in words that any member understands."""
    key: str
    """The setting behind it, which only an admin or the owner needs to know."""

    def __str__(self) -> str:
        return f"{self.reason} ({self.key})"


def _listed(person: Person, ids: Sequence[str]) -> bool:
    return person.id in ids or not person.groups.isdisjoint(ids)


class Access(Table):
    """Lists of platform ids. An empty allow list allows all; a deny list always wins.

    A list of people may name Discord roles and Slack user groups, and a list of channels may name
    Discord categories.
    """

    allow_workspaces: Names = ()
    deny_workspaces: Names = ()
    allow_channels: Names = ()
    deny_channels: Names = ()
    allow_people: Names = ()
    deny_people: Names = ()
    allow_bots: Names = ()
    admins: Names = ()
    """If this is empty, the admins are the platform's own."""
    approvers: Names = ()
    """Who may approve a tool call, besides the admins."""
    guests: bool = False
    outsiders: bool = False
    direct_messages: bool = True
    speaker_changes: Annotated[Literal["anyone", "admins"], AnyCase] = "anyone"
    room_controls: Annotated[Literal["anyone", "admins"], AnyCase] = "anyone"
    """Who may reset a room, mute agents, and stop other people's tasks."""
    models: Names = ()
    """The models that chat may give an agent or a room, besides those the team already uses."""
    tools: Names = ()
    """The tools that an agent made in chat may be given."""

    @property
    def people_ids(self) -> frozenset[str]:
        """Every id of a person, a role or a user group that the lists name."""
        return frozenset((*self.allow_people, *self.deny_people, *self.admins, *self.approvers))

    def bars_room(self, room: Room, parents: Sequence[str] = ()) -> Refusal | None:
        """Return why the team may not work in this room, or None if it may.

        `parents` are the ids of what holds the room's channel, such as its category.
        """
        not_in_workspace = "the owner has not turned it on in this workspace"
        if room.workspace in self.deny_workspaces:
            return Refusal(not_in_workspace, "access.deny_workspaces")
        if self.allow_workspaces and room.workspace not in self.allow_workspaces:
            return Refusal(not_in_workspace, "access.allow_workspaces")
        not_in_channel = "the owner has not turned it on in this channel"
        places = {room.channel, room.thread, *parents}
        if places.intersection(self.deny_channels):
            return Refusal(not_in_channel, "access.deny_channels")
        if self.allow_channels and not places.intersection(self.allow_channels):
            return Refusal(not_in_channel, "access.allow_channels")
        return None

    def bars_person(self, person: Person) -> Refusal | None:
        """Return why this person may not use the team, or None if they may."""
        no_access = "the owner has not given you access"
        if _listed(person, self.deny_people):
            return Refusal(no_access, "access.deny_people")
        if person.bot or _listed(person, self.allow_people) or _listed(person, self.admins):
            return None
        if self.allow_people:
            return Refusal(no_access, "access.allow_people")
        if person.outsider and not self.outsiders:
            return Refusal("it is not open to people from other organisations", "access.outsiders")
        if person.guest and not self.guests:
            return Refusal("it is not open to guests", "access.guests")
        return None

    def is_admin(self, person: Person) -> bool:
        return _listed(person, self.admins) if self.admins else person.admin

    def is_approver(self, person: Person) -> bool:
        return _listed(person, self.approvers)
