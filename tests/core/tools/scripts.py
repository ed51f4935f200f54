"""What the tests of tools share."""

import asyncio
import io
import os
import socket
from contextlib import asynccontextmanager, suppress

from PIL import Image

from tests.servers.model import Reply
from tests.support import until


def calling(rig, *steps, agent="analyst"):
    """The agent makes these steps of calls and then repeats their results."""

    def script(request):
        if request.agent != agent:
            return f"{request.agent} says so."
        done = sum(bool(message.get("tool_calls")) for message in request.messages)
        if done < len(steps):
            return Reply(calls=steps[done])
        return " | ".join(request.tool_results)

    rig.model.script = script


def price(item: str, count: int = 1) -> dict:
    """Look up a price."""
    return {"total": {"tea": 3}[item] * count}


def png(colour="red"):
    data = io.BytesIO()
    Image.new("RGB", (8, 8), colour).save(data, "PNG")
    return data.getvalue()


async def files_of(rig, turns):
    """Return the files that are stored for these turns, by name."""
    listed = [file for turn in turns for file in await rig.store.files.of(turn.id)]
    return {file.name: await rig.store.files.get(file.id) for file in listed}


@asynccontextmanager
async def serving(port, *command, **environment):
    """Run a server program until the block ends. It starts once the program listens."""

    def listening():
        assert program.returncode is None, "the server has exited"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    program = await asyncio.create_subprocess_exec(*command, env={**os.environ, **environment})
    try:
        await until(listening)
        yield
    finally:
        with suppress(ProcessLookupError):
            program.kill()
        await program.wait()
