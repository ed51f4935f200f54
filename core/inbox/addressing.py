"""Decides, in code, whether a message is a task and for whom."""

from dataclasses import dataclass, field, replace

from panelist.core.chat.messages import Message
from panelist.core.chat.options import TaskOptions
from panelist.core.speakers import mode_of
from panelist.core.store import Store
from panelist.core.store.rooms import RoomState
from panelist.core.team import Team
from panelist.core.team.mentions import Mentions, near_miss

_MOST_HINTS = 10


@dataclass(frozen=True, slots=True)
class Address:
    agents: tuple[str, ...] = ()
    """If this is empty, the task is for the whole team."""
    options: TaskOptions = field(default_factory=TaskOptions)
    ignored: str = ""
    """If the message is not a task, the reason. `/panel why` shows it."""
    hint: str = ""
    """What to tell the author in private."""


async def address(
    store: Store, message: Message, mentions: Mentions, team: Team, state: RoomState
) -> Address:
    if team.relays and mentions.agents:
        mentions = _entry_agents_only(mentions, team)
    author, named = message.author, mentions.agents
    if author.bot and author.id not in team.access.allow_bots:
        return Address(ignored="it came from a bot that is not in access.allow_bots")
    if author.bot and not (named or mentions.app):
        return Address(ignored="a bot must mention an agent")
    if not (named or mentions.app) and message.reply_to:
        turn = await store.turns.behind(message.room, message.reply_to)
        if turn and team.find(turn.agent):
            named = (turn.agent,)
    is_follow_up = not (named or mentions.app)
    if is_follow_up and not (message.direct or await _continues(store, message, mentions, team)):
        return Address(ignored="it mentioned no agent")

    addressable = state.addressable(team)
    chosen = tuple(name for name in named if name in addressable)
    hint = " ".join([*_spelling_hints(mentions, team), *_absence_hints(named, team, state)])
    if named and not chosen:
        return Address(ignored=hint, hint=hint)
    mode = mode_of(state.settings, team)
    if assignment := team.assign(chosen, addressable, mode, mentions.app):
        return Address(tuple(assignment.agents), assignment.options, hint=hint)
    return Address(chosen, {"follow": True} if is_follow_up else {}, hint=hint)


def _entry_agents_only(mentions: Mentions, team: Team) -> Mentions:
    """Drop the agents that people may not address. If none is left, the team is addressed."""
    entries = [agent.name for agent in team.agents if agent.entry]
    named = tuple(name for name in mentions.agents if name in entries)
    return replace(mentions, agents=named, app=mentions.app or not named)


def _spelling_hints(mentions: Mentions, team: Team) -> list[str]:
    return [
        f"There is no agent @{name}. Did you mean @{close}?"
        for name in mentions.unknown[:_MOST_HINTS]
        if (close := near_miss(name, team))
    ]


def _absence_hints(named: tuple[str, ...], team: Team, state: RoomState) -> list[str]:
    """Explain each named agent that cannot be addressed in this room."""
    addressable = state.addressable(team)
    hints = []
    for name in named:
        if name in state.muted:
            hints.append(f"{name} is muted in this room. `/panel unmute {name}` brings it back.")
        elif name not in addressable:
            hints.append(f"{name} takes work only from other agents. Ask {', '.join(addressable)}.")
    return hints


async def _continues(store: Store, message: Message, mentions: Mentions, team: Team) -> bool:
    """Whether this is one person's thread with the agents, and they are still talking to them."""
    if not (message.room.thread and team.follow_threads):
        return False
    if message.mentions_people or mentions.unknown:
        return False
    people, last_agent = await store.history.thread_voices(message.room)
    return bool(last_agent) and people <= {message.author.id}
