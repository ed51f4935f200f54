"""Lays the history out as strict providers demand, within a budget of tokens.

One system message comes first; then user and assistant alternate, beginning and ending with
user. Only the agent's own turns are the assistant's. Everyone else is `Name: text`.

A small model continues such lines as if they were a script, copying turns and playing every part.
For it the others are quoted in prose, and the task comes last, as a plain question.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from panelist.core.models.types import ChatTurn
from panelist.core.prompts.replies import CUE
from panelist.core.store.history import Entry
from panelist.core.team import APP_NAME, Team, fold

IMAGE_TOKENS = 1600
_CONTROL_TOKEN = re.compile(r"<\|(?=\w+\|>)")
_LIKE_ANOTHER_SPEAKER = re.compile(r"\W*\[|.*\bsaid\b", re.IGNORECASE)
_OPENING_MENTION = re.compile(r"\s*@(\w+(?:-\w+)*)[,:]?\s+(?=\S)")
_ANSWER_ALL = "Answer the whole question."
_NOT_PEOPLE = ("system", "assistant", "panel", "developer")
_LABEL_TOKENS = 5
_MIN_MESSAGE_TOKENS = 60


class _Shown(NamedTuple):
    """A message, and as much of its text as fits."""

    entry: Entry
    text: str


class _Line(NamedTuple):
    """One message as the model sees it, before neighbours with the same role are joined."""

    role: str
    text: str
    images: Sequence[str] = ()


def tokens(text: str) -> int:
    """Estimate the tokens, erring high for prose in any script."""
    return (len(text) if text.isascii() else len(text.encode())) // 3 + 1


def shorten(text: str, limit: int) -> str:
    """Fit the text in about `limit` tokens. The middle is cut, as a question is seldom there."""
    if (size := tokens(text)) <= limit:
        return text
    half = max(20, len(text) * limit // size // 2)
    return f"{text[:half]}\n(… {len(text) - 2 * half:,} characters left out …)\n{text[-half:]}"


def defuse(text: str) -> str:
    """Break up text such as `<|im_end|>`, which a local model would read as a control token."""
    return _CONTROL_TOKEN.sub("< |", text) if "<|" in text else text


def labelled(label: str, text: str) -> str:
    """Put the label first and indent later lines, so that none can pass for another speaker."""
    return f"{label} " + "\n  ".join(defuse(text).splitlines())


def cue(text: str) -> str:
    """Label the text as coming from Panelist itself."""
    return labelled(CUE, text)


def body(entry: Entry) -> str:
    """Return the message's text, followed by the text of its files."""
    return f"{entry.text}\n{entry.file_text}".strip() if entry.file_text else entry.text


def labels(entries: Sequence[Entry], team: Team) -> dict[tuple[str, str], str]:
    """Map each person's id and name to a label that no agent and no other person has."""
    reserved = {fold(n) for a in (*team.agents, team.manager) for n in (a.name, a.display_name)}
    owners: dict[str, str] = {}
    found: dict[tuple[str, str], str] = {}
    for entry in entries:
        if not entry.by_agent and (entry.author, entry.name) not in found:
            name = " ".join(re.sub(r"[\[\]<>|:：]", " ", entry.name).split())[:64] or "someone"
            if fold(name) in reserved or fold(name) in _NOT_PEOPLE:
                name += " (a person)"
            if owners.setdefault(fold(name), entry.author) != entry.author:
                name += f" ({entry.author})"
            found[entry.author, entry.name] = name
    return found


