"""The system prompt: persona, roster and protocol. For a hosted model nothing in it changes from
turn to turn, so providers can cache it."""

from collections.abc import Sequence

from panelist.core.files.shared import SharedFiles
from panelist.core.prompts.replies import CUE, PASS
from panelist.core.team import Agent, Team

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
# Told to add what the others said before they have said it, a small model makes it up.
_SHORT_OPENING = "Say what you know. Never guess. Answer briefly."
_SHORT_FOLLOWING = "Say what you know, and add what the others said. Never guess. Answer briefly."
_HAND_OVER = (
    "To delegate, @mention one who should speak next ({names}) and say what you need. "
    "Every @mention gives that agent a turn, so use none to thank or agree."
)
_SHORT_HAND_OVER = "Answer if you know. If not, say whose job it is: {names}."
_RESTATED_CHARACTERS = 400


def system_prompt(
    agent: Agent,
    team: Team,
    *,
    small: bool,
    teammates: Sequence[Agent],
    follows: bool,
    hands_over: bool,
    briefs: Sequence[str],
    files: SharedFiles,
) -> str:
    """`briefs` are the standing instructions of the team, the room and the task. An agent
    `follows` once another has replied to the task, which matters only to a small model."""
    shown = agent.persona.display_name
    name = f"Your name is {agent.name}{f' ({shown})' if shown != agent.name else ''}."
    sections = [agent.prompt.strip() or agent.description, name]
    if team.collaborate and teammates:
        roster = "\n".join(
            f"- {mate.name}: {mate.description}" if mate.description else f"- {mate.name}"
            for mate in teammates
        )
        about = "" if small else ": ".join(filter(None, (team.name, team.description)))
        chat = f"You are in a group chat{f' ({about})' if about else ''}"
        sections += [f"{chat} with these teammates:\n{roster}"]
        short = _SHORT_FOLLOWING if follows else _SHORT_OPENING
        sections += [short if small else _PROTOCOL]
        callees = ", ".join(f"@{mate.name}" for mate in teammates if agent.may_call(mate.name))
        if hands_over and callees and not small:
            sections += [_HAND_OVER.format(names=callees)]
    if not small:
        sections += [_FORMAT, *_file_sections(files)]
    return "\n\n".join(section for section in (*sections, *briefs) if section)


def restated(agent: Agent) -> str:
    """Who it is. Unless told again, a small model that follows another tends to copy that turn."""
    persona = agent.prompt.strip()
    return persona if 0 < len(persona) <= _RESTATED_CHARACTERS else agent.description


def short_hand_over(callees: Sequence[Agent]) -> str:
    """Whom it may call. A small model heeds this after the question, not in its system prompt."""
    names = " or ".join(f"@{mate.name}" for mate in callees)
    return _SHORT_HAND_OVER.format(names=names) if callees else ""


def _file_sections(files: SharedFiles) -> list[str]:
    if not files.names:
        return []
    sections = [f"Shared file {name}:\n{text}" for name, text in files.small.items()]
    if large := files.large:
        sections.append(f"Shared files to search with search_files: {', '.join(large[:50])}.")
    return [*sections, "When you use a shared file, name it in your answer."]
