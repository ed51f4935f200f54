"""The tables of the job queue that processes on one Postgres share. Procrastinate defines them."""

from pathlib import Path

from panelist.core.store.drivers.database import Database
from panelist.core.store.drivers.postgres import NEEDS_EXTRA
from panelist.core.support.errors import ConfigError

try:
    from procrastinate.schema import SchemaManager
except ImportError:
    raise ConfigError(NEEDS_EXTRA) from None


async def migrate_queue(db: Database) -> None:
    """Create Procrastinate's tables, or apply its newer migrations.

    Procrastinate does not record which of them it has applied, so `queue_version` does.
    """
    files = sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))
    while True:
        async with db.transaction("schema"):
            await db.query("CREATE TABLE IF NOT EXISTS queue_version (migration TEXT NOT NULL)")
            applied = [name for (name,) in await db.query("SELECT migration FROM queue_version")]
            if not applied:
                script, name = SchemaManager.get_schema(), files[-1].name
            elif newer := [file for file in files if file.name > max(applied)]:
                script, name = newer[0].read_text("utf-8"), newer[0].name
            else:
                return
            await db.query(script)
            await db.query("INSERT INTO queue_version VALUES (:name)", name=name)
