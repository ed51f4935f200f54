"""Builds a turn's model request from its inputs."""

from dataclasses import replace
from typing import Any

from panelist.core.models.types import ModelRequest
from panelist.core.prompts.inputs import PromptInputs
from panelist.core.prompts.system import restated, short_hand_over, system_prompt
from panelist.core.prompts.tool_steps import count_steps, step_messages
from panelist.core.prompts.transcript import Transcript, defuse, shorten, size_of, tokens
from panelist.core.store.history import Entry


def build_request(inputs: PromptInputs) -> ModelRequest:
    """Return the messages and tools of the turn's next model call, within its budget."""
    budget = history_budget(inputs)
    if inputs.tools:
        budget -= tokens(str([tool.declaration for tool in inputs.tools]))
    messages = [
        {"role": "system", "content": defuse(system_prompt(inputs))},
        *transcript_of(inputs).messages(budget),
        *step_messages(inputs.calls, inputs.budget // 2),
    ]
    return ModelRequest(messages, tools=inputs.tools, tool_choice=_tool_choice(inputs))


def history_budget(inputs: PromptInputs) -> int:
    """Return the tokens that the system prompt and the tool results leave for the history."""
    steps = step_messages(inputs.calls, inputs.budget // 2)
    return max(inputs.budget - tokens(system_prompt(inputs)) - size_of(steps), inputs.budget // 4)


def hides_history(inputs: PromptInputs) -> bool:
    """Whether some of the room's messages are summarised or left out."""
    return bool(inputs.summary) or transcript_of(inputs).cuts(history_budget(inputs))


def transcript_of(inputs: PromptInputs) -> Transcript:
    agent = inputs.agent
    transcript = Transcript(
        inputs.team,
        _shown_entries(inputs),
        reader=agent.name,
        summary="" if agent.max_messages else inputs.summary,
        task=inputs.task.message,
        cues=_closing_cues(inputs),
        images=inputs.pictures,
    )
    return _for_small_model(inputs, transcript) if inputs.traits.small else transcript


def _shown_entries(inputs: PromptInputs) -> list[Entry]:
    entries = [*inputs.entries, *_private_exchange(inputs)]
    limit = inputs.agent.max_messages
    if not limit:
        return entries
    older_task = [entry for entry in entries[:-limit] if entry.id == inputs.task.message]
    return older_task + entries[-limit:]


def _private_exchange(inputs: PromptInputs) -> list[Entry]:
    """For a consult: the caller's earlier questions, their answers, and the new question."""
    turn = inputs.turn
    if not turn.caller:
        return []
    said = []
    for consult in inputs.earlier_consults:
        if consult.state == "written":
            said += [(turn.caller, consult.instruction), (turn.agent, consult.text)]
    said.append((turn.caller, turn.instruction))
    return [Entry(turn.id, turn.position, "agent", name, name, text) for name, text in said]


def _closing_cues(inputs: PromptInputs) -> list[str]:
    turn = inputs.turn
    cues = [f"Some tools are missing: {cause}" for cause in inputs.missing_tools]
    if turn.caller:
        cues.append(f"{turn.caller} asked you this in private. Answer {turn.caller} alone.")
    else:
        if inputs.overtaken and inputs.task_entry:
            cues.append(f"The message to answer now is: {shorten(inputs.task_entry.text, 100)}")
        if turn.instruction:
            cues.append(turn.instruction)
    if inputs.unseen_pictures:
        cues.append("You cannot see the picture.")
    return cues


def _for_small_model(inputs: PromptInputs, transcript: Transcript) -> Transcript:
    """A small model often hands over needlessly, so it is offered nobody who has spoken."""
    if not inputs.team.collaborate:
        return replace(transcript, small=True)
    agent, spoken = inputs.agent, inputs.earlier_speakers
    callees = [
        mate for mate in inputs.teammates if agent.may_call(mate.name) and mate.name not in spoken
    ]
    return replace(
        transcript,
        small=True,
        persona=restated(agent) if spoken else "",
        last_words=short_hand_over(callees) if inputs.hands_over else "",
    )


def _tool_choice(inputs: PromptInputs) -> str | dict[str, Any] | None:
    if not inputs.tools:
        return None
    if count_steps(inputs.calls) >= inputs.team.limits.tool_steps:
        return "none"
    opens_discussion = not (inputs.calls or inputs.turn.round or inputs.turn.caller)
    return inputs.task.options.get("tool_choice") if opens_discussion else None
