"""Decides, in code, whether a message is a task and for whom."""

from collections.abc import Container, Set
from dataclasses import dataclass, field, replace

from panelist.core.chat.messages import Message
from panelist.core.chat.options import TaskOptions
from panelist.core.inbox.hints import absence_hints, name_hints, wrong_name
from panelist.core.inbox.listening import listen_mode, read_names
from panelist.core.runtime.rosters import room_team
from panelist.core.speakers import mode_of
from panelist.core.store import Store
from panelist.core.store.rooms import RoomState
from panelist.core.team import Team, fold
from panelist.core.team.mentions import Mentions, read_mentions

_SPEAKER_LOOKBACK = 50
_NOBODY_HERE = "Every agent is muted in this room. `/panel unmute NAME` brings one back."


@dataclass(frozen=True, slots=True)
class Address:
    agents: tuple[str, ...] = ()
    """If this is empty, the task is for the whole team."""
    options: TaskOptions = field(default_factory=TaskOptions)
    ignored: str = ""
    """If the message is not a task, the reason. `/panel why` shows it."""
    hint: str = ""
    """What to tell the author in private."""

    @classmethod
    def refused(cls, hint: str) -> "Address":
        return cls(ignored=hint, hint=hint)


def words_by_author(message: Message) -> str:
    """Return the part of a message in which mentions and commands count."""
    return message.text if message.typed is None else message.typed


async def address(
    store: Store,
    message: Message,
    mentions: Mentions,
    team: Team,
    state: RoomState,
    removed: Set[str],
) -> Address:
    """`team` is the workspace's, and `removed` holds the agents that were removed in chat."""
    if message.author.bot:
        if message.author.id not in team.access.allow_bots:
            return Address(ignored="it came from a bot that the owner has not allowed")
        if not mentions.anyone:
            return Address(ignored="a bot must mention an agent")
        return _choose(mentions, team, state)
    if mentions.unknown:
        removed = removed | await _recent_speakers(store, state, team)
    words = words_by_author(message)
    if hint := wrong_name(words, mentions, team, removed, for_us=message.direct):
        return Address.refused(hint)
    if mentions.anyone:
        return _choose(mentions, team, state, removed)
    return await _without_mention(store, message, mentions, team, state)


def address_text(text: str, team: Team, state: RoomState) -> Address:
    """Address a text that is certainly a task. With no mention, it is for the whole team."""
    mentions = read_mentions(text, team)
    if hint := wrong_name(text, mentions, team, (), for_us=True):
        return Address.refused(hint)
    return _choose(mentions, team, state)


async def _recent_speakers(store: Store, state: RoomState, team: Team) -> set[str]:
    """An agent that has left the team file is known only from the room's history."""
    recent = await store.history.latest(state, _SPEAKER_LOOKBACK)
    return {fold(entry.author) for entry in recent if entry.by_agent} - {fold(team.manager.name)}


async def _without_mention(
    store: Store, message: Message, mentions: Mentions, team: Team, state: RoomState
) -> Address:
    mode = listen_mode(state, team)
    if mode != "mentions":
        by_name = read_names(words_by_author(message), team)
        if by_name.anyone:
            return _choose(by_name, team, state)
    if message.reply_to:
        turn = await store.turns.behind(message.room, message.reply_to)
        if turn and team.find(turn.agent):
            return _choose(Mentions(agents=(turn.agent,)), team, state)
    for_people = message.mentions_people or bool(mentions.unknown)
    if message.direct or (not for_people and await _is_follow_up(store, message, team)):
        return _choose(Mentions(), team, state, follow=True)
    if mode == "mentions":
        return Address(ignored="it mentioned no agent")
    if mode == "names":
        return Address(ignored="it addressed no agent, by mention or by name")
    if not state.addressable(room_team(team, state)):
        return Address(ignored="every agent is muted in this room")
    if not (message.text.strip() or message.attachments):
        return Address(ignored="it was empty")
    if mode == "all":
        return _choose(Mentions(), team, state)
    if for_people:
        return Address(ignored="it was written to another person")
    return Address(options={"listening": True})


async def _is_follow_up(store: Store, message: Message, team: Team) -> bool:
    """Whether this is one person's thread with the agents, and that person is writing."""
    if not (message.room.thread and team.follow_threads):
        return False
    people, last_agent = await store.history.thread_voices(message.room)
    return bool(last_agent) and people <= {message.author.id}


def _choose(
    mentions: Mentions,
    team: Team,
    state: RoomState,
    removed: Container[str] = (),
    *,
    follow: bool = False,
) -> Address:
    """Keep those of the mentioned agents that can answer in this room."""
    if team.relays and mentions.agents:
        mentions = _entry_agents_only(mentions, team)
    here = room_team(team, state)
    addressable = state.addressable(here)
    members = [agent for name in mentions.teams for agent in team.teams[name].agents]
    named = tuple(dict.fromkeys((*members, *mentions.agents)))
    chosen = tuple(name for name in named if name in addressable)
    hints = list(name_hints(mentions, team, removed).values())
    if named and not chosen:
        return Address.refused(" ".join(hints + absence_hints(named, here, state)))
    if not addressable:
        return Address.refused(_NOBODY_HERE)
    hint = " ".join(hints + absence_hints(mentions.agents, here, state))

    if assignment := here.assign(chosen, addressable, mode_of(state.settings, here), mentions.app):
        return Address(tuple(assignment.agents), assignment.options, hint=hint)
    options = TaskOptions(follow=True) if follow else TaskOptions()
    if mentions.teams:
        options["team"] = mentions.teams[0]
        if mode := team.teams[mentions.teams[0]].speaker:
            options["mode"] = mode
    return Address(chosen, options, hint=hint)


def _entry_agents_only(mentions: Mentions, team: Team) -> Mentions:
    """Drop the agents that people may not address. If none is left, the team is addressed."""
    entries = [agent.name for agent in team.agents if agent.entry]
    named = tuple(name for name in mentions.agents if name in entries)
    return replace(mentions, agents=named, app=mentions.app or not named)
