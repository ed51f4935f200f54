"""Which messages without a mention a room's agents answer."""

import regex

from panelist.core.store.rooms import RoomState
from panelist.core.team import LISTEN_MODES, Team, fold
from panelist.core.team.mentions import Mentions, own_words

DESCRIPTIONS = {
    "mentions": "agents answer when they are @mentioned",
    "names": "agents also answer when they are addressed by name, without the @",
    "all": "agents answer every message",
    "relevant": "one agent may join in unasked when it has something to add",
}

_LONGEST_READ = 4000
_SENTENCE_START = r"(?:^|(?<=[.!?]\ )|(?<=。))[\ *_]{0,8}"
_GREETING = r"(?:hey|hi|hello|yo|dear|thanks|thank you|good (?:morning|afternoon|evening))"
_FILLER = r"(?:ok|okay|so|and|now|well|also|but|please)"
_REQUEST = r"""(?:please|what|what's|why|how|when|where|who|which|tell\ (?:me|us)|help\ (?:me|us)
               |(?:can|could|would|will|do|did|are|have)\ you
               |(?:give|show|write|draft|check|review|explain|describe|summari[sz]e|sum|look\ at
                  |read|find|list|make|take|fix|translate)
                \ (?:me|us|this|that|these|it|the|an?|my|our|up))\b"""
_BEFORE_A_LAST_NAME = r"(?:[,、]|(?:you\ think|about\ you|thoughts)\ )"


def listen_mode(state: RoomState, team: Team) -> str:
    mode = state.settings.get("listen")
    return str(mode) if mode in LISTEN_MODES else team.listen


def read_names(text: str, team: Team) -> Mentions:
    """Find the agents and named teams that a text speaks to, and not those it speaks about.

    "Writer, draft it", "hey writer" and "any thoughts, writer?" count. "The writer left" does not.
    """
    names = {fold(name): name for name in team.teams}
    for agent in team.agents:
        names[fold(agent.name)] = names[fold(agent.persona.display_name)] = agent.name
    choices = "|".join(map(regex.escape, sorted(names, key=len, reverse=True)))
    name = rf"(?P<name>{choices})(?![\w'’]|[-./@]\w)"
    several = rf"{name}(?:(?:,?\ and|,|\ &)\ {name})*"
    addressing = rf"""
        {_SENTENCE_START}(?:{_FILLER},?\ )?(?:
            {_GREETING}[,!]?\ {several}
          | {several}[*_]*(?:\s*(?:[,、:!?]|$)|\ [-–—]\ |\ {_REQUEST}))
      | {_BEFORE_A_LAST_NAME}\ ?{name}\s*(?:[?!]|\.?$)"""
    if len(text) > 2 * _LONGEST_READ:
        text = f"{text[:_LONGEST_READ]} {text[-_LONGEST_READ:]}"
    matches = regex.finditer(addressing, own_words(text), regex.VERBOSE | regex.MULTILINE)
    found = dict.fromkeys(names[word] for match in matches for word in match.captures("name"))
    return Mentions(
        agents=tuple(name for name in found if name not in team.teams),
        teams=tuple(name for name in found if name in team.teams),
    )
