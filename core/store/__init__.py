"""The store holds all of Panelist's SQL. One set of queries serves both SQLite and Postgres."""

from os import PathLike, fspath
from typing import Self

from panelist.core.store.agents import ChatAgents
from panelist.core.store.attachments import AttachmentTexts
from panelist.core.store.connecting import open_database
from panelist.core.store.decisions import Decisions
from panelist.core.store.drivers.database import Database
from panelist.core.store.files import Files
from panelist.core.store.health import Health
from panelist.core.store.history import History
from panelist.core.store.key_values import KeyValues
from panelist.core.store.maintenance.erasure import Erasure
from panelist.core.store.maintenance.retention import Retention
from panelist.core.store.maintenance.scrub import Scrub
from panelist.core.store.notes import Notes
from panelist.core.store.parts import Parts
from panelist.core.store.passages import Passages
from panelist.core.store.people import People
from panelist.core.store.requests import Requests
from panelist.core.store.rooms import Rooms
from panelist.core.store.schedules import Schedules
from panelist.core.store.search import Search
from panelist.core.store.spend import Spend
from panelist.core.store.tasks import Tasks
from panelist.core.store.tool_calls import ToolCalls
from panelist.core.store.transcripts import Transcripts
from panelist.core.store.trigger_events import TriggerEvents
from panelist.core.store.turns import Turns
from panelist.core.store.uploads import Uploads
from panelist.core.store.usage import UsageLedger


class Store:
    """All stored state, as one group of queries for each table or job.

    Code that changes a room does so inside `store.db.transaction(room.top.key)`.
    """

    def __init__(self, db: Database) -> None:
        self.db = db

        self.rooms = Rooms(db)
        self.history = History(db)
        self.tasks = Tasks(db)
        self.turns = Turns(db)
        self.parts = Parts(db)
        self.files = Files(db)
        self.decisions = Decisions(db)
        self.tool_calls = ToolCalls(db)
        self.spend = Spend(db)
        self.agents = ChatAgents(db)
        self.passages = Passages(db)
        self.usage = UsageLedger(db)
        self.requests = Requests(db)
        self.schedules = Schedules(db)
        self.attachments = AttachmentTexts(db)
        self.notes = Notes(db)
        self.uploads = Uploads(db)
        self.trigger_events = TriggerEvents(db)
        self.key_values = KeyValues(db)

        self.people = People(db)
        self.search = Search(db)
        self.transcripts = Transcripts(db)

        self.health = Health(db)
        self.scrub = Scrub(db)
        self.erasure = Erasure(db, self.scrub)
        self.retention = Retention(db)

    @classmethod
    async def open(cls, location: str | PathLike[str]) -> Self:
        """Open a SQLite path, `:memory:` or a `postgresql://` URL, and bring it up to date."""
        return cls(await open_database(fspath(location)))

    async def close(self) -> None:
        try:
            await self.scrub.finish()
        finally:
            await self.db.close()
