"""The subcommands and their options. `--help` imports this module, so it must stay light."""

import argparse
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

from panelist.bot.config.platforms import PLATFORMS
from panelist.bot.config.templates import TEMPLATES

_DIMENSIONS = ("day", "agent", "model", "channel", "person")
_AddCommand = Callable[[str, str, str], argparse.ArgumentParser]


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="panelist",
        description="A team of AI agents for Slack, Discord, the terminal and the browser.",
        epilog="With no command: run if a platform's token is set, else chat. "
        "Settings come from the environment and .env; the team from panelist.toml.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")

    def add_command(name: str, module: str, summary: str) -> argparse.ArgumentParser:
        """Add a subcommand. Its handler is the function `name` in that module of this folder."""
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(handler=f"{module}:{name}")
        return command

    _add_running_commands(add_command)
    _add_init_options(add_command("init", "init", "write .env and a team file"))
    add_command("check", "check", "try the tokens, models, MCP servers and database")
    _add_prompt_options(add_command("prompt", "prompt", "show what an agent would be sent"))
    _add_usage_options(add_command("usage", "usage", "show what the models have cost"))
    _add_mcp_options(add_command("mcp", "mcp", "sign in to an MCP server with OAuth, or sign out"))
    _add_data_commands(add_command)
    return parser


def _add_running_commands(add_command: _AddCommand) -> None:
    run = add_command("run", "running", "serve the team to Slack and Discord")
    run.add_argument(
        "--role",
        choices=("all", "ingress", "worker"),
        help="on Postgres: only receive events, or only run discussions; overrides PANELIST_ROLE",
    )

    chat = add_command("chat", "running", "talk to the team in this terminal")
    chat.add_argument(
        "--room", type=_room, default="main", metavar="NAME", help="the room (default: main)"
    )

    ask = add_command("ask", "running", "give the team one task and print the replies")
    ask.add_argument("task", nargs="+", metavar="TASK", help="the text; - reads stdin")
    ask.add_argument("--json", action="store_true", help="print one JSON object for each turn")
    ask.add_argument("--room", type=_room, metavar="NAME", help="continue that room")
    ask.add_argument(
        "--attach",
        type=_file,
        action="append",
        default=[],
        metavar="FILE",
        help="show the agents a document or a picture; repeat it for more",
    )

    web = add_command("web", "running", "talk to the team in a browser")
    web.add_argument("--port", type=_port, default=0, help="on 127.0.0.1 (default: any free port)")


def _add_init_options(init: argparse.ArgumentParser) -> None:
    init.description = (
        "Write .env and panelist.toml here, never overwriting, and print the links that make "
        "the Slack app and invite the Discord bot. In a terminal, it asks what no option answers."
    )
    names = [platform.name for platform in PLATFORMS]
    init.add_argument("--template", type=_dashed, choices=TEMPLATES, help="default: general")
    init.add_argument("--platform", type=_dashed, choices=(*names, "both", "none"))
    init.add_argument("--model", metavar="NAME", help="any litellm name, or local")
    for platform in PLATFORMS:
        platform.add_init_options(init)
    init.add_argument("-y", "--yes", action="store_true", help="ask nothing")


def _add_prompt_options(prompt: argparse.ArgumentParser) -> None:
    prompt.add_argument("agent", metavar="AGENT")
    prompt.add_argument(
        "--room", type=_room, metavar="NAME", help="a room as for export (default: chat's main)"
    )
    prompt.add_argument(
        "--kept",
        type=_count,
        nargs="?",
        const=1,
        metavar="N",
        help="print the last N requests that it was really sent, as JSON (default: 1)",
    )


def _add_usage_options(usage: argparse.ArgumentParser) -> None:
    usage.add_argument(
        "period", nargs="?", type=str.lower, choices=("today", "month"), help="default: month"
    )
    usage.add_argument("--since", type=_date, metavar="DATE", help="the first day, in UTC")
    usage.add_argument("--until", type=_date, metavar="DATE", help="the last day, in UTC")
    usage.add_argument(
        "--by",
        type=_dimensions,
        action="extend",
        metavar="NAMES",
        help=f"group by some of {', '.join(_DIMENSIONS)}, with commas between them",
    )
    formats = usage.add_mutually_exclusive_group()
    formats.add_argument("--format", type=str.lower, choices=("table", "json", "csv"))
    for name in ("json", "csv"):
        formats.add_argument(
            f"--{name}", dest="format", action="store_const", const=name, help=f"--format {name}"
        )
    usage.set_defaults(format="table")


def _add_mcp_options(mcp: argparse.ArgumentParser) -> None:
    mcp.add_argument("action", type=str.lower, choices=("login", "logout"))
    mcp.add_argument("name", metavar="NAME", help="the server's name in the team file")
    mcp.add_argument(
        "--port", type=_port, default=0, help="the local port for the browser's answer"
    )


def _add_data_commands(add_command: _AddCommand) -> None:
    export = add_command("export", "data", "write the stored conversations as JSONL or Markdown")
    export.add_argument(
        "--format",
        type=_format,
        choices=("jsonl", "markdown"),
        help="default: markdown for a FILE that ends in .md, else jsonl",
    )
    export.add_argument("--room", metavar="ROOM", help="one thread, or a channel with its threads")
    export.add_argument("-o", "--output", type=_file, metavar="FILE", help="default: stdout")

    backup = add_command("backup", "data", "copy the database to a file, even while it is in use")
    backup.add_argument("file", type=_file, metavar="FILE")

    restore = add_command("restore", "data", "put a backup in the database's place")
    restore.add_argument("file", type=_file, metavar="FILE")
    restore.add_argument("--force", action="store_true", help="move an existing SQLite file aside")

    erase = add_command("erase", "data", "erase a room, or what one person wrote, for good")
    erase.add_argument("what", type=str.lower, choices=("room", "person"))
    erase.add_argument("id", metavar="ID", help="a room as for export, or a person's member id")
    erase.add_argument("-y", "--yes", action="store_true", help="ask nothing")

    migrate = add_command(
        "migrate", "data", "bring the database up to date, or move it to Postgres"
    )
    migrate.add_argument("--to", metavar="URL", help="an empty postgresql:// database to copy into")


class _Version(argparse.Action):
    """Like argparse's own `version` action, but it reads the version only when asked."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"panelist {version('panelist')}")
        parser.exit()


def _room(name: str) -> str:
    if not name.strip() or not name.isprintable():
        raise argparse.ArgumentTypeError("give the room a name, in printable characters")
    return name.strip()


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError("give a number from 0 to 65535")
    return int(text)


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 1000:
        raise argparse.ArgumentTypeError("give a number from 1 to 1000")
    return int(text)


def _date(text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise argparse.ArgumentTypeError("give a day as YEAR-MONTH-DAY, like 2027-01-31") from None


def _dimensions(text: str) -> list[str]:
    names = text.lower().replace(",", " ").split()
    if not names or not set(names) <= set(_DIMENSIONS):
        raise argparse.ArgumentTypeError(f"give some of {', '.join(_DIMENSIONS)}")
    return names


def _dashed(choice: str) -> str:
    return "-".join(choice.lower().replace("_", " ").split())


def _format(name: str) -> str:
    return {"md": "markdown", "json": "jsonl"}.get(name.lower(), name.lower())


def _file(name: str) -> Path:
    return Path(name).expanduser()
