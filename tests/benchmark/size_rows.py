"""The rows on the size of input: ten times the usual size, and ten times a stated limit."""

import asyncio
import re
import subprocess
import time
from functools import partial
from io import BytesIO
from itertools import count
from statistics import median

import aiohttp

from tests.benchmark import processes, samples
from tests.benchmark.figures import MB, Figure
from tests.benchmark.model import TimedModel
from tests.benchmark.stage import WAIT_SECONDS, rate_limited
from tests.benchmark.workload import prose, task
from tests.scenarios import signing
from tests.servers.gateway import PANELIST
from tests.servers.model import Reply
from tests.support import until

_ONE = ["analyst"]
_KINDS = {
    "a message": lambda times: (prose("message", 4000 * times), []),
    "a text file": lambda times: ("", [samples.text(900_000 * times)]),
    "a PDF": lambda times: ("", [samples.report(30 * times, 40)]),
    "a picture": lambda times: ("", [samples.picture(6 * times)]),
    "a model's stream": lambda times: (f"[stream {300 * times}]", []),
    "a tool's result": lambda times: (f"[tool {1_000_000 * times}]", []),
}


def _script(request):
    """A task's `[stream N]` gets N chunks of one character, and `[tool N]` a call to `filler`."""
    asked = re.search(r"\[(stream|tool) (\d+)\]", request.transcript)
    if not asked or request.tool_results:
        return None
    if asked[1] == "stream":
        return Reply(list(prose("stream", int(asked[2]))))
    return Reply(calls=[("filler", {"characters": int(asked[2])})])


async def sizes(scale):
    """Each kind of input at a usual size and at ten times that. The median of 3."""
    repeats, numbers = scale(3), count()
    channels = len(_KINDS) * (1 + 2 * repeats)
    tools = {"tools": ["tests.benchmark.workload:filler"]}
    async with rate_limited(TimedModel(script=_script), rooms=channels, defaults=tools) as stage:

        async def send(text, files):
            number = next(numbers)
            async with stage.watching_memory() as sizes:
                words = f"{task(number + 1, _ONE)} {text}"
                seconds = await stage.posted_whole(words, str(number), files=files)
            await stage.settled()
            return 1000 * seconds, max(sizes) / MB

        async def measure(text, files):
            times, peaks = zip(*[await send(text, files) for _ in range(repeats)], strict=True)
            return median(times), max(peaks)

        for kind, make in _KINDS.items():
            await send(*make(1))  # the first of a kind also starts a reader
            (usual_ms, usual_mb), (ms, mb) = await measure(*make(1)), await measure(*make(10))
            name, against = f"Ten times {kind}", "the usual size"
            yield Figure(f"{name}: time", ms, usual_ms, "ms", against, most=10)
            yield Figure(f"{name}: peak memory", mb, usual_mb, "MB", against, most=10)


async def refusals(scale):
    """The time until input of ten times its limit is refused."""
    async with rate_limited(
        triggers=[{"name": "hook", "channel": "C0HOOKS", "task": "Look", "secret_env": "SECRET"}],
        variables={"SECRET": signing.SECRET},
    ) as stage:
        attempts = {
            "an attachment of 100 MB": partial(_attach, stage, b"a" * 100 * MB),
            "a webhook of 10 MB": partial(_post_webhook, stage, b"a" * 10 * MB),
            "20 MB on the stdin of `ask`": partial(_pipe_to_ask, stage, b"a" * 20 * MB),
        }
        for name, attempt in attempts.items():
            began = time.monotonic()
            await attempt()
            seconds = time.monotonic() - began
            yield Figure(f"Refusing {name}", seconds, 2, "s", "the time allowed", most=1)


async def _attach(stage, data):
    await stage.slack.say(task(1, _ONE), files=[("huge.txt", "text/plain", data)])
    await until(lambda: any("huge.txt" in post.text for post in stage.slack.seen()), WAIT_SECONDS)


async def _post_webhook(stage, data):
    url, headers = f"{stage.gateway.url}/hooks/hook", signing.standard(data)
    async with aiohttp.request("POST", url, data=BytesIO(data), headers=headers) as response:
        assert response.status == 413, await response.text()


async def _pipe_to_ask(stage, data):
    asked = await asyncio.to_thread(
        subprocess.run,
        [PANELIST, "ask", "-"],
        input=data,
        capture_output=True,
        cwd=stage.gateway.folder,
        env=processes.environment(),
    )
    assert asked.returncode and b"2 MB" in asked.stderr, asked.stderr
