"""Groups of agents that are addressed by one name: the [teams.NAME] tables."""

from pydantic import Field

from panelist.core.team.fields import Names, Table


class NamedTeam(Table):
    agents: Names = Field(min_length=1)
    description: str = ""
    speaker: str = ""
    """Its speaker mode. If this is unset, the room's mode applies."""
    instructions: str = ""
    """Text that its agents are given, after the instructions of the whole team."""
