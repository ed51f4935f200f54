"""Asks a discussion's speaker function who is next, unless a rule of the team ends it first."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from panelist.core.chat.decisions import Decision
from panelist.core.prompts.side_calls import manager_request
from panelist.core.prompts.transcript import Transcript
from panelist.core.speakers import speaker_function, special_speaker, state_key_of
from panelist.core.speakers.view import ChatMessage, Choice, View
from panelist.core.store import Store
from panelist.core.store.decisions import decision_id_of
from panelist.core.store.history import Entry
from panelist.core.store.rooms import RoomState
from panelist.core.store.tasks import Task
from panelist.core.store.turns import Turn
from panelist.core.support.errors import describe_error
from panelist.core.team import Agent, Team, fold
from panelist.core.turn.model_calls import ModelCaller
from panelist.core.turn.questions import ask_agent
from panelist.core.turn.round import Round, turns_left

log = logging.getLogger(__name__)


async def choose(store: Store, task: Task, view: View, state: RoomState) -> Choice:
    speaker_state = state.settings.get(state_key_of(task), {})
    if special := special_speaker(task.options):
        return await special(view, speaker_state)
    if not view.addressed:
        return Choice(reason="the agents addressed are muted or have left the team")
    if _stop_phrase_said(view):
        return Choice(reason="an agent said the stop phrase")
    if await _termination_agrees(store, task, view):
        return Choice(reason="the termination function said so")
    pick = speaker_function(task.mode, view.team)
    choice = await pick(view, speaker_state)
    return replace(choice, agents=[name for name in choice.agents if name in view.reachable])


def view_of(
    store: Store,
    task: Task,
    team: Team,
    state: RoomState,
    turns: Sequence[Turn],
    load_round: Callable[[], Awaitable[Round]],
    caller: Callable[[], ModelCaller],
    *,
    holds_votes: bool,
) -> View:
    """The history and the task's text are loaded only if the speaker function asks for them."""
    replies = [turn for turn in turns if turn.kind == "reply"]
    reachable = _reachable(team, state, replies)
    addressed = task.addressed or state.addressable(team)

    async def history() -> list[Entry]:
        return (await load_round()).history.entries

    async def task_text() -> str:
        asked = await store.history.get(task.room, task.message)
        return asked.text if asked else ""

    async def ask_manager(system: str, closing: str, schema: dict[str, Any]) -> str:
        return await _ask_manager(await load_round(), system, closing, schema)

    async def ask(agent: Agent, question: str, schema: dict[str, Any] | None) -> str:
        return await ask_agent(caller(), agent, question, schema)

    async def decision() -> Decision | None:
        stored = await store.decisions.get(decision_id_of(task))
        return stored.decision if stored else None

    return View(
        team=team,
        task_text=task_text,
        addressed=[name for name in addressed if name in reachable],
        whole_team=not task.addressed,
        reachable=reachable,
        turns=replies,
        remaining=turns_left(task, team, turns),
        options=task.options,
        history=history,
        ask_manager=ask_manager,
        ask_agent=ask,
        decision=decision,
        votes=partial(store.decisions.votes, decision_id_of(task)) if holds_votes else None,
    )


def _reachable(team: Team, state: RoomState, replies: Sequence[Turn]) -> list[str]:
    spoken = {turn.agent for turn in replies}
    speakers = [agent for agent in team.agents if agent.name in spoken]
    return [
        agent.name
        for agent in state.present(team)
        if agent.entry
        or agent.name in spoken
        or any(speaker.may_call(agent.name) for speaker in speakers)
    ]


def _stop_phrase_said(view: View) -> bool:
    phrase = fold(view.team.stop_phrase)
    written = (turn for turn in view.turns if turn.state == "written")
    return bool(phrase) and any(phrase in fold(turn.text) for turn in written)


async def _termination_agrees(store: Store, task: Task, view: View) -> bool:
    if view.team.termination is None:
        return False
    asked = await store.history.get(task.room, task.message)
    messages = [ChatMessage.of(asked)] if asked else []
    for turn in view.turns:
        if turn.state == "written":
            messages.append(ChatMessage("assistant", turn.agent, turn.text))
    try:
        return bool(await view.call(view.team.termination, messages))
    except Exception as error:
        log.warning("The termination function failed, so it is ignored: %s", describe_error(error))
        return False


async def _ask_manager(round_: Round, system: str, closing: str, schema: dict[str, Any]) -> str:
    history, team = round_.history, round_.team
    cues = [closing]
    if history.overtaken and history.task_entry:
        cues.insert(0, f"The task is: {history.task_entry.text}")
    transcript = Transcript(
        team, history.entries, summary=history.summary, task=round_.task.message, cues=cues
    )
    system = "\n\n".join(filter(None, (system, *round_.briefs)))
    build = partial(manager_request, system, transcript, schema)
    return await round_.caller.side_call(team.manager, build)
