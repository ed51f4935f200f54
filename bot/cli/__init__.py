"""The `panelist` command. Anything slow to import waits until a subcommand needs it."""

import argparse
import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any

from panelist.bot.cli.data_options import add_commands
from panelist.bot.config.templates import TEMPLATES
from panelist.core.support.errors import ConfigError, InteractiveGroupChatError, PanelistError
from panelist.core.support.secrets import redact

if TYPE_CHECKING:
    from panelist.bot.config.settings import Settings

INTERRUPTED = 130
Handler = Callable[[argparse.Namespace, "Settings"], Awaitable[int]]


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status 0 on success, 2 for bad input or settings, 1 for any other failure."""
    # Otherwise Python's last collection spends seconds on litellm's objects.
    atexit.register(gc.freeze)
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        return _dispatch(build_parser().parse_args(argv))
    except PanelistError as error:
        print(f"panelist: {' '.join(redact(str(error)).split())}", file=sys.stderr)
        return 2 if isinstance(error, ConfigError | InteractiveGroupChatError) else 1
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return 1
    except Exception:
        import traceback

        print(redact(traceback.format_exc()), end="", file=sys.stderr)
        return 1
    finally:
        _flush()


def _flush() -> None:
    """When the reader has gone, as `head` does, Python would complain of it at exit."""
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _dispatch(args: argparse.Namespace) -> int:
    if args.command == "init":
        # It must work beside a broken .env, and without a loop Ctrl-C interrupts its questions.
        from panelist.bot.cli.init import init

        return init(args)

    import asyncio

    from panelist.bot.config.settings import load_settings
    from panelist.bot.gateway.logs import configure_logs

    settings = load_settings()
    if args.command is None:
        args = build_parser().parse_args(["run" if settings.has_platform else "chat"])
    # Elsewhere the owner reads the same trouble as a notice or a finding.
    usual = "info" if args.command == "run" else "error"
    configure_logs(settings.log_format, settings.log_level or usual)
    status: int = asyncio.run(args.handler(args, settings))
    return status


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="panelist",
        description="A team of AI agents for Slack, Discord, the terminal and the browser.",
        epilog="With no command: run if a platform's token is set, else chat. "
        "Settings come from the environment and .env; the team from panelist.toml.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")

    def command(name: str, summary: str, module: str = "running") -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.set_defaults(handler=_lazy(module, name))
        return added

    command("run", "serve the team to Slack and Discord").add_argument(
        "--role",
        choices=("all", "ingress", "worker"),
        help="on Postgres: only receive events, or only run discussions; overrides PANELIST_ROLE",
    )
    command("chat", "talk to the team in this terminal").add_argument(
        "--room", type=_room, default="main", metavar="NAME", help="the room (default: main)"
    )
    ask = command("ask", "give the team one task and print the replies")
    ask.add_argument("task", nargs="+", type=_task, metavar="TASK", help="the text; - reads stdin")
    ask.add_argument("--json", action="store_true", help="print one JSON object for each turn")
    ask.add_argument("--room", type=_room, metavar="NAME", help="continue that room")
    command("web", "talk to the team in a browser").add_argument(
        "--port", type=_port, default=0, help="on 127.0.0.1 (default: any free port)"
    )
    _add_init_options(commands.add_parser("init", help="write .env and a team file"))
    command("check", "try the tokens, models, MCP servers and database", "check")
    add_commands(commands)
    return parser


def _add_init_options(init: argparse.ArgumentParser) -> None:
    init.description = (
        "Write .env and panelist.toml here, never overwriting, and print the links that make "
        "the Slack app and invite the Discord bot. In a terminal, it asks what no option answers."
    )
    init.add_argument("--template", type=_dashed, choices=TEMPLATES, help="default: general")
    init.add_argument("--platform", type=_dashed, choices=("slack", "discord", "both", "none"))
    init.add_argument("--model", metavar="NAME", help="any litellm name, or local")
    init.add_argument("--slack-url", metavar="URL", help="your https:// address, for Slack by HTTP")
    init.add_argument("--discord-app-id", metavar="ID", help="for the invite link")
    init.add_argument("-y", "--yes", action="store_true", help="ask nothing")


def _lazy(module: str, name: str) -> Handler:
    async def handler(args: argparse.Namespace, settings: "Settings") -> int:
        real: Handler = getattr(importlib.import_module(f"panelist.bot.cli.{module}"), name)
        return await real(args, settings)

    return handler


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"panelist {version('panelist')}")
        parser.exit()


def _task(word: str) -> str:
    # On lines of its own, so that a code fence in it still opens a line.
    return "\n" + sys.stdin.read().removeprefix("\ufeff") + "\n" if word == "-" else word


def _room(name: str) -> str:
    if not name.strip() or not name.isprintable():
        raise argparse.ArgumentTypeError("give the room a name, in printable characters")
    return name.strip()


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError("give a number from 0 to 65535")
    return int(text)


def _dashed(choice: str) -> str:
    return "-".join(choice.lower().replace("_", " ").split())
