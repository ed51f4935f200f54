"""Bare litellm: the requests that Panelist made, made again with nothing around them."""

import asyncio
import time

from tests.benchmark.subjects import job as jobs
from tests.benchmark.subjects.bare_call import complete


async def main(job):
    """The first `skip` requests are not counted."""
    for number, request in enumerate(job["requests"]):
        if number == job["skip"]:
            began = time.process_time()
        await complete(job["url"], **request)
    jobs.report({"cpu": time.process_time() - began})


if __name__ == "__main__":
    asyncio.run(main(jobs.read()))
