"""Finds the team file, loads it, and follows its changes."""

import asyncio
import importlib
import logging
import sys
import tomllib
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from panelist.bot.config.settings import Settings
from panelist.bot.config.team_keys import LISTED_TABLES, exact_keys, item_label
from panelist.bot.config.templates import template
from panelist.bot.config.text_file import read_text
from panelist.bot.config.toml_text import parse_toml
from panelist.bot.config.validation_messages import describe_validation_error
from panelist.core.inbox.hints import wrong_name
from panelist.core.support.errors import ConfigError, PanelistError, describe_error
from panelist.core.support.secrets import redact
from panelist.core.team import Team
from panelist.core.team.mcp import with_server_files
from panelist.core.team.mentions import read_mentions

DEFAULT_PATH = Path("panelist.toml")

_log = logging.getLogger(__name__)


def load_team(path: Path) -> Team:
    """Load the team in that file. A `ConfigError` names the file, the key and the fix."""
    return _load(path, cards=[])


def _load(path: Path, cards: list[Path]) -> Team:
    """The path of each character card that the file names is added to `cards`."""
    document = parse_toml(read_text(path), path)
    folder = path.absolute().parent
    try:
        document = with_server_files(exact_keys(document), folder, read_text)
        document.setdefault("agents", _built_in()["agents"])
        if not document["agents"]:
            raise ValueError("agents: the list is empty; remove it to get the built-in team")
        for agent in document["agents"]:
            if isinstance(agent.get("card"), str):
                agent["card"] = folder / Path(agent["card"]).expanduser()
                cards.append(agent["card"])
        with _importing_from(folder):
            team = Team.model_validate(document)
        _check_tasks(team)
        return _with_full_paths(team, folder)
    except ValidationError as error:
        first = error.errors()[0]
        place = _place(first["loc"], document)
        raise ConfigError(f"{path}: {place}{describe_validation_error(first)}") from None
    except ValueError as error:
        raise ConfigError(f"{path}: {error}") from None


class _FileVersion(NamedTuple):
    size: int
    modified_at: int
    changed_at: int
    inode: int


class TeamFile:
    """The installation's team file, which need not exist unless `PANELIST_CONFIG` names it."""

    def __init__(self, settings: Settings) -> None:
        self.path = (settings.config or DEFAULT_PATH).expanduser()
        self._required = settings.config is not None
        self._cards: list[Path] = []
        self._loaded: list[_FileVersion | None] = []

    def load(self) -> Team:
        if _version(self.path):
            return self._load()
        self._loaded = [None]
        if self._required:
            raise ConfigError(
                f"PANELIST_CONFIG: there is no file {self.path}; "
                "correct the path, or unset it to get the built-in team"
            )
        return Team.model_validate(_built_in())

    async def watch(
        self,
        apply: Callable[[Team], Awaitable[None]],
        report: Callable[[str], Awaitable[None]],
        interval: float = 0.5,
    ) -> None:
        """Follow edits to the file and its character cards since `load`, until cancelled.

        `apply` gets each valid team. `report` gets the reason why each edit was refused, or "".
        This polls, because change notifications do not work on network and container mounts.
        """
        seen = self._loaded
        while True:
            await asyncio.sleep(interval)
            previous, seen = seen, [_version(file) for file in (self.path, *self._cards)]
            # An editor empties or removes the file while it saves, so wait for it to hold still.
            if seen != previous or seen == self._loaded:
                continue
            self._loaded = seen
            try:
                if not seen[0] or not seen[0].size:
                    raise ConfigError(f"{self.path}: the file is empty or gone")
                team = await asyncio.to_thread(self._load)
                await apply(team)
            except Exception as error:
                unforeseen = not isinstance(error, PanelistError)
                _log.error("keeping the old team: %s", error, exc_info=unforeseen)
                await report(describe_error(error) if unforeseen else redact(str(error)))
            else:
                _log.info("reloaded %s: %s", self.path, ", ".join(team.names))
                await report("")

    def _load(self) -> Team:
        own_version = _version(self.path)
        self._cards = []
        try:
            return _load(self.path, self._cards)
        finally:
            self._loaded = [own_version, *map(_version, self._cards)]


def _version(path: Path) -> _FileVersion | None:
    try:
        stat = path.stat()
    except OSError:
        return None
    return _FileVersion(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino)


def _built_in() -> dict[str, Any]:
    return tomllib.loads(template("general"))


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Put the folder first on `sys.path` while the team's own modules are imported.

    Afterwards it stays last on the path. Those modules can still import their neighbours, but a
    file there that has a library's name cannot replace the library.
    """
    entry = str(folder)
    if entry not in sys.path:
        sys.path.append(entry)
    sys.path.insert(0, entry)
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(entry)


def _check_tasks(team: Team) -> None:
    """Refuse a misspelt mention now, since otherwise it would show only when its task is due."""
    tables = [("schedule", table.name, table.task) for table in team.schedules]
    tables += [("trigger", table.name, table.task) for table in team.triggers]
    for kind, name, task in tables:
        if hint := wrong_name(task, read_mentions(task, team), team, (), for_us=True):
            raise ValueError(f"{kind} {name}: task: {hint}")


def _with_full_paths(team: Team, folder: Path) -> Team:
    """Find the shared files, and each agent's own, from the team file's folder."""

    def full_paths(key: str, files: tuple[Path, ...]) -> tuple[Path, ...]:
        for file in files:
            if not (folder / file.expanduser()).exists():
                raise ValueError(
                    f"{key}: there is no {str(file)!r}; "
                    "give its path from the team file's folder, with / between folders"
                )
        return tuple(folder / file.expanduser() for file in files)

    agents = tuple(
        agent.model_copy(update={"files": full_paths(f"agent {agent.name}: files", agent.files)})
        if agent.files
        else agent
        for agent in team.agents
    )
    shared_files = full_paths("shared_files", team.shared_files)
    return team.model_copy(update={"agents": agents, "shared_files": shared_files})


def _place(location: tuple[int | str, ...], document: dict[str, Any]) -> str:
    """Describe where in the file a pydantic error is, as in `agent critic: temperature: `."""
    prefix = ""
    match location:
        case (str() as table, int() as index, *_) if table in LISTED_TABLES:
            prefix = item_label(table, index, document[table][index]) + ": "
            location = location[2:]
    # What follows a list's index is pydantic's name for a member of a union.
    keys = []
    for key in location:
        if isinstance(key, int):
            break
        keys.append(key)
    return prefix + (".".join(keys) + ": " if keys else "")
