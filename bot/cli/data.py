"""The subcommands that look after the data: export, backup, restore, erase and migrate."""

import argparse
import os
import signal
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from panelist.bot.cli.exit_status import SUCCESS
from panelist.bot.config.settings import Settings
from panelist.core.store import Store, schema
from panelist.core.store.connecting import existing_database, is_postgres
from panelist.core.store.gateway_lock import gateway_lock
from panelist.core.store.maintenance import backups
from panelist.core.store.maintenance.copying import copy_into
from panelist.core.store.maintenance.export import formatter, records, room_named, stored_rooms
from panelist.core.store.maintenance.files import refuse_own_file, replacing
from panelist.core.support.errors import ConfigError, PanelistError


async def export(args: argparse.Namespace, settings: Settings) -> int:
    file: Path | None = None if str(args.output) == "-" else args.output
    by_name = "markdown" if file and file.suffix.lower() in (".md", ".markdown") else "jsonl"
    show = formatter(args.format or by_name)
    if file:
        refuse_own_file(settings.database, file)
    async with existing_store(settings) as store:
        rooms = await stored_rooms(store.db)
        only = None if args.room is None else room_named(args.room, rooms)
        with _output(file) as output:
            async for record in records(store.db, rooms, only):
                output.write(show(record).encode())
    return SUCCESS


async def backup(args: argparse.Namespace, settings: Settings) -> int:
    await backups.back_up(settings.database, args.file)
    print(f"Backed up to {args.file} ({args.file.stat().st_size:,} bytes).")
    return SUCCESS


async def restore(args: argparse.Namespace, settings: Settings) -> int:
    aside = await backups.restore(settings.database, args.file, force=args.force)
    print(f"Restored {args.file}." + (f" The earlier database is now {aside}." if aside else ""))
    return SUCCESS


async def erase(args: argparse.Namespace, settings: Settings) -> int:
    """No room is woken. A gateway's runner notices the stop, at the latest when its turn ends."""
    async with existing_store(settings) as store:
        if args.what == "room":
            room = room_named(args.id, await stored_rooms(store.db))
            _confirm(args, f"all that was said in {room.key}")
            count, _ = await store.erasure.room(room)
        else:
            person = args.id.strip("<@!> ").partition("|")[0]
            if not person:
                raise ConfigError("give the person's member id, the `author` of `panelist export`")
            _confirm(args, f"all that {person} wrote, in every workspace")
            count, _ = await store.erasure.person(None, person)
        scrubbed = await store.scrub.finish()
    if args.what == "person" and not count:
        raise ConfigError(
            f"no message by {args.id!r} is stored; "
            "give their member id, the `author` of `panelist export`"
        )
    print(f"Erased {count} stored messages.")
    if not scrubbed:
        raise PanelistError(
            "their bytes may still be in the database's files, which are in use or on a full "
            "disk; a running gateway tries again every minute"
        )
    return SUCCESS


async def migrate(args: argparse.Namespace, settings: Settings) -> int:
    if args.to is not None:
        await _move_to_postgres(settings, args.to)
        return SUCCESS
    store = await Store.open(settings.database)
    try:
        if settings.uses_postgres:
            from panelist.core.store.maintenance.queue_schema import migrate_queue

            await migrate_queue(store.db)
    finally:
        await store.close()
    print(f"The database is up to date, at format {schema.VERSION}.")
    return SUCCESS


async def _move_to_postgres(settings: Settings, url: str) -> None:
    if not is_postgres(url):
        raise ConfigError("--to takes a URL like postgresql://USER@HOST/DATABASE")
    if settings.uses_postgres:
        raise ConfigError(
            "PANELIST_DATABASE already names Postgres; set it to the SQLite file that is to move"
        )
    async with existing_store(settings) as store:
        with gateway_lock(settings.database):
            rows = await copy_into(url, store.db)
    print(
        f"Copied and verified {sum(rows.values()):,} rows, with {rows['messages']:,} messages in "
        f"{rows['rooms']:,} rooms.\nNow set PANELIST_DATABASE to that URL and start Panelist. "
        f"{settings.database} is kept; a gateway started on it would repeat replies."
    )


@asynccontextmanager
async def existing_store(settings: Settings) -> AsyncIterator[Store]:
    async with existing_database(settings.database) as db:
        await schema.migrate(db)
        yield Store(db)


@contextmanager
def _output(file: Path | None) -> Iterator[BinaryIO]:
    if file:
        with replacing(file) as draft, draft.open("wb") as output:
            yield output
        return
    try:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    except BrokenPipeError:  # The reader has gone. Python would fail again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _confirm(args: argparse.Namespace, subject: str) -> None:
    if args.yes:
        return
    if not sys.stdin.isatty():
        raise ConfigError(f"this would erase {subject}, for good; add --yes to go ahead")
    answer = ""
    # With the event loop's handler, Ctrl-C would take effect only after the answer.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with suppress(EOFError):
            answer = input(f"Erase {subject}, for good? [y/N] ")
    finally:
        signal.signal(signal.SIGINT, handler)
    if answer.strip().lower() not in ("y", "yes"):
        raise PanelistError("nothing was erased")
