"""What a manager is told and answers, and how a model's answer is understood."""

import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from panelist.core.speakers.loose_json import json_objects
from panelist.core.speakers.view import ChatMessage
from panelist.core.support.errors import ConfigError, nearest
from panelist.core.team import Team, fold


@dataclass(frozen=True, slots=True)
class GroupChatState:
    """What a manager decides on."""

    task: str
    participants: Mapping[str, str]
    """Each name with its description, in roster order."""
    conversation: Sequence[ChatMessage]
    round_index: int
    """How many turns this discussion has had."""


@dataclass(frozen=True, slots=True)
class GroupChatDirective:
    """A manager's decision. With no `agent_name`, the discussion is over."""

    agent_name: str | None = None
    instruction: str = ""
    final_message: str = ""

    def __post_init__(self) -> None:
        for name in ("agent_name", "instruction", "final_message"):
            if not isinstance(value := getattr(self, name), str | None):
                raise ConfigError(f"a directive's {name} is text, not {type(value).__name__}")

    @classmethod
    def speak(cls, agent_name: str, instruction: str = "") -> Self:
        return cls(agent_name, instruction)

    @classmethod
    def finish(cls, final_message: str = "") -> Self:
        return cls(final_message=final_message)


ManagerAnswer = GroupChatDirective | str | None
"""A name is short for `speak`, and None for `finish`."""


class GroupChatManager(ABC):
    """A manager as a class. A plain function of the state does as well."""

    @abstractmethod
    def select(self, state: GroupChatState) -> ManagerAnswer | Awaitable[ManagerAnswer]:
        """Name the next speaker, or finish. May be async."""

    def __call__(self, state: GroupChatState) -> ManagerAnswer | Awaitable[ManagerAnswer]:
        return self.select(state)


_SPELLINGS = {
    "next": "next nextspeaker nextagent speaker agent agentname name selectedparticipant",
    "instruction": "instruction instructions",
    "finish": "finish finished done",
    "answer": "answer finalmessage finalanswer closing",
}
_KEYS = {spelling: key for key, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_STOP_WORDS = {"finish", "finished", "done", "stop", "end", "terminate", "none", "nobody", "null"}
_PAIR = re.compile(r"""\b(\w{1,30})["']?\s*+[:=]\s*+(?:"([^"]*)"|'([^']*)'|([^\n,}]+))""")


def read_directive(text: str, team: Team) -> GroupChatDirective | None:
    """Return the directive in a model's answer, which may be fenced, chatty or misspelt."""
    text = text[:20_000]
    for fields in _objects(text):
        if "next" not in fields and "finish" not in fields and "answer" not in fields:
            continue
        name = _text(fields.get("next"))
        finished = str(fields.get("finish")).lower() in ("true", "yes", "1")
        answer = _text(fields.get("answer"))
        if not finished and (agent := _agent_named(name, team)):
            return GroupChatDirective.speak(agent, _text(fields.get("instruction")))
        if finished or _is_stop(name) or (answer and not fields.get("next")):
            return GroupChatDirective.finish(answer)
        return None
    if agent := _agent_named(text, team):
        return GroupChatDirective.speak(agent)
    return GroupChatDirective.finish() if _is_stop(text) else None


def _objects(text: str) -> Iterator[dict[str, Any]]:
    """Yield each JSON object in the text, and then whatever looks like keys and values."""
    for found in json_objects(text):
        yield _known_keys(found)
    yield _known_keys({key: "".join(values) for key, *values in _PAIR.findall(text)})


def _known_keys(fields: dict[str, Any]) -> dict[str, Any]:
    plain = {re.sub(r"[\W_]", "", key.lower()): value for key, value in fields.items()}
    keys = {key: nearest(key, _KEYS, cutoff=0.8) for key in plain if len(key) < 30}
    return {_KEYS[known]: plain[key] for key, known in keys.items() if known}


def _text(value: Any) -> str:
    return value.strip() if isinstance(value, str) else ""


def _is_stop(text: str) -> bool:
    return text.strip("\"'`*.![] \n").lower() in _STOP_WORDS


def _agent_named(text: str, team: Team) -> str | None:
    """Return the agent that the text names, or None if it names none or several."""
    text = fold(text)
    names = {fold(n): a.name for a in team.agents for n in (a.name, a.persona.display_name)}
    either = "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True))
    named = {names[name] for name in re.findall(rf"(?<!\w)(?:{either})(?!\w)", text)}
    if not named:
        words = re.findall(r"[\w-]{1,80}", text)[:40]
        named = {names[close] for word in words if (close := nearest(word, names, cutoff=0.8))}
    return named.pop() if len(named) == 1 else None
