"""The passages into which shared files are cut, so that they can be searched."""

from collections.abc import Sequence

from panelist.core.store.drivers.database import Queries


class Passages(Queries):
    async def is_indexed(self, path: str, digest: str) -> bool:
        """Whether this version of the file has its passage number 0, which is stored last."""
        rows = await self._db.query(
            "SELECT 1 FROM passages WHERE path = :path AND number = 0 AND digest = :digest",
            path=path,
            digest=digest,
        )
        return bool(rows)

    async def add(self, path: str, digest: str, passages: Sequence[tuple[int, str]]) -> None:
        """Store numbered passages. Those that an interrupted run has stored are skipped."""
        async with self._db.transaction(path):
            for number, text in passages:
                await self._db.query(
                    """INSERT INTO passages (path, digest, number, text)
                       VALUES (:path, :digest, :number, :text) ON CONFLICT DO NOTHING""",
                    path=path,
                    digest=digest,
                    number=number,
                    text=text,
                )

    async def forget_other_versions(self, path: str, digest: str, limit: int) -> bool:
        """Delete up to `limit` outdated passages, number 0 first. Return whether there were any."""
        async with self._db.transaction(path):
            rows = await self._db.query(
                """DELETE FROM passages WHERE path = :path AND number IN (
                       SELECT number FROM passages WHERE path = :path AND digest <> :digest
                       ORDER BY number LIMIT :limit)
                   RETURNING number""",
                path=path,
                digest=digest,
                limit=limit,
            )
        return bool(rows)

    async def forget_file(self, path: str) -> None:
        await self._db.query("DELETE FROM passages WHERE path = :path", path=path)

    async def paths(self) -> list[str]:
        """Return the path of every file that has passages."""
        return [path for (path,) in await self._db.query("SELECT DISTINCT path FROM passages")]
