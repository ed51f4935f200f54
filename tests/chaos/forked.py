"""`panelist run` in a process forked from one that has done nothing but the imports.

The imports take most of a start, which a test with many restarts cannot spend each time. The
child runs the command's own entry point, and shares no socket, file or state with another child.
"""

import asyncio
import contextlib
import multiprocessing
import multiprocessing.forkserver
import os
import re
import sys
from pathlib import Path

from tests.servers.gateway import GatewayProcess
from tests.support import CLOCK

_ROOT = Path(__file__).parents[2]
_OWNERS_SETTING = re.compile("(PANELIST|SLACK|DISCORD)_.*|.*_(API_KEY|PROXY)", re.IGNORECASE)
_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["tests.chaos.warm"])


def _run(folder, environment, log_file, arguments, clock_file):
    from panelist.bot.cli import main
    from panelist.core.support import clock

    offset_file = os.open(clock_file, os.O_RDONLY)  # The `clock` fixture writes its offset there.
    clock.set_source(lambda: clock.system_time() + int(os.pread(offset_file, 20, 0)))
    os.chdir(folder)
    for name in list(os.environ):
        if _OWNERS_SETTING.fullmatch(name):
            del os.environ[name]
    os.environ.update(environment)
    with open(log_file, "ab") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    sys.exit(main(["run", *arguments]))


class _Child(_forks.Process):
    """A process with the parts of `asyncio.subprocess.Process` that `GatewayProcess` uses."""

    @property
    def returncode(self):
        return self.exitcode

    def send_signal(self, number):
        os.kill(self.pid, number)

    async def wait(self):
        while self.exitcode is None:
            await asyncio.sleep(0.01)
        return self.exitcode


class ForkedGateway(GatewayProcess):
    async def start(self, *, ready=True):
        assert not self.running
        with contextlib.chdir(_ROOT):  # the fork server finds `tests` in its working directory
            multiprocessing.forkserver.ensure_running()
        self._started_at = len(self.log)
        clock_file = CLOCK.program[-1]
        child = _Child(
            target=_run,
            args=(self.folder, self.environment, self._log_file, self.arguments, clock_file),
        )
        await asyncio.to_thread(child.start)
        self.process = child
        if ready:
            await self.ready()
