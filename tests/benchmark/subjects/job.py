"""What every subject does alike: read its job, stay on loopback, and report."""

import json
import socket
import time
from math import inf
from pathlib import Path

from tests.benchmark import workload


def read():
    return json.loads(Path("job.json").read_text())


def report(result):
    Path("result.json").write_text(json.dumps(result))


def stay_on_loopback():
    """Refuse to resolve or reach any other host, in case a peer ignores its telemetry switch."""
    resolve, connect = socket.getaddrinfo, socket.socket.connect

    def local(host):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            raise OSError(f"the benchmark lets nothing reach {host!r}")
        return host

    socket.getaddrinfo = lambda host, *rest, **more: resolve(local(host), *rest, **more)
    socket.socket.connect = lambda self, address: connect(self, (local(address[0]), address[1]))


async def converse(job, say):
    """Give `say` each task, until they are done or have used up the job's CPU seconds.

    The first task is not counted, as every system imports something on its first call.
    """
    await say(workload.task(0))
    began, done = time.process_time(), 0
    while done < job["tasks"] and time.process_time() - began <= job.get("cpu_limit", inf):
        done += 1
        await say(workload.task(done))
    return {"cpu": time.process_time() - began, "replies": done * len(workload.AGENTS)}
