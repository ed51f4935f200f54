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
from panelist.bot.config.team_keys import agent_label, exact_keys
from panelist.bot.config.templates import template
from panelist.bot.config.text_file import read_text
from panelist.bot.config.toml_text import parse_toml
from panelist.bot.config.validation_messages import describe_validation_error
from panelist.core.support.errors import ConfigError, PanelistError
from panelist.core.team import Team

DEFAULT_PATH = Path("panelist.toml")

_log = logging.getLogger(__name__)


def load_team(path: Path) -> Team:
    """Load the team in that file. A `ConfigError` names the file, the key and the fix."""
    document = parse_toml(read_text(path), path)
    folder = path.absolute().parent
    try:
        document = exact_keys(document)
        document.setdefault("agents", _built_in()["agents"])
        if not document["agents"]:
            raise ValueError("agents: the list is empty; remove it to get the built-in team")
        with _importing_from(folder):
            team = Team.model_validate(document)
        files = tuple(_shared_file(folder, file) for file in team.shared_files)
    except ValidationError as error:
        first = error.errors()[0]
        place = _place(first["loc"], document)
        raise ConfigError(f"{path}: {place}{describe_validation_error(first)}") from None
    except ValueError as error:
        raise ConfigError(f"{path}: {error}") from None
    return team.model_copy(update={"shared_files": files})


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
        self._loaded: _FileVersion | None = None

    def load(self) -> Team:
        self._loaded = self._version()
        if self._loaded:
            return load_team(self.path)
        if self._required:
            raise ConfigError(
                f"PANELIST_CONFIG: there is no file {self.path}; "
                "correct the path, or unset it to get the built-in team"
            )
        return Team.model_validate(_built_in())

    async def watch(self, apply: Callable[[Team], Awaitable[None]], interval: float = 0.5) -> None:
        """Call `apply` with the new team after each valid edit since `load`, until cancelled.

        This polls, because change notifications do not work on network and container mounts.
        """
        seen = self._loaded
        while True:
            await asyncio.sleep(interval)
            previous, seen = seen, self._version()
            # An editor empties or removes the file while it saves, so wait for it to hold still.
            if seen != previous or seen == self._loaded:
                continue
            self._loaded = seen
            try:
                if not seen or not seen.size:
                    raise ConfigError(f"{self.path}: the file is empty or gone")
                team = await asyncio.to_thread(load_team, self.path)
                await apply(team)
            except Exception as error:
                unforeseen = not isinstance(error, PanelistError)
                _log.error("keeping the old team: %s", error, exc_info=unforeseen)
            else:
                _log.info("reloaded %s: %s", self.path, ", ".join(team.names))

    def _version(self) -> _FileVersion | None:
        try:
            stat = self.path.stat()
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


def _shared_file(folder: Path, file: Path) -> Path:
    found = folder / file.expanduser()
    if not found.exists():
        raise ValueError(
            f"shared_files: there is no {str(file)!r}; "
            "give its path from the team file's folder, with / between folders"
        )
    return found


def _place(location: tuple[int | str, ...], document: dict[str, Any]) -> str:
    """Describe where in the file a pydantic error is, as in `agent critic: temperature: `."""
    prefix = ""
    if len(location) > 1 and location[0] == "agents" and isinstance(location[1], int):
        prefix = agent_label(location[1], document["agents"][location[1]]) + ": "
        location = location[2:]
    # What follows a list's index is pydantic's name for a member of a union.
    keys = []
    for key in location:
        if isinstance(key, int):
            break
        keys.append(key)
    return prefix + (".".join(keys) + ": " if keys else "")
