"""Builds the request that an agent would get now, for `panelist prompt`. Nothing is stored."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple, NoReturn

from panelist.core.files.shared import SharedFiles
from panelist.core.models import sizes
from panelist.core.models.choice import targets
from panelist.core.models.types import ModelRequest
from panelist.core.prompts.request import build_request
from panelist.core.prompts.system import system_sections
from panelist.core.runtime.lease import RoomLease
from panelist.core.runtime.outbox_feed import OutboxFeed
from panelist.core.speakers import mode_of
from panelist.core.store.history import END, Entry
from panelist.core.store.rooms import RoomState
from panelist.core.store.tasks import Task, new_id
from panelist.core.store.turns import Turn
from panelist.core.support.clock import now
from panelist.core.support.errors import ConfigError, did_you_mean
from panelist.core.team import Agent, Team
from panelist.core.tools.mcp import McpServers
from panelist.core.turn.attachments import Attachments
from panelist.core.turn.consults import ConsultTools
from panelist.core.turn.history import HistoryWindow
from panelist.core.turn.inputs import InputGatherer
from panelist.core.turn.model_calls import ModelCaller
from panelist.core.turn.round import Round
from panelist.core.turn.toolbox import Toolbox

_PLACEHOLDER = "(the next message)"


class Preview(NamedTuple):
    request: ModelRequest
    system_sections: dict[str, str]
    """The parts of its system prompt, by name."""


async def preview_request(
    lease: RoomLease,
    new_caller: Callable[[Task, Team, RoomState], ModelCaller],
    mcp: McpServers,
    files: SharedFiles,
    team: Team,
    agent_name: str,
) -> Preview:
    """Return what the agent would be sent if it alone were asked something in the room."""
    store, room = lease.store, lease.room
    agent = _model_agent(team, agent_name)
    state = await store.rooms.get(room)
    mode = mode_of(state.settings, team)
    task = Task(new_id(), room, room, message="", author="", addressed=(agent.name,), mode=mode)
    turn = Turn(new_id(), task.id, room, room, "reply", agent=agent.name, cutoff=END)
    caller = new_caller(task, team, state)
    history = HistoryWindow(lease, caller, asyncio.Lock(), task, team, state, END)
    await history.load(attachments=None)
    history.entries.append(Entry(task.id, END, "person", "", "You", _PLACEHOLDER, sent_at=now()))
    round_ = Round(task, team, history, Attachments(lease, OutboxFeed(lease), None, task), caller)

    files = files.for_agent(agent.name)
    toolbox = Toolbox(store, files, round_, turn)
    await toolbox.fill(agent, mcp, ConsultTools(lease, _never, round_, turn, agent).tools())
    traits = await caller.models.traits(targets(agent, team)[0])
    budget = sizes.prompt_budget(agent, traits, sizes.thinking_tokens(agent, traits))
    gatherer = InputGatherer(store, files, round_, turn, agent)
    inputs = await gatherer.gather(toolbox, traits, budget, traits.tools, free=True)
    return Preview(build_request(inputs), system_sections(inputs))


def _model_agent(team: Team, name: str) -> Agent:
    agent = team.find(name)
    if agent is None:
        hint = did_you_mean(name, team.names)
        raise ConfigError(f"there is no agent {name!r}.{hint} The agents: {', '.join(team.names)}")
    if agent.function:
        raise ConfigError(f"{agent.name} is a plain function, so it has no prompt")
    return agent


def _never(consult: Turn) -> NoReturn:
    raise AssertionError("a preview runs no tool")
