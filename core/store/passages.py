"""The passages into which shared files are cut, so that they can be searched."""

from collections.abc import Sequence

from panelist.core.store.drivers.database import Queries


class Passages(Queries):
    async def index_file(self, path: str, digest: str, passages: Sequence[str]) -> None:
        """Store a file's passages, unless those of this version are already stored."""
        async with self._db.transaction(path):
            known = await self._db.query(
                "SELECT digest FROM passages WHERE path = :path AND number = 0", path=path
            )
            if known and known[0][0] == digest:
                return
            await self.forget_file(path)
            for number, text in enumerate(passages):
                await self._db.query(
                    """INSERT INTO passages (path, digest, number, text)
                       VALUES (:path, :digest, :number, :text)""",
                    path=path,
                    digest=digest,
                    number=number,
                    text=text,
                )

    async def forget_file(self, path: str) -> None:
        await self._db.query("DELETE FROM passages WHERE path = :path", path=path)

    async def paths(self) -> list[str]:
        """Return the path of every file that has passages."""
        return [path for (path,) in await self._db.query("SELECT DISTINCT path FROM passages")]
