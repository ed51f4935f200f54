"""The job queue, with each node as an engine in this process."""

import asyncio
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import pytest

from panelist.core.chat.messages import Message, Room
from panelist.core.store import Store
from panelist.core.support.errors import StoreError
from panelist.core.team import Team
from tests.core.rig import ALICE, GENERAL, Board
from tests.servers.postgres import PostgresServer, sql
from tests.support import until

pytestmark = pytest.mark.slow


class Crew:
    """Two function agents and one platform, which every node shares."""

    def __init__(self):
        self.board, self.calls, self.go_on = Board(), [], asyncio.Event()
        self.go_on.set()

        async def first(transcript):
            self.calls.append("first")
            return "One."

        async def second(transcript):
            self.calls.append("second")
            await self.go_on.wait()
            return "Two."

        self.team = Team(agents=[{"name": f.__name__, "function": f} for f in (first, second)])

    @asynccontextmanager
    async def node(self, url, *, works=True, grace=0, board=None):
        from panelist.bot.gateway.cluster import clustered_engine

        board, opened = board or self.board, asyncio.Event()
        worked = {board.platform: opened} if works else {}
        async with clustered_engine(self.team, url, grace, worked) as engine:
            await engine.attach(board, resume=False)
            opened.set()
            yield engine

    async def ask(self, engine, id="m1", room=GENERAL):
        await engine.inbox.receive(Message(room, id, ALICE, "@first @second go"))

    @property
    def shown(self):
        return [shown.text for shown in self.board.shown]


@pytest.fixture
def crew():
    return Crew()


def jobs(url):
    drains = "FROM procrastinate_jobs WHERE task_name = 'drain' ORDER BY id"
    return sql(url, f"SELECT queue_name, lock, status::text {drains}")


async def drained(url, left=()):
    async with asyncio.timeout(60):
        while await asyncio.to_thread(jobs, url) != list(left):
            await asyncio.sleep(0.1)


async def test_a_job_is_stored_with_its_task_or_not_at_all(crew, postgres_url):
    async with crew.node(postgres_url, works=False) as ingress:
        with suppress(ZeroDivisionError):
            async with ingress.store.db.transaction(GENERAL.key):
                await crew.ask(ingress)
                raise ZeroDivisionError
        assert (jobs(postgres_url), await ingress.queue_depth()) == ([], 0)

        await crew.ask(ingress)
        assert jobs(postgres_url) == [("test", GENERAL.key, "todo")]

        sql(postgres_url, "ALTER TABLE procrastinate_jobs ADD CHECK (id < 0) NOT VALID")
        with pytest.raises(StoreError):
            await crew.ask(ingress, "m2")
        assert await ingress.queue_depth() == 1


async def test_a_worker_takes_only_its_platforms_and_deletes_finished_jobs(crew, postgres_url):
    other, elsewhere = Board(), Room("other", "W", "general")
    other.platform = "other"
    async with crew.node(postgres_url, works=False, board=other) as ingress:
        await crew.ask(ingress, room=elsewhere)
    async with crew.node(postgres_url) as engine:
        await crew.ask(engine)
        await drained(postgres_url, [("other", elsewhere.key, "todo")])
    assert (crew.shown, other.shown) == (["One.", "Two."], [])


@pytest.mark.parametrize(("grace", "calls"), [(0, 5), (60, 4)])
async def test_what_a_stopping_worker_leaves_goes_to_another(crew, postgres_url, grace, calls):
    crew.go_on.clear()
    async with crew.node(postgres_url, grace=grace) as leaving:
        async with leaving.store.db.transaction(GENERAL.key):
            await crew.ask(leaving, "m1")
            await crew.ask(leaving, "m2")
            # So that the second task depends on the first job being run again.
            await leaving.store.db.query("""DELETE FROM procrastinate_jobs WHERE id = (
                       SELECT max(id) FROM procrastinate_jobs WHERE task_name = 'drain')""")
        await until(lambda: "second" in crew.calls and crew.shown)
        if grace:
            asyncio.get_running_loop().call_soon(crew.go_on.set)
    assert crew.shown == (["One.", "Two."] if grace else ["One."])
    assert jobs(postgres_url) == [("test", GENERAL.key, "todo")]

    crew.go_on.set()
    async with crew.node(postgres_url):
        await drained(postgres_url)
    assert (crew.shown, len(crew.calls)) == (["One.", "Two."] * 2, calls)


async def test_a_room_that_failed_is_run_again(crew, postgres_url, caplog):
    async with crew.node(postgres_url) as engine:
        sql(postgres_url, "ALTER TABLE turns ADD CONSTRAINT broken CHECK (agent <> 'second')")
        await crew.ask(engine)
        await until(lambda: "The room will be tried again" in caplog.text)
        await asyncio.to_thread(sql, postgres_url, "ALTER TABLE turns DROP CONSTRAINT broken")
        await drained(postgres_url)
    assert (crew.shown, crew.calls) == (["One.", "Two."], ["first", "second"])


async def test_a_job_that_could_not_be_finished_does_not_lock_its_room(crew, postgres_url, caplog):
    async with crew.node(postgres_url) as engine:
        sql(postgres_url, "ALTER FUNCTION procrastinate_finish_job_v1 RENAME TO away")
        await crew.ask(engine)
        await until(lambda: "worker will start again" in caplog.text)
        sql(postgres_url, "ALTER FUNCTION away RENAME TO procrastinate_finish_job_v1")
        await crew.ask(engine, "m2")
        await drained(postgres_url)
    assert crew.shown == ["One.", "Two."] * 2


async def test_a_discussion_outlives_a_crash_of_the_server(crew, caplog):
    with PostgresServer() as server:
        crew.go_on.clear()
        async with crew.node(server.url()) as engine:
            await crew.ask(engine)
            await until(lambda: "second" in crew.calls and crew.shown)
            await asyncio.to_thread(server.stop, "immediate")
            await until(lambda: "worker will start again" in caplog.text)
            crew.go_on.set()
            await asyncio.to_thread(server.start)
            await crew.ask(engine, "m2")
            await drained(server.url())
    assert crew.shown == ["One.", "Two."] * 2
    assert server.password not in caplog.text


async def test_the_queues_own_tables_are_brought_up_to_date(crew, postgres_url):
    from procrastinate.schema import SchemaManager

    older = sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))[:-3]
    await (await Store.open(postgres_url)).close()
    for file in older:
        sql(postgres_url, file.read_text())
    sql(postgres_url, f"CREATE TABLE queue_version AS SELECT '{older[-1].name}' AS migration")

    crew.go_on.clear()
    async with crew.node(postgres_url) as engine:
        await crew.ask(engine)
        await until(lambda: "second" in crew.calls)
    # Handing a job back needs one of the newest migrations.
    assert jobs(postgres_url) == [("test", GENERAL.key, "todo")]
