"""The options of the subcommands that look after the data. Imported for `--help`, so kept light."""

import argparse
from pathlib import Path
from typing import Any


def add_commands(commands: "argparse._SubParsersAction[Any]") -> None:
    def command(name: str, summary: str) -> argparse.ArgumentParser:
        added: argparse.ArgumentParser = commands.add_parser(
            name, help=summary, description=summary
        )
        added.set_defaults(handler=_handle)
        return added

    export = command("export", "write the stored conversations as JSONL or Markdown")
    export.add_argument(
        "--format",
        type=_format,
        choices=("jsonl", "markdown"),
        help="default: markdown for a FILE that ends in .md, else jsonl",
    )
    export.add_argument("--room", metavar="ROOM", help="one thread, or a channel with its threads")
    export.add_argument("-o", "--output", type=_file, metavar="FILE", help="default: stdout")

    backup = command("backup", "copy the database to a file, even while it is in use")
    backup.add_argument("file", type=_file, metavar="FILE")

    restore = command("restore", "put a backup in the database's place")
    restore.add_argument("file", type=_file, metavar="FILE")
    restore.add_argument("--force", action="store_true", help="move an existing SQLite file aside")

    erase = command("erase", "erase a room, or what one person wrote, for good")
    erase.add_argument("what", type=str.lower, choices=("room", "person"))
    erase.add_argument("id", metavar="ID", help="a room as for export, or a person's member id")
    erase.add_argument("-y", "--yes", action="store_true", help="ask nothing")

    migrate = command("migrate", "bring the database up to date, or move it to Postgres")
    migrate.add_argument("--to", metavar="URL", help="an empty postgresql:// database to copy into")


async def _handle(args: argparse.Namespace, settings: Any) -> int:
    from panelist.bot.cli import data_commands

    await getattr(data_commands, args.command)(args, settings)
    return 0


def _format(name: str) -> str:
    return {"md": "markdown", "json": "jsonl"}.get(name.lower(), name.lower())


def _file(name: str) -> Path:
    return Path(name).expanduser()
