"""Keeps every model answer on disk, so that a run can be stopped and taken up again."""

import json
from dataclasses import replace
from hashlib import sha256

from panelist.core.models.routes import Models
from panelist.core.models.types import Usage


class CachedModels(Models):
    def __init__(self, folder):
        super().__init__()
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self.tokens = 0
        """What all calls so far have read and written, whether cached or not."""

    async def route(self, target):
        route = await super().route(target)
        return replace(route, backend=_CachingBackend(self, self._folder, route))


class _CachingBackend:
    def __init__(self, models, folder, route):
        self._models = models
        self._folder = folder
        self._route = route

    def __getattr__(self, name):
        return getattr(self._route.backend, name)

    async def stream(self, body, seconds, completion, on_text):
        key = sha256(json.dumps([self._route.name, body], sort_keys=True).encode()).hexdigest()
        file = self._folder / f"{key}.json"
        if not file.exists():
            await self._route.backend.stream(body, seconds, completion, on_text)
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
