import asyncio
import os
from dataclasses import dataclass

import pytest

from tests.servers import postgres
from tests.servers.gateway import PANELIST

postgres_url = postgres.postgres_url


@dataclass
class Done:
    out: str
    error: str


@pytest.fixture
def panelist(tmp_path, clean_environment):
    """Runs the command in the test's folder. `on` is its database, by default panelist.db."""

    async def run(*arguments, on="", status=0):
        process = await asyncio.create_subprocess_exec(
            PANELIST,
            *map(str, arguments),
            cwd=tmp_path,
            env={**os.environ, "PANELIST_DATABASE": str(on)},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        out, error = (stream.decode() for stream in await process.communicate())
        assert process.returncode == status and "Traceback" not in error, error
        return Done(out, error)

    return run
