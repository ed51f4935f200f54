"""Who may use the team, and where: the [access] table."""

from typing import Annotated, Literal

from panelist.core.chat.messages import Person, Room
from panelist.core.team.fields import AnyCase, Names, Table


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
    """If this is empty, the admins are the platform's own."""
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
        """Return the reason why the team may not work in this room, or None if it may."""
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
        """Return the reason why this person may not use the team, or None if they may."""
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
