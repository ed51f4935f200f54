"""Asks the owner about buttons, menus and forms, and turns the answers into a command line."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from panelist.adapters.terminal.reader import Reader
from panelist.adapters.terminal.screen import Screen, strip_escapes
from panelist.core.chat.controls import Button, CommandReply, Form, Select
from panelist.core.team.modes import mode_name


@dataclass(frozen=True, slots=True)
class Choice:
    """The command to run, with the values of its form if it has one."""

    line: str
    fields: dict[str, str] | None = None


class Questions:
    def __init__(self, reader: Reader, screen: Screen) -> None:
        self._reader = reader
        self._screen = screen

    async def ask(self, reply: CommandReply) -> Choice | None:
        """Ask the owner to choose among the reply's controls. Return None if nothing is chosen."""
        if reply.form:
            return Choice(reply.form.command, await self._fill(reply.form))
        controls: list[Select | Button] = [*reply.menu, *reply.buttons]
        if len(controls) > 1 or reply.buttons:
            labels = [control.label for control in controls]
            controls = [controls[labels.index(label)] for label in await self._pick(labels)]
        if not controls:
            return None
        control = controls[0]
        if isinstance(control, Button):
            return Choice(control.command)
        picked = await self._pick(control.options, control.chosen, control.multiple)
        return Choice(" ".join([control.command, *picked])) if picked else None

    async def _pick(
        self, options: Sequence[str], chosen: Sequence[str] = (), multiple: bool = False
    ) -> list[str]:
        by_number = {str(number): option for number, option in enumerate(options, 1)}
        for number, option in by_number.items():
            self._screen.notice(f"  {number}. {option}{' (now)' if option in chosen else ''}")
        while True:
            question = "Numbers or names" if multiple else "Number or name"
            typed = (await self._reader.answer(f"{question} (Enter for none): ")).strip()
            if not typed:
                return []
            words = re.split(r"[\s,]+", typed) if multiple else [typed]
            picked = [by_number.get(word) or mode_name(word, options) for word in words]
            if all(option in options for option in picked):
                return [option for option in picked if option]
            self._screen.notice(f"Choose from 1 to {len(options)}: {', '.join(options)}")

    async def _fill(self, form: Form) -> dict[str, str]:
        self._screen.notice(f"{form.title}. Enter keeps the value in brackets, and - clears it.")
        values = {}
        for field in form.fields:
            shown = " ".join(field.value.split())
            shown = shown if len(shown) <= 50 else f"{shown[:47]}..."
            question = strip_escapes(f"{field.label} [{shown}]: " if shown else f"{field.label}: ")
            while True:
                typed = (await self._reader.answer(question)).strip()
                if typed == "-":
                    values[field.name] = ""
                else:
                    values[field.name] = typed or field.value
                if values[field.name] or not field.required:
                    break
        return values
