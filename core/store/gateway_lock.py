"""Allows one gateway for each SQLite file. A second one would answer every message again."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from panelist.core.support.errors import ConfigError


@contextmanager
def gateway_lock(path: str | Path) -> Iterator[None]:
    """Hold the lock on that database, or raise `ConfigError` at once if it is taken.

    The system releases it when the process dies, so a crash leaves nothing to clean up.
    """
    database = Path(path).resolve()
    lock = FileLock(f"{database}.lock", blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise ConfigError(
            f"another gateway is already running on {database}; "
            "stop it first, or set PANELIST_DATABASE to another file"
        ) from None
    except OSError as error:
        raise ConfigError(
            f"PANELIST_DATABASE: cannot write in {database.parent} ({error.strerror}); "
            "choose a folder that this user may write in"
        ) from None
    try:
        yield
    finally:
        lock.release()