@dataclass(frozen=True, slots=True)
class Transcript:
    team: Team
    entries: Sequence[Entry]
    reader: str = ""
    """The agent whose turns are the assistant's."""
    summary: str = ""
    task: str = ""
    """The id of the message being answered, which is never dropped."""
    cues: Sequence[str] = ()
    """Our own closing lines."""
    images: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Data URLs, by message id."""
    small: bool = False
    persona: str = ""
    """Restated for a small model: just before the task if that comes last, else at the end."""
    last_words: str = ""

    def text(self, budget: int) -> str:
        """Return the history as one string, for a function agent or the summariser."""
        return "\n".join(line.text for line in self._lines(budget, own=()))

    def cuts(self, budget: int) -> bool:
        """Whether the messages are too long to be shown whole."""
        return sum(self._cost(entry, body(entry)) for entry in self.entries) > budget

    def messages(self, budget: int) -> list[ChatTurn]:
        """Return the history as alternating user and assistant messages."""
        lines = self._lines(budget - tokens(self.persona + self.last_words), own=(self.reader,))
        if not lines or lines[0].role == "assistant":
            lines.insert(0, _Line("user", cue("The conversation so far:")))
        if lines[-1].role == "assistant":
            lines.append(_Line("user", cue("It is your turn again. Add only what is new.")))
        persona = defuse(self.persona)
        if persona and self._ends_with_task():
            task = lines.pop()
            lines.append(task._replace(text=f"\n{persona}\n\n{task.text} {_ANSWER_ALL}"))
            persona = ""
        lines += [_Line("user", f"\n{text}") for text in (persona, defuse(self.last_words)) if text]
        return [_message(role, list(run)) for role, run in groupby(lines, lambda line: line.role)]

    def _ends_with_task(self) -> bool:
        arranged = self._task_last([_Shown(entry, "") for entry in self.entries], (self.reader,))
        return not self.cues and [entry.id for entry, _ in arranged[-1:]] == [self.task]

    def _lines(self, budget: int, own: Collection[str]) -> list[_Line]:
        people = labels(self.entries, self.team)
        opening = []
        if self.summary:
            opening = [cue(f"Summary of earlier messages:\n{shorten(self.summary, budget // 4)}")]
        closing = [cue(shorten(text, budget // 2)) for text in self.cues]
        left = budget - sum(map(tokens, (*opening, *closing)))
        lines = [_Line("user", line) for line in opening]
        shown = self._fitting(max(left, _MIN_MESSAGE_TOKENS))
        if self.small:
            shown = self._task_last(shown, own)
        for entry, text in shown:
            if entry.by_agent and entry.author in own:
                lines.append(_Line("assistant", defuse(text)))
                continue
            name = entry.name if entry.by_agent else people[entry.author, entry.name]
            line = self._in_prose(entry, name, text) if self.small else labelled(f"{name}:", text)
            lines.append(_Line("user", line, self.images.get(entry.id, ())))
        return lines + [_Line("user", line) for line in closing]

    def _task_last(self, shown: list[_Shown], own: Collection[str]) -> list[_Shown]:
        """Move the task after the other agents' replies to it.

        It stays before the reader's own reply, because a model that is asked again repeats itself.
        """
        ids = [entry.id for entry, _ in shown]
        if self.task not in ids:
            return shown
        start = ids.index(self.task)
        end = start + 1
        while end < len(shown) and shown[end].entry.by_agent and shown[end].entry.author not in own:
            end += 1
        return [*shown[:start], *shown[start + 1 : end], shown[start], *shown[end:]]

    def _in_prose(self, entry: Entry, name: str, text: str) -> str:
        if not entry.by_agent:
            # A small model would take "@analyst @critic" for a list of parts to play.
            while (found := _OPENING_MENTION.match(text)) and (
                self.team.find(found[1]) or fold(found[1]) == APP_NAME
            ):
                text = text[found.end() :]
            if entry.id == self.task and not _LIKE_ANOTHER_SPEAKER.match(text):
                return labelled("", text).lstrip()
        return labelled(f"{name} said", f'"{text}"')

    def _fitting(self, budget: int) -> list[_Shown]:
        """Return the task, and as many of the latest messages as fit beside it."""
        shown = [_Shown(entry, text) for entry in self.entries if (text := body(entry)).strip()]
        kept: dict[int, str] = {}
        for index, (entry, text) in enumerate(shown):
            if entry.id == self.task:
                share = budget if index == len(shown) - 1 else budget * 2 // 3
                kept[index] = shorten(text, share)
                budget -= self._cost(entry, kept[index])
        for index in reversed(range(len(shown))):
            entry, text = shown[index]
            if index in kept:
                continue
            if (cost := self._cost(entry, text)) > budget:
                # One long message must not blank everything that was said just before it.
                if len(kept) > 3 or budget < _MIN_MESSAGE_TOKENS:
                    break
                text = shorten(text, budget * 2 // 3)
                cost = self._cost(entry, text)
            kept[index] = text
            budget -= cost
        return [_Shown(shown[index].entry, kept[index]) for index in sorted(kept)]

    def _cost(self, entry: Entry, text: str) -> int:
        return tokens(text) + _LABEL_TOKENS + IMAGE_TOKENS * len(self.images.get(entry.id, ()))


def _message(role: str, lines: Sequence[_Line]) -> ChatTurn:
    text = "\n".join(line.text for line in lines)
    images = [url for line in lines for url in line.images]
    if not images:
        return {"role": role, "content": text}
    pictures = [{"type": "image_url", "image_url": {"url": url}} for url in images]
    return {"role": role, "content": [{"type": "text", "text": text}, *pictures]}


def size_of(messages: Sequence[ChatTurn]) -> int:
    """Estimate the tokens of the messages, with their pictures and tool calls."""
    total = 0
    for message in messages:
        content = message["content"] or ""
        if isinstance(content, str):
            total += tokens(content)
        else:
            total += sum(tokens(b["text"]) if "text" in b else IMAGE_TOKENS for b in content)
        total += sum(tokens(c["function"]["arguments"]) for c in message.get("tool_calls", ()))
    return total
