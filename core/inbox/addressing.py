"""Decides, in code, whether a message is a task and for whom."""

from dataclasses import dataclass, field, replace

from panelist.core.chat.messages import Message, Room
from panelist.core.chat.options import TaskOptions
from panelist.core.speakers import mode_of
from panelist.core.store import Store
from panelist.core.store.rooms import RoomState
from panelist.core.support.clock import SECOND
from panelist.core.team import Team
from panelist.core.team.mentions import Mentions, near_miss


@dataclass(frozen=True, slots=True)
class Address:
    agents: tuple[str, ...] = ()
    """Empty for the whole team."""
    options: TaskOptions = field(default_factory=TaskOptions)
    """For the task. `follow` gives it to whoever spoke last when its discussion starts."""
    ignored: str = ""
    """Why it is no task."""
    hint: str = ""
    """To tell the author in private."""


async def address(
    store: Store, message: Message, mentions: Mentions, team: Team, state: RoomState
) -> Address:
    if team.relays and mentions.agents:
        entries = [agent.name for agent in team.agents if agent.entry]
        named = tuple(name for name in mentions.agents if name in entries)
        mentions = replace(mentions, agents=named, app=mentions.app or not named)
    author, agents = message.author, mentions.agents
    if author.bot and author.id not in team.access.allow_bots:
        return Address(ignored="it came from a bot that is not in access.allow_bots")
    if author.bot and not (agents or mentions.app):
        return Address(ignored="a bot must mention an agent")
    if not (agents or mentions.app) and message.reply_to:
        turn = await store.turns.behind(message.room, message.reply_to)
        agents = (turn.agent,) if turn and team.find(turn.agent) else ()
    follow = not (agents or mentions.app)
    if follow and not (message.direct or await _continues(store, message, mentions, team)):
        return Address(ignored="it mentioned no agent")
    hints = [
        f"There is no agent @{name}. Did you mean @{close}?"
        for name in mentions.unknown[:10]
        if (close := near_miss(name, team))
    ]
    free = state.addressable(team)
    for name in agents:
        if name in state.muted:
            hints.append(f"{name} is muted in this room. `/panel unmute {name}` brings it back.")
        elif name not in free:
            hints.append(f"{name} takes work only from other agents. Ask {', '.join(free)}.")
    chosen, hint = tuple(name for name in agents if name in free), " ".join(hints)
    if agents and not chosen:
        return Address(ignored=hint, hint=hint)
    if given := team.assign(chosen, free, mode_of(state.settings, team), mentions.app):
        return Address(tuple(given.agents), given.options, hint=hint)
    return Address(chosen, {"follow": True} if follow else {}, hint=hint)


async def _continues(store: Store, message: Message, mentions: Mentions, team: Team) -> bool:
    """Whether this is one person's thread with the agents, and they are still talking to them."""
    if not (message.room.thread and team.follow_threads):
        return False
    if message.mentions_people or mentions.unknown:
        return False
    people, last_agent = await store.history.thread_voices(message.room)
    return bool(last_agent) and people <= {message.author.id}


async def overload(store: Store, team: Team, room: Room, author: str, sent_at: int) -> str:
    """Why one more task must be refused, if it must."""
    limits = team.limits
    recent, in_room, in_all = await store.tasks.load(room, author, sent_at - 60 * SECOND, sent_at)
    if recent >= limits.tasks_per_minute:
        return (
            f"You have reached the rate limit of {limits.tasks_per_minute:g} tasks a minute "
            "(limits.tasks_per_minute). Send it again in a minute."
        )
    if in_room >= limits.room_queue:
        return (
            f"This room's queue is full: {in_room} tasks are waiting (limits.room_queue). "
            "Send it again later, or drop them with `/panel stop`."
        )
    if in_all >= limits.total_queue:
        return "The team is too busy just now (limits.total_queue). Send it again later."
    return ""
