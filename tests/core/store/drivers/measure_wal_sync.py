"""Compares the SQLite driver's own sync of the WAL with `PRAGMA synchronous=FULL`.

    python -m tests.core.store.drivers.measure_wal_sync [FOLDER]

FOLDER must be on the disk of interest, and is the current folder by default. Several tasks each
make durable commits of one small row. Meanwhile another task sleeps for 1 ms at a time, and records
how late the event loop wakes it. The variants take turns. Each figure is a median of the rounds.
"""

import asyncio
import statistics
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

from panelist.core.store import Store
from panelist.core.store.drivers.sqlite import Sqlite
from panelist.core.store.schema import migrate

COMMITS = 400
ROUNDS = 5
TICK_SECONDS = 0.001


class FullOnTheLoop(Sqlite):
    """Lets SQLite sync inside each commit, which runs on the event loop."""

    @asynccontextmanager
    async def transaction(self, lock, *, durable=False):
        async with super().transaction(lock):
            yield

    async def _on_loop(self, sql, values):
        return await super()._on_loop(sql.replace("synchronous=NORMAL", "synchronous=FULL"), values)


class FullOnTheThread(FullOnTheLoop):
    """Lets SQLite sync inside each commit, which runs on aiosqlite's thread."""

    async def _on_loop(self, sql, values):
        if sql == "COMMIT":
            return await self._on_thread(sql, values)
        return await super()._on_loop(sql, values)


VARIANTS = {"own sync": Sqlite, "FULL, on the loop": FullOnTheLoop, "FULL, thread": FullOnTheThread}


async def measure(driver, folder, writers):
    """Return the commits a second, and the event loop's longest delay in seconds."""
    delays = []

    async def watch_the_loop():
        while True:
            due = time.perf_counter() + TICK_SECONDS
            await asyncio.sleep(TICK_SECONDS)
            delays.append(time.perf_counter() - due)

    async def write(writer):
        for number in range(COMMITS // writers):
            await store.key_values.set(f"{writer}:{number}", "x" * 200)
            await asyncio.sleep(0)  # In the gateway, each commit answers a separate event.

    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        store = Store(await driver.connect(str(Path(scratch) / "measure.db")))
        await migrate(store.db)
        watching = asyncio.create_task(watch_the_loop())
        began = time.perf_counter()
        await asyncio.gather(*(write(writer) for writer in range(writers)))
        seconds = time.perf_counter() - began
        watching.cancel()
        await store.close()
    return COMMITS / seconds, max(delays)


async def main(folder):
    for writers in (1, 50):
        rounds = {name: [] for name in VARIANTS}
        for _ in range(ROUNDS):
            for name, driver in VARIANTS.items():
                rounds[name].append(await measure(driver, folder, writers))
        for name, results in rounds.items():
            rate = statistics.median(rate for rate, _ in results)
            delay = statistics.median(delay for _, delay in results)
            print(
                f"{writers:>2} writers  {name:<18} {rate:>7,.0f} commits a second, "
                f"longest delay {delay * 1000:.1f} ms"
            )


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1] if len(sys.argv) > 1 else "."))
