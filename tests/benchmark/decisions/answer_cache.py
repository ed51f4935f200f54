"""Keeps every model answer on disk, so that a run can be stopped and taken up again."""

import json
from contextlib import nullcontext
from dataclasses import replace
from hashlib import sha256

from panelist.core.models.embedded import Endpoint
from panelist.core.models.embedded.catalog import calls_tools
from panelist.core.models.routes import Models
from panelist.core.models.types import Usage


class CachedModels(Models):
    def __init__(self, folder, server=None):
        """`server` serves the embedded model's file in its place, and takes calls in parallel."""
        super().__init__()
        self._server = server
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self.tokens = 0
        """What all calls so far have read and written, whether cached or not."""

    async def route(self, target):
        if self._server:
            self._embedded[target.model] = _RunningServer(self._server, calls_tools(target.model))
            self._turnstile = nullcontext()
        route = await super().route(target)
        return replace(route, backend=_CachingBackend(self, self._folder, route))


class _RunningServer:
    def __init__(self, address, tools):
        self._endpoint = Endpoint(f"{address}/v1", "none", 4096, tools)

    async def start(self):
        return self._endpoint

    async def close(self):
        pass


class _CachingBackend:
    def __init__(self, models, folder, route):
        self._models = models
        self._folder = folder
        self._route = route

    def __getattr__(self, name):
        return getattr(self._route.backend, name)

    async def stream(self, body, seconds, reader):
        completion = reader.completion
        key = sha256(json.dumps([self._route.name, body], sort_keys=True).encode()).hexdigest()
        file = self._folder / f"{key}.json"
        if not file.exists():
            await self._route.backend.stream(body, seconds, reader)
            usage = completion.usage or Usage(0, 0)
            answer = {
                "messages": body["messages"],
                "text": completion.text,
                "cut": completion.cut_short,
                "usage": [usage.prompt_tokens, usage.reply_tokens],
            }
            file.write_text(json.dumps(answer))
        answer = json.loads(file.read_text())
        completion.text, completion.cut_short = answer["text"], answer["cut"]
        completion.usage = Usage(*answer["usage"])
        self._models.tokens += sum(answer["usage"])
