"""litellm's share: the requests that Panelist made, made again with nothing around them."""

import asyncio
import time

import psutil

from tests.benchmark.subjects import job as jobs
from tests.benchmark.subjects.bare_call import complete


async def main(job):
    """The requests of one round go out together. The first `skip` rounds are not counted."""
    starts, ends = [], []
    for number, requests in enumerate(job["rounds"]):
        if number == job["skip"]:
            began = time.process_time()
        if job["pause"]:
            await asyncio.sleep(job["pause"])
        starts.append(time.monotonic())
        await asyncio.gather(*(complete(job["url"], **request) for request in requests))
        ends.append(time.monotonic())
    cpu, memory = time.process_time() - began, psutil.Process().memory_info().rss
    jobs.report({"cpu": cpu, "memory": memory, "starts": starts, "ends": ends})


if __name__ == "__main__":
    asyncio.run(main(jobs.read()))
