"""Backups. Whichever database it came from, a backup is one SQLite file."""

import os
import sqlite3
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import aiosqlite

from panelist.bot.gateway.lock import gateway_lock
from panelist.core.store import Store, connect, is_postgres
from panelist.core.store.drivers.database import Database
from panelist.core.store.drivers.sqlite import Sqlite
from panelist.core.store.schema import version_of
from panelist.core.store.tables import format_of
from panelist.core.support.clock import now
from panelist.core.support.errors import ConfigError, PanelistError, StoreError

_COMPANIONS = ("-wal", "-shm", "-journal")


@asynccontextmanager
async def existing(database: str) -> AsyncIterator[Database]:
    """The installation's database as it is: never made, and never migrated."""
    missing = ConfigError(
        f"there is no data in {'that Postgres database' if is_postgres(database) else database}; "
        "run this in the gateway's folder, or set PANELIST_DATABASE"
    )
    if not is_postgres(database) and not os.path.isfile(database):
        raise missing
    db = await connect(database)
    try:
        if not await version_of(db):
            raise missing
        yield db
    finally:
        await db.close()


async def back_up(database: str, file: Path) -> None:
    """Write the database as of one moment. A running gateway is not held up."""
    refuse_own_file(database, file)
    if os.path.isfile(file) and file.stat().st_size:
        try:
            async with _reading(file):
                pass
        except ConfigError:
            raise ConfigError(f"{file} exists and is no backup; name another file") from None
    async with existing(database) as db:
        with replacing(file) as draft:
            if isinstance(db, Sqlite):
                await db.query("VACUUM INTO :path", path=str(draft))
            else:
                from panelist.core.store.maintenance.copying import copy_into

                await copy_into(str(draft), db)
                with closing(sqlite3.connect(draft)) as connection:  # one file, readable anywhere
                    connection.execute("PRAGMA journal_mode=DELETE")
            async with _reading(draft) as written:
                await _verify(written)


async def restore(database: str, file: Path, *, force: bool) -> Path | None:
    """Put a backup in the database's place. Returns where the data that was there has gone."""
    refuse_own_file(database, file)
    if is_postgres(database):
        from panelist.core.store.maintenance.copying import copy_into

        with tempfile.TemporaryDirectory() as folder:
            async with _prepared(file, Path(folder) / "backup.db") as store:
                await copy_into(database, store.db)
        return None
    target = Path(database).resolve()
    with _writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
    with gateway_lock(target), replacing(target) as draft:
        async with _prepared(file, draft):
            pass
        if not force and target.exists() and target.stat().st_size:
            raise ConfigError(
                f"{database} already exists; add --force to move it aside and restore in its place"
            )
        return _set_aside(target)


@asynccontextmanager
async def _prepared(file: Path, draft: Path) -> AsyncIterator[Store]:
    """A copy of a sound backup, brought up to date."""
    async with _reading(file) as backup:
        await _verify(backup)
        draft.touch(0o600)
        await backup.query("VACUUM INTO :path", path=str(draft))
    store = await Store.open(draft)
    try:
        # What was asked since the backup has most likely been answered. As after a first start,
        # catching up keeps it as history and answers none of it.
        await store.db.query(
            "UPDATE facts SET value = :now WHERE key LIKE 'first-start:%'", now=str(now())
        )
        yield store
    finally:
        await store.close()


@asynccontextmanager
async def _reading(file: Path) -> AsyncIterator[Sqlite]:
    """A backup, opened so that nothing can change it."""
    try:
        file.open("rb").close()
    except OSError as error:
        raise ConfigError(f"cannot read {file} ({error.strerror}); check the name") from None
    address = f"{file.resolve().as_uri()}?mode=ro"
    db = Sqlite(await aiosqlite.connect(address, uri=True, isolation_level=None), str(file))
    try:
        with _damage_reported(db):
            if not await format_of(db, db.path):
                raise ConfigError(f"{file} is empty; name a file made by `panelist backup`")
        yield db
    finally:
        await db.close()


async def _verify(backup: Sqlite) -> None:
    with _damage_reported(backup):
        if (finding := (await backup.query("PRAGMA integrity_check(1)"))[0][0]) != "ok":
            raise _damaged(backup, finding)


@contextmanager
def _damage_reported(backup: Sqlite) -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        if getattr(error.__cause__, "sqlite_errorname", "").startswith("SQLITE_CORRUPT"):
            raise _damaged(backup, str(error.__cause__)) from None
        raise


def _damaged(backup: Sqlite, finding: str) -> ConfigError:
    return ConfigError(f"{backup.path} is damaged ({finding}); use another backup")


def _set_aside(database: Path) -> Path | None:
    """It may be damaged, or newer than we can read, so it is moved and never copied."""
    if database.exists():
        _require_unused(database)
    stamp = f"{database}.before-restore-{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
    names = (Path(f"{stamp}-{number}" if number else stamp) for number in count())
    aside, moved = next(name for name in names if not name.exists()), False
    # A WAL left behind would be played into the restored file.
    for ending in ("", *_COMPANIONS):
        with suppress(FileNotFoundError):
            os.rename(f"{database}{ending}", f"{aside}{ending}")
            moved = True
    return aside if moved else None


def _require_unused(database: Path) -> None:
    """`panelist chat` and the like take no gateway lock, but SQLite knows of them."""
    try:
        with closing(sqlite3.connect(database, timeout=0, isolation_level=None)) as connection:
            connection.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
    except sqlite3.Error as error:
        if error.sqlite_errorname == "SQLITE_BUSY":
            raise ConfigError(f"another program has {database} open; close it first") from None


def refuse_own_file(database: str, file: Path) -> None:
    own = os.path.realpath(database)
    if os.path.realpath(file) in (own + ending for ending in ("", ".lock", *_COMPANIONS)):
        raise ConfigError(f"{file} is the database itself; name another file")


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """An empty file that only its owner can read. If all goes well, it becomes `file`."""
    file = file.resolve()
    if file.exists() and not file.is_file():
        raise ConfigError(f"{file} is not an ordinary file; give a file's name")
    try:
        handle, name = tempfile.mkstemp(prefix=f".{file.name}.", dir=file.parent)
    except OSError as error:
        raise ConfigError(
            f"cannot write in {file.parent} ({error.strerror}); choose another folder"
        ) from None
    os.close(handle)
    try:
        with _writing(file):
            yield Path(name)
            _sync(name)
            os.replace(name, file)
            with suppress(OSError):  # not every system can sync a folder
                _sync(str(file.parent), os.O_RDONLY)
    finally:
        for ending in ("", *_COMPANIONS):
            Path(name + ending).unlink(missing_ok=True)


def _sync(path: str, mode: int = os.O_RDWR) -> None:
    handle = os.open(path, mode)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


@contextmanager
def _writing(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PanelistError(
            f"cannot write {file} ({error.strerror}); check the disk and the folder"
        ) from None
