"""What a person is told when a mention reaches nobody."""

from collections.abc import Container, Sequence

import regex

from panelist.core.store.rooms import RoomState
from panelist.core.team import APP_NAME, Team
from panelist.core.team.mentions import Mentions, near_miss, own_words

_MOST_HINTS = 10
_LONGEST_OPENING = 200
_OPENING_NAME = regex.compile(rf"\s*(?:@{APP_NAME}[\s:,]+)?@(\w+(?:[-.]\w+)*)")
_PLATFORM_MENTIONS = ("here", "channel", "everyone")


def name_hints(mentions: Mentions, team: Team, removed: Container[str]) -> dict[str, str]:
    """Return a hint for each unknown name that looks meant for an agent."""
    hints = {}
    for name in mentions.unknown[:_MOST_HINTS]:
        close = near_miss(name, team)
        if name in removed:
            hints[name] = f"@{name} is no longer on the team. {_roster(team)}"
        elif close and not (close == APP_NAME and mentions.anyone):
            hints[name] = f"There is no agent @{name}. Did you mean @{close}?"
    return hints


def wrong_name(
    text: str, mentions: Mentions, team: Team, removed: Container[str], *, for_us: bool
) -> str:
    """Return a hint if the text is meant for an agent that does not exist, and for no other.

    `for_us` says that it was certainly written to the agents, as a direct message is.
    """
    if mentions.agents or mentions.teams or not mentions.unknown:
        return ""
    hints = name_hints(mentions, team, removed)
    opening = _OPENING_NAME.match(own_words(text[:_LONGEST_OPENING]))
    first = opening[1] if opening else ""
    if mentions.app:
        # Further on in a task for the whole team, an unknown name is probably a person's.
        return hints.get(first, "")
    if hints:
        return " ".join(hints.values())
    if for_us and first in mentions.unknown and first not in _PLATFORM_MENTIONS:
        return f"There is no agent @{first}. {_roster(team)} `@{APP_NAME}` asks them all."
    return ""


def absence_hints(named: Sequence[str], here: Team, state: RoomState) -> list[str]:
    """Explain each named agent that cannot be addressed. `here` is the room's team."""
    addressable = state.addressable(here)
    instead = f" Ask {', '.join(addressable)}." if addressable else ""
    hints = []
    for name in named:
        if name not in here.names:
            hints.append(f"{name} is not on this room's team, {state.settings['team']}.{instead}")
        elif state.is_muted(name):
            hints.append(f"{name} is muted in this room. `/panel unmute {name}` brings it back.")
        elif name not in addressable:
            hints.append(f"{name} takes work only from other agents.{instead}")
    return hints


def _roster(team: Team) -> str:
    names = (f"@{agent.name}" for agent in team.agents if agent.entry)
    return f"The agents are {', '.join(names)}."
