"""The scripted model as the benchmark needs it: open to any layout, and keeping time."""

import asyncio
import time
from dataclasses import dataclass

from aiohttp import web

from tests.benchmark import workload
from tests.benchmark.billing import flatten
from tests.servers.model import ModelServer, Reply, Request

_TOKEN_CHARACTERS = 4


class OpenServer(ModelServer):
    """Answers with `await self.answer(request)`, streamed or not. Peers break the layout rules
    that the tests' model enforces, and send too much for every request to be kept."""

    async def _complete(self, http):
        arrived = time.monotonic()
        request = Request(await http.json(), {"arrived": arrived})
        reply = await self.answer(request)
        if request.body.get("stream"):
            return await self._stream(http, request, reply)
        text = "".join(reply.pieces)
        read, wrote = http.content_length // 4, len(text) // 4
        message = {"role": "assistant", "content": text}
        return web.json_response(
            {
                "id": f"c{next(self._ids)}",
                "object": "chat.completion",
                "created": 1,
                "model": request.body["model"],
                "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
                "usage": {
                    "prompt_tokens": read,
                    "completion_tokens": wrote,
                    "total_tokens": read + wrote,
                },
            }
        )


@dataclass
class Call:
    request: Request | None
    summary: bool
    text: str
    arrived: float
    answered: float
    """Just before the last token left."""


class TimedModel(OpenServer):
    """Waits `seconds`, then sends the reply in one chunk, or with `tokens` in one for each token.

    Chunks are `pause` seconds apart. `script(request)` may give a `Reply` in place of the prose.
    """

    def __init__(
        self,
        *,
        seconds=0,
        tokens=False,
        pause=0,
        characters=workload.REPLY_CHARACTERS,
        keep=True,
        meter=None,
        script=None,
    ):
        super().__init__(script or (lambda request: None))
        self.seconds, self.tokens, self.keep, self.meter = seconds, tokens, keep, meter
        self.pause, self.characters = pause, characters
        self.calls = []

    @property
    def replies(self):
        return [call for call in self.calls if not call.summary]

    async def answer(self, request):
        if self.meter:
            self.meter.add(flatten(request.body))
        if self.seconds:
            await asyncio.sleep(self.seconds)
        summary = "running summary" in request.system[:200]
        length = workload.SUMMARY_CHARACTERS if summary else self.characters
        text = workload.prose(len(self.calls), length)
        step = _TOKEN_CHARACTERS if self.tokens else length
        reply = self.script(request) or Reply(
            [text[start : start + step] for start in range(0, len(text), step)]
        )
        kept, text = request if self.keep else None, "".join(reply.pieces)
        if self.pause:
            reply.pieces = [step for piece in reply.pieces for step in (piece, self.pause)]
        self.calls.append(Call(kept, summary, text, request.headers["arrived"], time.monotonic()))
        return reply
