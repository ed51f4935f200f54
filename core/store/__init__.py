"""The store: plain SQL, one set of queries for SQLite and Postgres."""

from os import PathLike, fspath
from typing import Self

from panelist.core.store.database import Database
from panelist.core.store.erasure import Erasure
from panelist.core.store.facts import ChatAgents, Facts
from panelist.core.store.history import History
from panelist.core.store.parts import Parts
from panelist.core.store.rooms import Rooms
from panelist.core.store.schema import migrate
from panelist.core.store.search import Search
from panelist.core.store.spend import Spend
from panelist.core.store.sqlite import Sqlite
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
        self.erasure = Erasure(db)
        self.agents = ChatAgents(db)

    @classmethod
    async def open(cls, location: str | PathLike[str]) -> Self:
        """Open a SQLite path or `:memory:`, and bring it up to date."""
        db = await Sqlite.connect(fspath(location))
        try:
            await migrate(db)
        except BaseException:
            await db.close()
            raise
        return cls(db)

    async def close(self) -> None:
        await self.db.close()
