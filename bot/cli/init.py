"""`panelist init`: writes `.env` and a team file, and prints the links for setting up."""

import argparse
import getpass
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from panelist.bot.config.env_file import ENV_FILE, read_env_file, unquoted
from panelist.bot.config.team_file import DEFAULT_PATH
from panelist.bot.config.templates import TEMPLATES, template
from panelist.core.support.errors import ConfigError

_PLATFORMS = {"slack": {"slack"}, "discord": {"discord"}, "both": {"slack", "discord"}}
_WHERE = {
    "SLACK_BOT_TOKEN": "OAuth & Permissions > Bot User OAuth Token (xoxb-)",
    "SLACK_APP_TOKEN": "Basic Information > App-Level Tokens, with connections:write (xapp-)",
    "SLACK_SIGNING_SECRET": "Basic Information > App Credentials > Signing Secret",
    "DISCORD_TOKEN": "Bot > Reset Token",
}
_KEYS = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY", "gemini": "GEMINI_API_KEY"}


def init(args: argparse.Namespace) -> int:
    """Tokens are asked for without echo or taken from the environment. They are never options,
    which other users of the machine could read in the process list."""
    _check_options(args)
    asking = not args.yes and sys.stdin is not None and sys.stdin.isatty()
    new_env = not os.path.lexists(ENV_FILE)
    name = args.template
    if name is None and asking and not os.path.lexists(DEFAULT_PATH):
        name = _choose("Which team?", TEMPLATES)
    platform = args.platform
    if platform is None and asking:
        platform = _choose("Where will it work?", ("both", "slack", "discord", "none"))
    platforms = _PLATFORMS.get(platform or "both", set())
    model = args.model or ""
    if not model and asking and new_env:
        model = _ask("Model, by its litellm name (Enter picks by your provider key, or local): ")

    values = {"PANELIST_MODEL": model}
    known = _known_values()

    def collect(variable: str) -> None:
        values[variable] = known.get(variable, "")
        if asking and new_env and not values[variable]:
            where = f", from {_WHERE[variable]}" if variable in _WHERE else ""
            values[variable] = _ask(f"{variable}{where} (Enter to add it later): ", secret=True)

    if key := _KEYS.get(model.partition("/")[0]):
        collect(key)
    if "slack" in platforms:
        _print_slack_link(args.slack_url)
        collect("SLACK_BOT_TOKEN")
        collect("SLACK_SIGNING_SECRET" if args.slack_url else "SLACK_APP_TOKEN")
    if "discord" in platforms:
        print("\nDiscord: make an application at https://discord.com/developers/applications")
        print("and turn on Bot > Message Content Intent.")
        collect("DISCORD_TOKEN")
        _print_discord_link(args.discord_app_id or values["DISCORD_TOKEN"])

    print()
    _create(ENV_FILE, _env_text(values), 0o600)
    _create(DEFAULT_PATH, template(name or "general"), 0o644)
    if missing := [variable for variable in _WHERE if values.get(variable) == ""]:
        print(f"Still to add to {ENV_FILE}: {', '.join(missing)}")
    print("Next: `panelist check`, then `panelist`.")
    return 0


def _check_options(args: argparse.Namespace) -> None:
    if args.slack_url and not re.fullmatch(r"https://[^\s/]\S*", args.slack_url):
        raise ConfigError("--slack-url: give the public https:// address that reaches Panelist")
    if args.discord_app_id and not re.fullmatch(r"[0-9]{15,22}", args.discord_app_id):
        raise ConfigError("--discord-app-id: give the Application ID from General Information")
    if args.model and not args.model.isprintable():
        raise ConfigError("--model: give one model's name, like openai/gpt-4o-mini")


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


def _print_slack_link(url: str | None) -> None:
    from panelist.adapters.slack.manifest import create_link

    if url:
        url = url.rstrip("/").removesuffix("/slack/events") + "/slack/events"
    print(f"\nSlack: make the app from this link, then install it.\n{create_link(url)}\n")


def _print_discord_link(token_or_id: str) -> None:
    from panelist.adapters.discord.invite import invite_link

    if not token_or_id:
        link = invite_link("0").replace("client_id=0", "client_id=APPLICATION_ID")
        print(f"Invite it with this link, with your Application ID filled in.\n{link}")
        return
    try:
        print(f"Invite it with this link.\n{invite_link(token_or_id)}")
    except ConfigError as error:
        print(f"No invite link: {error}")


def _env_text(values: dict[str, str]) -> str:
    lines = ["# Keep this file private. docs/configuration.md lists every variable."]
    for name, value in values.items():
        if name in _WHERE:
            lines.append(f"# {_WHERE[name]}")
        if not re.fullmatch(r"[\w./:@+=-]*", value):
            value = '"' + re.sub(r'(["\\])', r"\\\1", value) + '"'
        lines.append(f"{name}={value}")
    if not set(values) & set(_KEYS.values()):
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
