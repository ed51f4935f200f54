"""Makes and restores backups. A backup is one SQLite file, whichever database it came from."""

import os
import sqlite3
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from panelist.core.store.connecting import existing_database, is_postgres, open_database
from panelist.core.store.drivers.database import Database
from panelist.core.store.drivers.sqlite import SQLITE_ENDINGS, Sqlite, is_damage, sqlite_error_name
from panelist.core.store.gateway_lock import gateway_lock
from panelist.core.store.key_values import KeyValues
from panelist.core.store.maintenance.copying import copy_into
from panelist.core.store.maintenance.files import (
    refuse_own_file,
    replacing,
    reporting_write_errors,
)
from panelist.core.store.schema import format_of
from panelist.core.support.errors import ConfigError, StoreError


async def back_up(database: str, file: Path) -> None:
    """Write the database to `file` as it is at one moment. A running gateway is not held up."""
    refuse_own_file(database, file)
    if _has_content(file):
        try:
            async with _opened_backup(file):
                pass
        except ConfigError:
            raise ConfigError(f"{file} exists and is no backup; name another file") from None
    async with existing_database(database) as db:
        with replacing(file) as draft:
            if db.dialect == "sqlite":
                await db.query("VACUUM INTO :path", path=str(draft))
            else:
                await copy_into(str(draft), db)
                # Without a WAL the backup is a single file, which opens on a read-only disk too.
                with closing(sqlite3.connect(draft)) as connection:
                    connection.execute("PRAGMA journal_mode=DELETE")
            async with _opened_backup(draft) as written:
                await _check_integrity(written)


async def restore(database: str, file: Path, *, force: bool) -> Path | None:
    """Put a backup in the database's place. Return the new path of the old database, if any."""
    refuse_own_file(database, file)
    if is_postgres(database):
        with tempfile.TemporaryDirectory() as folder:
            async with _upgraded_copy(file, Path(folder) / "backup.db") as copy:
                await copy_into(database, copy)
        return None
    target = Path(database).resolve()
    with reporting_write_errors(target):
        target.parent.mkdir(parents=True, exist_ok=True)
    with gateway_lock(target), replacing(target) as draft:
        async with _upgraded_copy(file, draft):
            pass
        if _has_content(target) and not force:
            raise ConfigError(
                f"{database} already exists; add --force to move it aside and restore in its place"
            )
        return _move_aside(target)


def _has_content(file: Path) -> bool:
    return os.path.isfile(file) and file.stat().st_size > 0


@asynccontextmanager
async def _upgraded_copy(file: Path, draft: Path) -> AsyncIterator[Database]:
    """Check the backup, copy it to `draft`, and bring the copy up to date."""
    async with _opened_backup(file) as backup:
        await _check_integrity(backup)
        draft.touch(0o600)
        await backup.query("VACUUM INTO :path", path=str(draft))
    db = await open_database(str(draft))
    try:
        # What people asked after the backup was made has most likely been answered. After a first
        # start, a catch-up stores older messages as history and answers none of them.
        await KeyValues(db).reset_first_starts()
        yield db
    finally:
        await db.close()


@asynccontextmanager
async def _opened_backup(file: Path) -> AsyncIterator[Sqlite]:
    """Open a backup read-only, and refuse a file that is not one."""
    try:
        file.open("rb").close()
    except OSError as error:
        raise ConfigError(f"cannot read {file} ({error.strerror}); check the name") from None
    db = await Sqlite.connect_read_only(file)
    try:
        with _reporting_damage(db):
            if not await format_of(db, db.path):
                raise ConfigError(f"{file} is empty; name a file made by `panelist backup`")
        yield db
    finally:
        await db.close()


async def _check_integrity(backup: Sqlite) -> None:
    with _reporting_damage(backup):
        rows = await backup.query("PRAGMA integrity_check(1)")
    finding = rows[0][0]
    if finding != "ok":
        raise _damaged(backup, finding)


@contextmanager
def _reporting_damage(backup: Sqlite) -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        if is_damage(error.__cause__):
            raise _damaged(backup, str(error.__cause__)) from None
        raise


def _damaged(backup: Sqlite, finding: str) -> ConfigError:
    return ConfigError(f"{backup.path} is damaged ({finding}); use another backup")


def _move_aside(database: Path) -> Path | None:
    """Rename the database's files. It may be damaged or too new to read, so it is not copied."""
    if database.exists():
        _require_unused(database)
    stamped = f"{database}.before-restore-{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
    aside = Path(stamped)
    number = 0
    while aside.exists():
        number += 1
        aside = Path(f"{stamped}-{number}")
    moved = False
    # The WAL must move too, or SQLite would replay it into the restored file.
    for ending in SQLITE_ENDINGS:
        with suppress(FileNotFoundError):
            os.rename(f"{database}{ending}", f"{aside}{ending}")
            moved = True
    return aside if moved else None


def _require_unused(database: Path) -> None:
    """Ask SQLite whether the file is in use. `panelist chat` and the like take no gateway lock."""
    try:
        with closing(sqlite3.connect(database, timeout=0, isolation_level=None)) as connection:
            connection.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
    except sqlite3.Error as error:
        if sqlite_error_name(error) == "SQLITE_BUSY":
            raise ConfigError(f"another program has {database} open; close it first") from None
