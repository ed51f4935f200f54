"""The files that the team file lists: small ones go in the prompt, and all can be searched."""

import asyncio
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from panelist.core.files.errors import Unreadable
from panelist.core.files.indexing import SharedFile, index_files
from panelist.core.files.kinds import kind_of
from panelist.core.files.reading import text_of
from panelist.core.store import Store
from panelist.core.support.concurrency import BackgroundTasks, wait
from panelist.core.support.errors import ConfigError
from panelist.core.support.secrets import storable
from panelist.core.team import Team

log = logging.getLogger(__name__)

_SMALL_FILE_CHARACTERS = 4000
_SMALL_FILES_TOTAL = 12_000
_MAX_BYTES = 100 * 2**20
_INDEX_AT_ONCE_CHARACTERS = 200_000
_INDEX_WAIT_SECONDS = 10
_NOT_INDEXED = "(The files are still being indexed, so this may be incomplete. Say so.)"


@dataclass(frozen=True, slots=True)
class SharedFiles:
    """The files that an agent may read."""

    names: dict[str, str] = field(default_factory=dict)
    """Maps each file's path in the index to the name that agents know it by."""
    small: dict[str, str] = field(default_factory=dict)
    """Maps the name of each file that fits in the prompt to its text."""
    tables: dict[str, Path] = field(default_factory=dict)
    """Maps the name of each CSV file and workbook to its path."""
    own: frozenset[str] = frozenset()
    """The names of the files that only this agent has."""
    of_agents: Mapping[str, "SharedFiles"] = field(default_factory=dict)
    indexed: asyncio.Event | None = None
    """If the files are indexed in the background, this is set when that is done."""

    def for_agent(self, name: str) -> "SharedFiles":
        """Return the team's files together with the agent's own."""
        return self.of_agents.get(name, self)

    @property
    def large(self) -> list[str]:
        """The names of the files that agents must search."""
        return [name for name in self.names.values() if name not in self.small]

    async def search(self, store: Store, words: str, limit: int) -> str:
        """Return the best `limit` passages, each under the name of its file."""
        is_complete = self.indexed is None or await wait(self.indexed, _INDEX_WAIT_SECONDS)
        found = await store.search.passages(list(self.names), words, limit)
        passages = [f"From {self.names[path]}:\n{text}" for path, text in found]
        return "\n\n".join(passages if is_complete else [*passages, _NOT_INDEXED])


@dataclass(frozen=True, slots=True)
class TeamFiles:
    """The text of every file that a team lists."""

    shared: list[SharedFile]
    own: dict[str, list[SharedFile]]


class FileLibrary:
    """Holds the current team's files, and indexes them."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._indexing = BackgroundTasks("Indexing the shared files")
        self.current = SharedFiles()

    async def use(self, files: TeamFiles) -> None:
        """Switch to these files. Unless they are few, they are indexed in the background."""
        await self.close()
        own_files = [file for own in files.own.values() for file in own]
        everything = list({file.path: file for file in (*files.shared, *own_files)}.values())
        indexed = None
        if sum(len(file.text) for file in everything) <= _INDEX_AT_ONCE_CHARACTERS:
            await index_files(self._store, everything)
        else:
            indexed = asyncio.Event()
            self._indexing.start(index_files(self._store, everything, indexed))
        shared = _with_files(SharedFiles(indexed=indexed), files.shared)
        of_agents = {}
        for agent, own in files.own.items():
            merged = _with_files(shared, own)
            names = frozenset(merged.names.values()) - set(shared.names.values())
            of_agents[agent] = replace(merged, own=names)
        self.current = replace(shared, of_agents=of_agents)

    async def close(self) -> None:
        """Stop indexing. What is left is indexed when the same files are next used."""
        await self._indexing.close()


async def read_team_files(team: Team) -> TeamFiles:
    """Read the files, or raise `ConfigError` if one that the team file names cannot be read."""
    own = {
        agent.name: await _read_all(agent.files, f"files of {agent.name}")
        for agent in team.agents
        if agent.files
    }
    shared = await _read_all(team.shared_files, "shared_files")
    own_paths = [path for agent in team.agents for path in agent.files]
    return TeamFiles(_without_own(shared, team.shared_files, own_paths), own)


def _without_own(
    files: Sequence[SharedFile], shared_paths: Sequence[Path], own_paths: Sequence[Path]
) -> list[SharedFile]:
    """An agent's own files stay its own when they lie inside a shared folder."""
    shared, own = ({path.resolve() for path in paths} for paths in (shared_paths, own_paths))

    def is_shared(file: SharedFile) -> bool:
        listed = [path for path in (file.path, *file.path.parents) if path in shared or path in own]
        return not listed or listed[0] in shared

    return list(filter(is_shared, files))


def _with_files(earlier: SharedFiles, files: Sequence[SharedFile]) -> SharedFiles:
    names, small, tables = dict(earlier.names), dict(earlier.small), dict(earlier.tables)
    characters_left = _SMALL_FILES_TOTAL
    for file in files:
        if str(file.path) in names:
            continue
        name = file.name
        while name in names.values():
            name = f"{file.path.parent.name}/{name}"
        names[str(file.path)] = name
        if len(file.text) <= min(_SMALL_FILE_CHARACTERS, characters_left):
            small[name] = file.text
            characters_left -= len(file.text)
        if file.format != "text":
            tables[name] = file.path
    return replace(earlier, names=names, small=small, tables=tables)


async def _read_all(paths: Sequence[Path], key: str) -> list[SharedFile]:
    """A file that the team file names must be readable. One that is only in a folder is skipped."""
    files = []
    for path in paths:
        if path.is_dir():
            for name, file in await asyncio.to_thread(list, _visible_files(path)):
                try:
                    files.append(await _read(name, file))
                except Unreadable as error:
                    log.warning("The shared file %s is left out: %s", name, error)
        else:
            try:
                files.append(await _read(path.name, path))
            except Unreadable as error:
                cause = error if path.exists() else "there is no such file or folder"
                raise ConfigError(f"{key}: cannot read {path}: {cause}") from None
    return files


def _visible_files(folder: Path) -> Iterator[tuple[str, Path]]:
    """Yield the relative name and the path of each file under `folder` that is not hidden."""
    for file in sorted(folder.rglob("*")):
        relative = file.relative_to(folder)
        # Office keeps a lock file, whose name begins with ~$, beside each open document.
        is_hidden = any(part.startswith((".", "~$")) for part in relative.parts)
        if file.is_file() and not is_hidden:
            yield relative.as_posix(), file


async def _read(name: str, file: Path) -> SharedFile:
    if kind_of(name, "") != "document":
        raise Unreadable("use text, Markdown, CSV, PDF, Word, Excel or PowerPoint")
    try:
        if file.stat().st_size > _MAX_BYTES:
            raise Unreadable(f"it is too large; the limit is {_MAX_BYTES // 2**20} MB")
        data = await asyncio.to_thread(file.read_bytes)
    except OSError as error:
        raise Unreadable(error.strerror) from None
    document = await text_of(name, "", data, channel="shared files")
    if document.left_out:
        log.warning("The shared file %s: %s", name, document.left_out)
    text = await asyncio.to_thread(storable, document.text)
    return SharedFile(file.resolve(), name, text, document.format)
