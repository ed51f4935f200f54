"""Runs a subcommand, and turns its errors into one line on stderr and an exit status.

`--help` and `--version` must be quick, so each subcommand's module is imported only when it runs.
"""

import argparse
import atexit
import gc
import io
import os
import pkgutil
import sys
from collections.abc import Sequence

from panelist.bot.cli.exit_status import BAD_INPUT, FAILURE, INTERRUPTED
from panelist.bot.cli.parser import build_parser
from panelist.core.support.errors import ConfigError, InteractiveGroupChatError, PanelistError
from panelist.core.support.secrets import redact


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return the exit status."""
    # Without this, Python's last garbage collection spends seconds on litellm's objects.
    atexit.register(gc.freeze)
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        return _run(build_parser().parse_args(argv))
    except PanelistError as error:
        print(f"panelist: {' '.join(redact(str(error)).split())}", file=sys.stderr)
        return BAD_INPUT if isinstance(error, ConfigError | InteractiveGroupChatError) else FAILURE
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return FAILURE
    except Exception:
        import traceback

        print(redact(traceback.format_exc()), end="", file=sys.stderr)
        return FAILURE
    finally:
        _flush_stdout()


def _flush_stdout() -> None:
    """If the reader has gone, as `head` does, discard the rest so that Python exits quietly."""
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _run(args: argparse.Namespace) -> int:
    if args.command == "init":
        # `init` loads no settings, because it must work beside a broken .env. It runs without an
        # event loop, so that Ctrl-C interrupts its questions.
        from panelist.bot.cli.init import init

        return init(args)

    import asyncio
    import logging

    from panelist.bot.config.settings import load_settings
    from panelist.bot.gateway.logs import configure_logs

    settings = load_settings()
    if args.command is None:
        args = build_parser().parse_args(["run" if settings.platforms else "chat"])
    default_level = "info" if args.command == "run" else "error"
    configure_logs(settings.log_format, settings.log_level or default_level)
    if not settings.log_level and args.command not in ("run", "check"):
        # Only Panelist's own warnings are wanted here. `check` shows them as its findings.
        logging.getLogger("panelist").setLevel(logging.WARNING)
    handler = pkgutil.resolve_name(f"panelist.bot.cli.{args.handler}")
    status: int = asyncio.run(handler(args, settings))
    return status
