"""Writes the system prompt from named sections.

For a hosted model nothing in it changes from turn to turn, so providers can cache it.
"""

from collections.abc import Sequence

from panelist.core.prompts.inputs import PromptInputs
from panelist.core.prompts.replies import CUE, PASS
from panelist.core.prompts.transcript import shorten
from panelist.core.team import Agent

_FORMAT = (
    'Messages reach you as "Name: text". Their later lines are indented, so an indented line is '
    f"never a new speaker. Lines that begin with {CUE} come from the chat itself. "
    "Write only your own message, in Markdown. Start no line with anyone's name and a colon: it "
    "would be taken for their message, and cut."
)
_PROTOCOL = (
    "Read what the others have said. Acknowledge what matters by name, without an @, and build "
    "on it: add what only you know or see, and never repeat a point. When the pieces are all "
    "there, synthesize them into one answer. Keep it as short as a chat message. "
    f"If the others have left you nothing to add, reply with just {PASS}"
)
# A small model that is told to add what the others said, before anyone has spoken, makes it up.
_SHORT_OPENING = "Say what you know. Never guess. Answer briefly."
_SHORT_FOLLOWING = "Say what you know, and add what the others said. Never guess. Answer briefly."
_HAND_OVER = (
    "To delegate, @mention one who should speak next ({names}) and say what you need. "
    "Every @mention gives that agent a turn, so use none to thank or agree."
)
_SHORT_HAND_OVER = "Answer if you know. If not, say whose job it is: {names}."
_RESTATED_CHARACTERS = 400


def system_prompt(inputs: PromptInputs) -> str:
    return "\n\n".join(system_sections(inputs).values())


def system_sections(inputs: PromptInputs) -> dict[str, str]:
    """Return the sections that are not empty, in order, by name."""
    sections = {name: write(inputs) for name, write in _SECTIONS.items()}
    return {name: text for name, text in sections.items() if text}


def restated(agent: Agent) -> str:
    """Return a short persona to repeat. Without it, a small model copies the turn before."""
    persona = agent.prompt.strip()
    return persona if 0 < len(persona) <= _RESTATED_CHARACTERS else agent.description


def short_hand_over(callees: Sequence[Agent]) -> str:
    """Name the teammates to hand over to. A small model obeys this only after the question."""
    names = " or ".join(f"@{mate.name}" for mate in callees)
    return _SHORT_HAND_OVER.format(names=names) if callees else ""


def _persona(inputs: PromptInputs) -> str:
    agent = inputs.agent
    shown = agent.persona.display_name
    name = agent.name if shown == agent.name else f"{agent.name} ({shown})"
    return _paragraphs(agent.prompt.strip() or agent.description, f"Your name is {name}.")


def _roster(inputs: PromptInputs) -> str:
    team = inputs.team
    if not (team.collaborate and inputs.teammates):
        return ""
    lines = [
        f"- {mate.name}: {mate.description}" if mate.description else f"- {mate.name}"
        for mate in inputs.teammates
    ]
    about = "" if inputs.traits.small else ": ".join(filter(None, (team.name, team.description)))
    chat = f"a group chat ({about})" if about else "a group chat"
    return "\n".join([f"You are in {chat} with these teammates:", *lines])


def _protocol(inputs: PromptInputs) -> str:
    if not (inputs.team.collaborate and inputs.teammates):
        return ""
    if inputs.traits.small:
        return _SHORT_FOLLOWING if inputs.earlier_speakers else _SHORT_OPENING
    callees = [f"@{mate.name}" for mate in inputs.teammates if inputs.agent.may_call(mate.name)]
    if inputs.hands_over and callees:
        return _paragraphs(_PROTOCOL, _HAND_OVER.format(names=", ".join(callees)))
    return _PROTOCOL


def _format(inputs: PromptInputs) -> str:
    return "" if inputs.traits.small else _FORMAT


def _shared_files(inputs: PromptInputs) -> str:
    files = inputs.files
    if inputs.traits.small or not files.names:
        return ""
    parts = [f"Shared file {name}:\n{text}" for name, text in files.small.items()]
    if files.large:
        parts.append(f"Shared files to search with search_files: {', '.join(files.large[:50])}.")
    return _paragraphs(*parts, "When you use a shared file, name it in your answer.")


def _briefs(inputs: PromptInputs) -> str:
    return _paragraphs(*inputs.briefs, inputs.task.options.get("instructions", ""))


def _passages(inputs: PromptInputs) -> str:
    if not inputs.passages:
        return ""
    return f"{shorten(inputs.passages, inputs.budget // 2)}\nName the file if you use it."


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text)


_SECTIONS = {
    "persona": _persona,
    "roster": _roster,
    "protocol": _protocol,
    "format": _format,
    "shared files": _shared_files,
    "briefs": _briefs,
    "passages": _passages,
}
