"""Lays the history out as strict providers demand, within a budget of tokens.

One system message comes first; then user and assistant alternate, beginning and ending with
user. Only the agent's own turns are the assistant's. Everyone else is `Name: text`.

A small model continues such lines as if they were a script, copying turns and playing every part.
For it the others are quoted in prose, and the task comes last, as a plain question.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from panelist.core.models.types import ChatTurn
from panelist.core.prompts.replies import CUE
from panelist.core.store.history import Entry
from panelist.core.team import APP_NAME, Team, fold

Shown = tuple[Entry, str]
"""A message, and as much of its text as fits."""

IMAGE_TOKENS = 1600
_CONTROL_TOKEN = re.compile(r"<\|(?=\w+\|>)")
_LIKE_ANOTHER_SPEAKER = re.compile(r"\W*\[|.*\bsaid\b", re.IGNORECASE)
_OPENING_MENTION = re.compile(r"\s*@(\w+(?:-\w+)*)[,:]?\s+(?=\S)")
_WHOLE = "Answer the whole question."
_NOT_PEOPLE = ("system", "assistant", "panel", "developer")


def tokens(text: str) -> int:
    """A quick estimate that errs high for prose in any script. Overflow errors correct it."""
    return (len(text) if text.isascii() else len(text.encode())) // 3 + 1


def shorten(text: str, limit: int) -> str:
    """The text within about `limit` tokens, cut in the middle, where least tends to be asked."""
    if (size := tokens(text)) <= limit:
        return text
    half = max(20, len(text) * limit // size // 2)
    return f"{text[:half]}\n(… {len(text) - 2 * half:,} characters left out …)\n{text[-half:]}"


def defuse(text: str) -> str:
    """A local model's server would read `<|im_end|>` and its like as the real control token."""
    return _CONTROL_TOKEN.sub("< |", text) if "<|" in text else text


def labelled(label: str, text: str) -> str:
    """Later lines are indented, so that no text can pass for another speaker."""
    return f"{label} " + "\n  ".join(defuse(text).splitlines())


def cue(text: str) -> str:
    return labelled(CUE, text)


def body(entry: Entry) -> str:
    return f"{entry.text}\n{entry.file_text}".strip() if entry.file_text else entry.text


def labels(entries: Sequence[Entry], team: Team) -> dict[tuple[str, str], str]:
    """A label for each person's id and name that no agent and no other person has."""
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
        """As one string, for a function agent or the summariser."""
        return "\n".join(line for _, line, _ in self._lines(budget, own=()))

    def cuts(self, budget: int) -> bool:
        """Whether the messages are too long to be shown whole."""
        return sum(self._cost(entry, body(entry)) for entry in self.entries) > budget

    def messages(self, budget: int) -> list[ChatTurn]:
        lines = self._lines(budget - tokens(self.persona + self.last_words), own=(self.reader,))
        if not lines or lines[0][0] == "assistant":
            lines.insert(0, ("user", cue("The conversation so far:"), ()))
        if lines[-1][0] == "assistant":
            lines.append(("user", cue("It is your turn again. Add only what is new."), ()))
        persona = defuse(self.persona)
        if persona and self._ends_with_task():
            role, task, images = lines.pop()
            lines.append((role, f"\n{persona}\n\n{task} {_WHOLE}", images))
            persona = ""
        lines += [("user", f"\n{text}", ()) for text in (persona, defuse(self.last_words)) if text]
        merged: list[tuple[str, list[str], list[str]]] = []
        for role, line, images in lines:
            if not merged or merged[-1][0] != role:
                merged.append((role, [], []))
            merged[-1][1].append(line)
            merged[-1][2].extend(images)
        return [_message(role, "\n".join(texts), images) for role, texts, images in merged]

    def _ends_with_task(self) -> bool:
        arranged = self._task_last([(entry, "") for entry in self.entries], (self.reader,))
        return not self.cues and [entry.id for entry, _ in arranged[-1:]] == [self.task]

    def _lines(self, budget: int, own: Collection[str]) -> list[tuple[str, str, Sequence[str]]]:
        people = labels(self.entries, self.team)
        opening = []
        if self.summary:
            opening = [cue(f"Summary of earlier messages:\n{shorten(self.summary, budget // 4)}")]
        closing = [cue(shorten(text, budget // 2)) for text in self.cues]
        left = budget - sum(map(tokens, (*opening, *closing)))
        lines: list[tuple[str, str, Sequence[str]]] = [("user", line, ()) for line in opening]
        shown = self._fitting(max(left, 60))
        for entry, text in self._task_last(shown, own) if self.small else shown:
            if entry.by_agent and entry.author in own:
                lines.append(("assistant", defuse(text), ()))
                continue
            name = entry.name if entry.by_agent else people[entry.author, entry.name]
            line = self._in_prose(entry, name, text) if self.small else labelled(f"{name}:", text)
            lines.append(("user", line, self.images.get(entry.id, ())))
        return lines + [("user", line, ()) for line in closing]

    def _task_last(self, shown: list[Shown], own: Collection[str]) -> list[Shown]:
        """Moves the task past the others' replies, but not past the reader's own: asked again, it
        would say the same again."""
        ids = [entry.id for entry, _ in shown]
        if self.task not in ids:
            return shown
        start = ids.index(self.task)
        end = start + 1
        while end < len(shown) and shown[end][0].by_agent and shown[end][0].author not in own:
            end += 1
        return [*shown[:start], *shown[start + 1 : end], shown[start], *shown[end:]]

    def _in_prose(self, entry: Entry, name: str, text: str) -> str:
        if not entry.by_agent:
            # It would take "@analyst @critic" for a list of parts to play.
            while (found := _OPENING_MENTION.match(text)) and (
                self.team.find(found[1]) or fold(found[1]) == APP_NAME
            ):
                text = text[found.end() :]
            if entry.id == self.task and not _LIKE_ANOTHER_SPEAKER.match(text):
                return labelled("", text).lstrip()
        return labelled(f"{name} said", f'"{text}"')

    def _fitting(self, budget: int) -> list[Shown]:
        """The task, and as many of the latest messages as fit beside it."""
        shown = [(entry, text) for entry in self.entries if (text := body(entry)).strip()]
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
                if len(kept) > 3 or budget < 60:
                    break
                text = shorten(text, budget * 2 // 3)
                cost = self._cost(entry, text)
            kept[index] = text
            budget -= cost
        return [(shown[index][0], kept[index]) for index in sorted(kept)]

    def _cost(self, entry: Entry, text: str) -> int:
        return tokens(text) + 5 + IMAGE_TOKENS * len(self.images.get(entry.id, ()))


def _message(role: str, text: str, images: Sequence[str]) -> ChatTurn:
    if not images:
        return {"role": role, "content": text}
    pictures = [{"type": "image_url", "image_url": {"url": url}} for url in images]
    return {"role": role, "content": [{"type": "text", "text": text}, *pictures]}


def size_of(messages: Sequence[ChatTurn]) -> int:
    """Estimated tokens."""
    total = 0
    for message in messages:
        content = message["content"] or ""
        if isinstance(content, str):
            total += tokens(content)
        else:
            total += sum(tokens(b["text"]) if "text" in b else IMAGE_TOKENS for b in content)
        total += sum(tokens(c["function"]["arguments"]) for c in message.get("tool_calls", ()))
    return total
