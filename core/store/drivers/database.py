"""What the queries need from a database driver."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, Literal

Row = Sequence[Any]


class Database(ABC):
    """Runs plain SQL with `:name` placeholders. Every failure is raised as a `StoreError`."""

    dialect: Literal["sqlite", "postgres"]
    shared: bool
    """True if other processes work on the same rooms. Runners must then poll and check claims."""
    on_failure: Callable[[], None] | None = None
    """It is called whenever a statement fails, whoever made it."""

    @abstractmethod
    async def query(self, sql: str, /, **values: Any) -> Sequence[Row]:
        """Run one statement: in the calling task's transaction if it has one, else on its own."""

    async def quick(self, sql: str, /, **values: Any) -> Sequence[Row]:
        """Like `query`, for a statement that an index limits to a few hundred rows.

        A driver may run it on the event loop.
        """
        return await self.query(sql, **values)

    @abstractmethod
    def transaction(self, lock: str, *, durable: bool = False) -> AbstractAsyncContextManager[None]:
        """Commit the block's statements together or not at all. Make no network call inside it.

        Transactions with the same `lock` run one at a time. A nested one joins the outer one.

        A `durable` commit survives a power cut, and so do all commits before it. Use it before
        telling the outside world about a change. Any other work can be done again.
        """

    @abstractmethod
    def snapshot(self) -> AbstractAsyncContextManager[None]:
        """Let the calling task read the database as it is at one moment, blocking no writer."""

    @abstractmethod
    def after_commit(self, action: Callable[[], None]) -> None:
        """Call `action` when the calling task's transaction commits, or now if it has none."""

    @abstractmethod
    async def close(self) -> None: ...


class Queries:
    """A group of queries on one subject."""

    def __init__(self, db: Database) -> None:
        self._db = db


def placeholders(values: Sequence[Any], prefix: str = "v") -> tuple[str, dict[str, Any]]:
    """Return a list of placeholders such as `:v0, :v1`, and the value of each by its name."""
    named = {f"{prefix}{number}": value for number, value in enumerate(values)}
    return ", ".join(f":{name}" for name in named), named
