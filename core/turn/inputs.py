"""Gathers what one turn's agent is shown, and fits it to a model."""

from dataclasses import replace
from typing import Any

from panelist.core.models.client import Route
from panelist.core.models.library import Traits
from panelist.core.prompts.protocol import restated, short_hand_over, system_prompt
from panelist.core.prompts.transcript import Transcript, defuse, shorten, size_of, tokens
from panelist.core.store.history import Entry
from panelist.core.store.turns import Turn
from panelist.core.team import Agent
from panelist.core.turn.round import Scene
from panelist.core.turn.tool_calls import ToolUse


async def request_for(
    scene: Scene, turn: Turn, agent: Agent, use: ToolUse, route: Route, budget: int
) -> dict[str, Any]:
    """The messages and tools of the turn's next model call, within `budget` tokens."""
    traits, memory = route.traits, scene.memory
    can_search = traits.tools and not use.searches_refused
    system = await _system(scene, turn, agent, traits, can_search, budget)
    steps = use.messages(budget // 2)
    left = max(budget - tokens(system) - size_of(steps), budget // 4)
    # A small model would take longer over a summary than over the answer.
    if not traits.small and not agent.max_messages:
        await memory.fit(agent, left)
    transcript = await transcript_for(scene, turn, agent)
    missing = [f"Some tools are missing: {cause}" for cause in use.missing]
    transcript = replace(transcript, cues=[*missing, *transcript.cues])
    if traits.small:
        transcript = _for_small_model(scene, turn, agent, transcript)
    sees = traits.vision if agent.vision is None else agent.vision
    transcript = await _with_pictures(scene, transcript, sees)
    if memory.summary or transcript.cuts(left):
        use.offer_history()
    request: dict[str, Any] = {}
    if tools := use.declarations(can_search):
        left -= tokens(str(tools))
        request["tools"] = tools
        if use.steps >= scene.team.limits.tool_steps:
            request["tool_choice"] = "none"
        elif not (use.steps or turn.round or turn.caller) and "tool_choice" in scene.task.options:
            request["tool_choice"] = scene.task.options["tool_choice"]
    opening = {"role": "system", "content": defuse(system)}
    return request | {"messages": [opening, *transcript.messages(left), *steps]}


def _hands_over(scene: Scene, turn: Turn) -> bool:
    return scene.task.mode == "dynamic" and not turn.caller


def _others_heard(scene: Scene, agent: Agent) -> set[str]:
    """The other agents that have replied to this task."""
    replies = (entry for entry in scene.memory.entries if entry.task == scene.task.id)
    return {entry.author for entry in replies} - {agent.name}


def _for_small_model(scene: Scene, turn: Turn, agent: Agent, transcript: Transcript) -> Transcript:
    """A small model often calls on someone needlessly, so it is offered nobody who has spoken."""
    if not scene.team.collaborate:
        return replace(transcript, small=True)
    heard = _others_heard(scene, agent)
    callees = [m for m in scene.present if agent.may_call(m.name) and m.name not in heard]
    return replace(
        transcript,
        small=True,
        persona=restated(agent) if heard else "",
        last_words=short_hand_over(callees) if _hands_over(scene, turn) else "",
    )


async def transcript_for(scene: Scene, turn: Turn, agent: Agent) -> Transcript:
    memory = scene.memory
    entries, cues = memory.entries, []
    if turn.caller:
        entries = entries + await _private_exchange(scene, turn)
        cues.append(f"{turn.caller} asked you this in private. Answer {turn.caller} alone.")
    else:
        if memory.overtaken and (asked := memory.task_entry):
            cues.append(f"The message to answer now is: {shorten(asked.text, 100)}")
        if turn.instruction:
            cues.append(turn.instruction)
    if agent.max_messages:
        older = entries[: -agent.max_messages]
        entries = [entry for entry in older if entry.id == scene.task.message] + entries[
            len(older) :
        ]
    summary = "" if agent.max_messages else memory.summary
    return Transcript(scene.team, entries, agent.name, summary, scene.task.message, cues)


async def _system(
    scene: Scene, turn: Turn, agent: Agent, traits: Traits, can_search: bool, budget: int
) -> str:
    memory, files = scene.memory, scene.claim.services.files
    briefs = [*scene.briefs, scene.task.options.get("instructions", "")]
    unread = files.names if traits.small else files.large and not can_search
    if unread and memory.task_entry:
        found = await files.search(scene.claim.store, memory.task_entry.text, 2)
        if found:
            briefs.append(f"{shorten(found, budget // 2)}\nName the file if you use it.")
    return system_prompt(
        agent,
        scene.team,
        small=traits.small,
        teammates=[mate for mate in scene.present if mate.name != agent.name],
        follows=traits.small and bool(_others_heard(scene, agent)),
        hands_over=_hands_over(scene, turn),
        briefs=briefs,
        files=files,
    )


async def _private_exchange(scene: Scene, turn: Turn) -> list[Entry]:
    """What the caller asked this agent before, with the answers, and what it asks now."""
    floor = scene.memory.state.floor
    said = []
    for consult in await scene.claim.store.turns.consults(
        scene.task, turn.caller, turn.agent, floor
    ):
        if consult.state == "written":
            said += [(turn.caller, consult.instruction), (turn.agent, consult.text)]
    said.append((turn.caller, turn.instruction))
    return [Entry(turn.id, turn.position, "agent", name, name, text) for name, text in said]


async def _with_pictures(scene: Scene, transcript: Transcript, sees: bool) -> Transcript:
    """Only the pictures that came with the task are sent. Older ones stay as a note."""
    fresh = [entry for entry in scene.memory.fresh() if entry.files and entry.file_text]
    if not fresh:
        return transcript
    if not sees:
        return replace(transcript, cues=[*transcript.cues, "You cannot see the picture."])
    images = {entry.id: await scene.files.pictures(entry) for entry in fresh}
    return replace(transcript, images=images)
