"""How each class of the Python API decides who gets a task.

The rule is part of the team, so it also applies in Slack, Discord, the terminal and the web page.
"""

from collections.abc import Sequence
from typing import ClassVar

from panelist.core.chat.options import TaskOptions
from panelist.core.team import Assignment, Team
from panelist.core.team.mentions import Mentions


class AgencyTeam(Team):
    """One entry agent answers: the first one mentioned, or else the first in the chart."""

    relays: ClassVar[bool] = True
    entries: tuple[str, ...]
    """The entry agents, in the chart's order."""
    waits: bool
    """Whether `SendMessage` waits for the answer."""

    def assign(self, named: Sequence[str], free: Sequence[str], mode: str, app: bool) -> Assignment:
        first = [name for name in (*named, *self.entries, *free) if name in free][:1]
        return Assignment(tuple(first), {"wait": self.waits})


class RoundTeam(Team):
    """A task that mentions nobody goes to every agent, starting from the top of the list."""

    def assign(self, named: Sequence[str], free: Sequence[str], mode: str, app: bool) -> Assignment:
        return Assignment(tuple(named or free))


class InteractiveTeam(Team):
    """A custom speaker function or a manager picks who answers a task with no mention.

    In `decide` mode, such a task goes to the whole team.
    """

    def assign(
        self, named: Sequence[str], free: Sequence[str], mode: str, app: bool
    ) -> Assignment | None:
        if mode == "decide" and not named:
            return Assignment(())
        picks = mode == "manager" or mode in self.speakers
        return Assignment((), {"once": True}) if picks and not (named or app) else None


def named_teams_in(mentions: Mentions, team: Team) -> Assignment | None:
    """Address the members of any named teams that are mentioned, in the first one's mode."""
    if not mentions.teams:
        return None
    members = [agent for name in mentions.teams for agent in team.teams[name].agents]
    options = TaskOptions(team=mentions.teams[0])
    if mode := team.teams[mentions.teams[0]].speaker:
        options["mode"] = mode
    return Assignment(tuple(dict.fromkeys((*members, *mentions.agents))), options)
