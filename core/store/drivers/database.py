"""What the queries need from a database driver."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, Literal

Row = Sequence[Any]


class Database(ABC):
    """Plain SQL with `:name` placeholders. Every failure is a `StoreError`."""

    dialect: Literal["sqlite", "postgres"]
    shared: bool
    """Whether other processes work on the same rooms, so that runners must poll and be fenced."""

    @abstractmethod
    async def query(self, sql: str, /, **values: Any) -> Sequence[Row]:
        """Run one statement: in the calling task's transaction if it has one, else on its own."""

    async def quick(self, sql: str, /, **values: Any) -> Sequence[Row]:
        """`query`, for a statement that an index bounds to a few hundred rows at most."""
        return await self.query(sql, **values)

    @abstractmethod
    def transaction(self, lock: str, *, durable: bool = False) -> AbstractAsyncContextManager[None]:
        """All or nothing, one at a time for each `lock`. A nested one joins the outer one.

        A `durable` commit, and all before it, survives a power cut. It is for what we are about to
        tell the outside world; anything else can be done again. No network call belongs inside.
        """

    @abstractmethod
    def after_commit(self, action: Callable[[], None]) -> None:
        """Call `action` when the calling task's transaction commits, or now if it has none."""

    @abstractmethod
    async def close(self) -> None: ...


class Queries:
    """A group of queries on one subject."""

    def __init__(self, db: Database) -> None:
        self._db = db
