import subprocess
import sys

import pytest


@pytest.mark.slow
def test_a_stop_ends_the_process_even_if_a_thread_hangs():
    program = """
import asyncio, signal, threading
from panelist.bot.gateway.lifetime import until_signal

async def work():
    signal.raise_signal(signal.SIGTERM)
    await asyncio.to_thread(threading.Event().wait)

asyncio.run(until_signal(work(), exit_after=0.1))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120)
    assert (done.returncode, b"out of time to stop" in done.stderr) == (0, True)
