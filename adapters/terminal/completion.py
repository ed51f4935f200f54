"""Tab completion of @names and chat commands."""

import re
from collections.abc import Iterator

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from panelist.core.inbox.commands import USAGES
from panelist.core.team import APP_NAME, Team, fold

_COMMANDS_WITH_AGENTS = ("mute", "unmute", "only", "priority", "agent edit", "agent remove")
_KEYWORDS = {"help": "", "speaker": "", "exit": "", "quit": ""}


class ChatCompleter(Completer):
    def __init__(self, team: Team) -> None:
        self._team = team

    def get_completions(self, document: Document, _: CompleteEvent) -> Iterator[Completion]:
        text = document.text_before_cursor
        word = re.split(r"\s", text)[-1]
        before = text[: len(text) - len(word)].casefold().split()
        if mention := re.search(r"(?<!\w)@[\w.-]*$", word):
            word, choices = mention[0], self._mentions()
        elif not before:
            choices = {f"/{APP_NAME}": "Chat commands", **_KEYWORDS}
        elif before[0] in (f"/{APP_NAME}", f"@{APP_NAME}"):
            choices = self._next_words(before[1:])
        else:
            return
        for choice, meaning in choices.items():
            if fold(choice).startswith(fold(word)):
                ending = "" if choice.endswith("=") else " "
                yield Completion(choice + ending, -len(word), choice, meaning)

    def _mentions(self) -> dict[str, str]:
        agents = {f"@{a.name}": a.description for a in self._team.agents if a.entry}
        return {**agents, f"@{APP_NAME}": "The whole team"}

    def _next_words(self, words: list[str]) -> dict[str, str]:
        """The words that can follow these in a command, each with its description."""
        typed = " ".join(words)
        if typed == "speaker":
            return dict.fromkeys(self._team.modes, "")
        if typed == "strategy":
            return {"sequential": "", "parallel": ""}
        if any(f"{typed} ".startswith(f"{command} ") for command in _COMMANDS_WITH_AGENTS):
            sign = "=" if words[0] == "priority" else ""
            return {agent.name + sign: agent.description for agent in self._team.agents}
        choices = {}
        for usage in USAGES:
            parts = usage.name.split()
            if len(parts) > len(words) and parts[: len(words)] == words:
                is_last = len(parts) == len(words) + 1
                choices[parts[len(words)]] = usage.summary if is_last else ""
        return choices
