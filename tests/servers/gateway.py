"""Runs `panelist run` as a process, in a folder of its own."""

import asyncio
import os
import re
import signal
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import aiohttp

from tests.support import CLOCK, until

PANELIST = str(Path(sys.executable).with_name("panelist"))
_OWNERS_SETTINGS = ("PANELIST_", "SLACK_", "DISCORD_")


class GatewayProcess:
    """An async context manager: entering starts it and waits for `/readyz`, leaving kills it.

        async with GatewayProcess(team_toml, slack.environment()) as gateway:
            await gateway.kill()
            await gateway.start()

    `team` is the team file's text, or None for no file. `arguments` follow `panelist run`.
    With `ready=False`, entering only starts it. The folder and the log outlive a restart.
    """

    program = CLOCK.program

    def __init__(self, team=None, environment=(), *, arguments=(), folder=None, ready=True):
        self._temporary = None if folder else tempfile.TemporaryDirectory(prefix="panelist-")
        self.folder = Path(folder or self._temporary.name)
        self.team_file = self.folder / "panelist.toml"
        self.database = self.folder / "panelist.db"
        if team is not None:
            self.team_file.write_text(team, encoding="utf-8")
        self.environment = {"PANELIST_PORT": "0", **dict(environment)}
        self.arguments = arguments
        self.process = None
        self._wait_on_entry = ready
        self._log_file = self.folder / f"gateway-{id(self)}.log"
        self._log_file.touch()
        self._started_at = 0

    async def __aenter__(self):
        try:
            await self.start(ready=self._wait_on_entry)
        except BaseException:
            await self.__aexit__(None)
            raise
        return self

    async def __aexit__(self, failure, *_):
        await self.kill()
        if failure:
            print(self.log[-20_000:])
        if self._temporary:
            self._temporary.cleanup()

    @property
    def log(self):
        """Everything that it has written, across restarts."""
        return self._log_file.read_text(encoding="utf-8", errors="replace")

    @property
    def running(self):
        return self.process is not None and self.process.returncode is None

    @property
    def url(self):
        """This run's HTTP address; None until it listens."""
        found = re.search(r"listening on (http://[\d.]+:\d+)", self.log[self._started_at :])
        return found and found[1]

    async def start(self, *, ready=True):
        assert not self.running
        self._started_at = len(self.log)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(_OWNERS_SETTINGS)}
        with self._log_file.open("ab") as log:
            self.process = await asyncio.create_subprocess_exec(
                *(*self.program, "run", *self.arguments),
                cwd=self.folder,
                env={**inherited, **self.environment},
                stdin=asyncio.subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        if ready:
            await self.ready()

    async def ready(self, seconds=180):
        """Wait until `/readyz` answers 200. Needs the log level `info` or `debug`."""
        deadline = time.monotonic() + seconds
        while True:
            assert self.running, f"exited with {self.process.returncode}:\n{self.log}"
            assert time.monotonic() < deadline, f"not ready after {seconds} s:\n{self.log}"
            with suppress(aiohttp.ClientError):
                if self.url and (await self.get("/readyz"))[0] == 200:
                    return
            await asyncio.sleep(0.1)

    async def get(self, path):
        """The status and the text of one of its endpoints."""
        async with aiohttp.request("GET", await until(lambda: self.url) + path) as response:
            return response.status, await response.text()

    async def logged(self, text):
        """Wait until this run has logged `text`."""
        await until(lambda: text in self.log[self._started_at :])

    def signal(self, number):
        self.process.send_signal(number)

    async def exited(self, seconds=60):
        """Wait for the exit status."""
        return await asyncio.wait_for(self.process.wait(), seconds)

    async def kill(self):
        """Send SIGKILL and wait for the exit."""
        if self.running:
            with suppress(ProcessLookupError):
                self.process.kill()
            await self.exited()

    async def terminate(self):
        """Send SIGTERM and return the exit status."""
        self.signal(signal.SIGTERM)
        return await self.exited()

    async def restart(self, *, ready=True):
        """Kill it, then start it again."""
        await self.kill()
        await self.start(ready=ready)
