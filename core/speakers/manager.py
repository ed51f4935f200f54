"""Manager mode: a model or a function names each speaker, or ends the discussion."""

from collections.abc import Callable
from typing import Any

from panelist.core.chat.codes import Code
from panelist.core.prompts.replies import Cleaner
from panelist.core.speakers.directives import GroupChatDirective, GroupChatState, read_directive
from panelist.core.speakers.stalls import stalled
from panelist.core.speakers.view import ChatMessage, Choice, SpeakerFunction, State, View
from panelist.core.support.errors import PanelistError, StoreError, describe_error

_BRIEF = """\
You manage a discussion among AI agents. You choose who speaks next, until the task is answered.

The agents:
{roster}

Answer with one JSON object and nothing else.
To give an agent the floor: {{"next": "NAME", "instruction": "what it should do now", \
"finish": false, "answer": ""}}
When the task is answered: {{"next": "nobody", "instruction": "", "finish": true, \
"answer": "the closing answer for the person, or nothing if the last reply says it all"}}
Start with the agents that the person addressed. Finish as soon as more turns would add little."""


async def by_manager(view: View, state: State) -> Choice:
    if function := view.team.manager.function:
        return await function_manager(function)(view, state)
    if not view.remaining:
        return Choice(view.addressed[:1])  # the loop refuses it, and tells the room of the cap
    if stalled(view.turns, view.team, 4):
        return Choice(reason="the agents were only thanking or repeating each other")
    roster = "\n".join(f"- {name}: {about}" for name, about in _participants(view).items())
    system = f"{view.team.manager.prompt}\n\n{_BRIEF.format(roster=roster)}".strip()
    cue = f"Who speaks next? Turns left: {view.remaining}."
    for _ in range(2):
        try:
            answer = await view.ask_manager(system, cue, _schema(view))
        except StoreError:
            raise
        except PanelistError as error:
            return _fallback(view, f"the manager failed ({error})")
        directive = read_directive(Cleaner().final(answer), view.team)
        # To finish with nobody having said anything would leave the task unanswered.
        answered = directive and (directive.agent_name or directive.final_message or view.turns)
        if directive and answered and (choice := _choice(view, directive)):
            return choice
        cue = (
            "Your last answer could not be used. Give only the JSON object, "
            f'with "next" as one of: {", ".join(view.reachable)}.'
        )
    return _fallback(view, "the manager gave no usable answer in two tries")


def function_manager(function: Callable[..., Any]) -> SpeakerFunction:
    """The speaker function for a manager that is the owner's function or class."""

    async def choose(view: View, state: State) -> Choice:
        conversation = [ChatMessage.of(entry) for entry in await view.history()]
        told = GroupChatState(
            await view.task_text(), _participants(view), conversation, len(view.turns)
        )
        try:
            decision = await view.call(function() if isinstance(function, type) else function, told)
        except Exception as error:
            return _fallback(view, f"the manager failed ({describe_error(error)})")
        if decision is None or isinstance(decision, str):
            decision = GroupChatDirective(decision)
        choice = _choice(view, decision) if isinstance(decision, GroupChatDirective) else None
        return choice or _fallback(view, "the manager named nobody who may speak")

    return choose


def _participants(view: View) -> dict[str, str]:
    return {a.name: a.description or a.name for a in view.team.agents if a.name in view.reachable}


def _choice(view: View, directive: GroupChatDirective) -> Choice | None:
    if not directive.agent_name:
        return Choice(reason="the manager finished", closing=directive.final_message)
    agent = view.team.find(directive.agent_name)
    if agent is None or agent.name not in view.reachable:
        return None
    return Choice([agent.name], Code.MANAGER_PICK, instruction=directive.instruction or "")


def _fallback(view: View, problem: str) -> Choice:
    silent = [name for name in view.addressed if name not in view.spoken]
    then = "fell back to the next addressed agent" if silent else "no addressed agent was left"
    return Choice(silent[:1], f"{problem}; {then}")


def _schema(view: View) -> dict[str, Any]:
    properties = {
        "next": {"type": "string", "enum": [*view.reachable, "nobody"]},
        "instruction": {"type": "string"},
        "finish": {"type": "boolean"},
        "answer": {"type": "string"},
    }
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
