"""The subcommands that run the engine: run, chat, ask and web."""

import argparse
import gc
import sys
from contextlib import redirect_stdout
from functools import partial
from uuid import uuid4

from panelist.bot.cli.exit_status import INTERRUPTED, SUCCESS
from panelist.bot.config.settings import Settings
from panelist.bot.config.team_file import TeamFile
from panelist.bot.gateway.lifetime import local_engine, opened_engine, prepare, until_signal
from panelist.core.support.errors import ConfigError


async def run(args: argparse.Namespace, settings: Settings) -> int:
    from panelist.bot.gateway.run import STOP_SECONDS, run_gateway

    settings = settings.model_copy(update={"role": args.role or settings.role})
    team_file = TeamFile(settings)
    # A full garbage collection over litellm's objects would stall the loop for about 400 ms, so
    # they are frozen. `serve` does not do this, because its process belongs to the caller.
    # At the default of 700 new objects, the collector would run several times for each reply.
    gc.set_threshold(20_000)
    gateway = run_gateway(team_file.load(), settings, team_file=team_file, prepared=gc.freeze)
    await until_signal(gateway, exit_after=STOP_SECONDS)
    return SUCCESS


async def chat(args: argparse.Namespace, settings: Settings) -> int:
    from panelist.adapters.terminal import chat as terminal
    from panelist.adapters.terminal.adapter import terminal_room

    async def talk() -> int:
        async with local_engine(settings) as engine:
            await terminal.chat(engine, terminal_room(args.room))
        return SUCCESS

    return _status(await until_signal(talk()))


async def ask(args: argparse.Namespace, settings: Settings) -> int:
    from panelist.adapters.terminal import ask as terminal
    from panelist.adapters.terminal.adapter import terminal_room
    from panelist.adapters.terminal.files import attachment_for
    from panelist.adapters.terminal.stdin import read_task

    # Stdin gets lines of its own, so that a code fence in it still starts a line.
    words = [f"\n{read_task(sys.stdin)}\n" if word == "-" else word for word in args.task]
    text = " ".join(words).strip()
    if not text:
        raise ConfigError('the task is empty; try: panelist ask "@analyst hello"')
    files = [attachment_for(path) for path in args.attach]
    room = terminal_room(args.room or f"ask-{uuid4().hex[:12]}")
    replies = sys.stdout

    async def once() -> int:
        team = TeamFile(settings).load()
        async with opened_engine(team, settings.database) as engine:
            ready = partial(prepare, engine, team)
            return await terminal.ask(
                engine, room, text, files, replies=replies, as_json=args.json, prepare=ready
            )

    # What the team's own functions print must not end up among the replies.
    with redirect_stdout(sys.stderr):
        return _status(await until_signal(once()))


async def web(args: argparse.Namespace, settings: Settings) -> int:
    from panelist.adapters.web.server import serve

    async def host() -> None:
        async with local_engine(settings) as engine:
            await serve(engine, port=args.port)

    await until_signal(host())
    return SUCCESS


def _status(status: int | None) -> int:
    """`until_signal` returns None after a signal."""
    return INTERRUPTED if status is None else int(status)
