"""The store: plain SQL, one set of queries for SQLite and Postgres."""

from os import PathLike, fspath
from typing import Self

from panelist.core.store.drivers.database import Database
from panelist.core.store.drivers.sqlite import Sqlite
from panelist.core.store.facts import ChatAgents, Facts
from panelist.core.store.history import History
from panelist.core.store.maintenance.erasure import Erasure
from panelist.core.store.maintenance.retention import Retention
from panelist.core.store.maintenance.scrub import Scrub
from panelist.core.store.parts import Parts
from panelist.core.store.rooms import Rooms
from panelist.core.store.schema import migrate
from panelist.core.store.search import Search
from panelist.core.store.spend import Spend
from panelist.core.store.tables import format_of
from panelist.core.store.tasks import Tasks
from panelist.core.store.tool_calls import ToolCalls
from panelist.core.store.turns import Turns


class Store:
    """The truth about every room. A write takes `db.transaction(room.top.key)`."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.rooms = Rooms(db)
        self.history = History(db)
        self.search = Search(db)
        self.tasks = Tasks(db)
        self.turns = Turns(db)
        self.parts = Parts(db)
        self.tool_calls = ToolCalls(db)
        self.spend = Spend(db)
        self.facts = Facts(db)
        self.scrub = Scrub(db)
        self.erasure = Erasure(db, self.scrub)
        self.retention = Retention(db)
        self.agents = ChatAgents(db)

    @classmethod
    async def open(cls, location: str | PathLike[str]) -> Self:
        """Open a SQLite path, `:memory:` or a `postgresql://` URL, and bring it up to date."""
        db = await connect(fspath(location))
        try:
            await migrate(db)
        except BaseException:
            await db.close()
            raise
        return cls(db)

    async def close(self) -> None:
        try:
            await self.scrub.finish()
        finally:
            await self.db.close()


def is_postgres(location: str) -> bool:
    return location.startswith(("postgresql://", "postgres://"))


async def connect(location: str) -> Database:
    """The database as it is. A SQLite file that is newer, or not ours, is refused untouched."""
    if is_postgres(location):
        from panelist.core.store.drivers.postgres import Postgres

        return await Postgres.connect(location)
    db = await Sqlite.connect(location)
    try:
        await format_of(db, db.path)
        # From the first write, or each change of a row would leave its old text in the file.
        await db.query("PRAGMA secure_delete=ON")
    except BaseException:
        await db.close()
        raise
    return db
