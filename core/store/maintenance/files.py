"""Writes a backup, an export or a restored database so that it appears whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from panelist.core.store.connecting import remove_sqlite_file
from panelist.core.store.drivers.sqlite import SQLITE_ENDINGS
from panelist.core.support.errors import ConfigError, PanelistError


def refuse_own_file(database: str, file: Path) -> None:
    """Raise `ConfigError` if `file` is the database, or one of the files that go with it."""
    own_files = [os.path.realpath(database) + ending for ending in (*SQLITE_ENDINGS, ".lock")]
    if os.path.realpath(file) in own_files:
        raise ConfigError(f"{file} is the database itself; name another file")


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """Yield an empty file that only its owner can read. On success, it replaces `file`."""
    file = file.resolve()
    if file.exists() and not file.is_file():
        raise ConfigError(f"{file} is not an ordinary file; give a file's name")
    try:
        handle, draft = tempfile.mkstemp(prefix=f".{file.name}.", dir=file.parent)
    except OSError as error:
        raise ConfigError(
            f"cannot write in {file.parent} ({error.strerror}); choose another folder"
        ) from None
    os.close(handle)
    try:
        with reporting_write_errors(file):
            yield Path(draft)
            _sync(draft, os.O_RDWR)
            os.replace(draft, file)
            with suppress(OSError):  # Not every system can sync a folder.
                _sync(str(file.parent), os.O_RDONLY)
    finally:
        remove_sqlite_file(Path(draft))


@contextmanager
def reporting_write_errors(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PanelistError(
            f"cannot write {file} ({error.strerror}); check the disk and the folder"
        ) from None


def _sync(path: str, mode: int) -> None:
    handle = os.open(path, mode)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
