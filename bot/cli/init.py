"""`panelist init`: writes `.env` and a team file, and prints the links for setting up."""

import argparse
import getpass
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from panelist.bot.cli.exit_status import SUCCESS
from panelist.bot.cli.provider_keys import check_key, provider_variables
from panelist.bot.config.env_file import ENV_FILE, read_env_file, unquoted
from panelist.bot.config.platforms import PLATFORMS, TOKENS
from panelist.bot.config.settings import parse_token
from panelist.bot.config.team_file import DEFAULT_PATH
from panelist.bot.config.templates import TEMPLATES, template
from panelist.core.support.errors import ConfigError

_MODEL = "PANELIST_MODEL"
_NOT_SECRET = ("_BASE", "_VERSION", "_PROJECT", "_LOCATION")


def init(args: argparse.Namespace) -> int:
    """Ask what the options leave open, print each platform's steps, and write the two files.

    Tokens are read without echo, or taken from the environment. There are no options for them,
    because other users of the machine can read a command line.
    """
    _check_options(args)
    asking = not args.yes and sys.stdin is not None and sys.stdin.isatty()
    new_env = not os.path.lexists(ENV_FILE)
    template_name = args.template
    if template_name is None and asking and not os.path.lexists(DEFAULT_PATH):
        template_name = _choose("Which team?", TEMPLATES)
    chosen_platform = args.platform
    if chosen_platform is None and asking:
        names = [platform.name for platform in PLATFORMS]
        chosen_platform = _choose("Where will it work?", ("both", *names, "none"))
    model = args.model or ""
    if not model and asking and new_env:
        model = _ask("Model, by its litellm name (Enter picks by your provider key, or local): ")

    values = {_MODEL: model}
    known = _known_values()

    def ask_for_token(variable: str) -> str:
        values[variable] = _checked(variable, known.get(variable, ""))
        while asking and new_env and not values[variable]:
            where = f", from {TOKENS[variable].found_at}" if variable in TOKENS else ""
            question = f"{variable}{where} (Enter to add it later): "
            typed = _ask(question, secret=not variable.endswith(_NOT_SECRET))
            if not typed:
                break
            values[variable] = _checked(variable, typed)
        return values[variable]

    for variable in provider_variables(model):
        ask_for_token(variable)
    for platform in PLATFORMS:
        if chosen_platform in (None, "both", platform.name):
            platform.guide_setup(args, ask_for_token)

    print()
    _create(ENV_FILE, _env_text(values), 0o600)
    _create(DEFAULT_PATH, template(template_name or "general"), 0o644)
    if missing := [name for name, value in values.items() if not value and name != _MODEL]:
        print(f"Still to add to {ENV_FILE}: {', '.join(missing)}")
    print("Next: `panelist check`, then `panelist`.")
    return SUCCESS


def _check_options(args: argparse.Namespace) -> None:
    for platform in PLATFORMS:
        platform.check_init_options(args)
    if args.model and not args.model.isprintable():
        raise ConfigError("--model: give one model's name, like openai/gpt-4o-mini")


def _checked(variable: str, value: str) -> str:
    """Return the value to save. If it cannot be right, say why and return ""."""
    if not value:
        return ""
    try:
        value = parse_token(variable, value)
        check_key(variable, value)
        token = TOKENS.get(variable)
        if token and not token.looks_right(value):
            raise ValueError(f"holds no such token; copy it from {token.found_at}")
    except ValueError as error:
        print(f"Not saved: {variable} {error}.")
        return ""
    return value


def _known_values() -> dict[str, str]:
    try:
        in_file = read_env_file(ENV_FILE)
    except ConfigError:
        in_file = {}
    return in_file | {name: unquoted(value) for name, value in os.environ.items() if value}


def _ask(question: str, *, secret: bool = False) -> str:
    try:
        return unquoted(getpass.getpass(question) if secret else input(question))
    except EOFError:
        print()
        return ""


def _choose(question: str, options: Sequence[str]) -> str:
    listed = ", ".join(f"{number} {option}" for number, option in enumerate(options, 1))
    while True:
        typed = "-".join(_ask(f"{question} {listed} [1]: ").lower().split()) or "1"
        for number, option in enumerate(options, 1):
            if typed in (str(number), option):
                return option


def _env_text(values: dict[str, str]) -> str:
    lines = ["# Keep this file private. docs/configuration.md lists every variable."]
    for name, value in values.items():
        if name in TOKENS:
            lines.append(f"# {TOKENS[name].found_at}")
        if not re.fullmatch(r"[\w./:@+=-]*", value):
            value = '"' + re.sub(r'(["\\])', r"\\\1", value) + '"'
        lines.append(f"{name}={value}")
    if set(values) <= {_MODEL, *TOKENS}:
        lines.append("# A provider's key, by litellm's name for it:\n# OPENAI_API_KEY=")
    return "\n".join(lines) + "\n"


def _create(path: Path, text: str, mode: int) -> None:
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    except FileExistsError:
        print(f"Kept {path}: it already exists.")
        return
    except OSError as error:
        raise ConfigError(
            f"{path}: cannot be written ({error.strerror}); run this in a folder of your own"
        ) from None
    with open(descriptor, "w", encoding="utf-8") as file:
        file.write(text)
    print(f"Wrote {path}.")
