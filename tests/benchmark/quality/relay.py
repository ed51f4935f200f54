"""Stands between each system and the real model: one temperature for all, each answer cached."""

import hashlib
import json

from panelist.core.models.types import Completion, ModelRequest
from panelist.core.team import Agent
from tests.benchmark.model import OpenServer
from tests.benchmark.processes import CACHE
from tests.servers.model import Reply

# Two short facts fit twice over. A larger model may reason first, and keeps its usual limit.
_SMALL_REPLY_TOKENS = 40
_GREEDY = Agent(name="relay", temperature=0, timeout=900)


class Relay(OpenServer):
    def __init__(self, route):
        super().__init__()
        self._route = route
        self.answers = []
        """(request, text, the prompt's tokens) of each call."""
        self.brief = True
        """Whether a small model is stopped early, as suits a question about facts."""

    async def answer(self, request):
        traits = self._route.traits
        brief = self.brief and traits.small
        call = {
            "messages": request.messages,
            "temperature": 0,
            "max_tokens": _SMALL_REPLY_TOKENS if brief else traits.max_tokens,
        }
        key = hashlib.sha256(json.dumps([self._route.name, call], sort_keys=True).encode())
        file = CACHE / "answers" / f"{key.hexdigest()}.json"
        if not file.exists():
            completion = Completion()
            asked = ModelRequest(request.messages, max_tokens=call["max_tokens"])
            await self._route.stream(_GREEDY, asked, completion, lambda text: None)
            file.parent.mkdir(parents=True, exist_ok=True)
            partial = file.with_suffix(".partial")
            partial.write_text(json.dumps([completion.text, completion.usage.prompt_tokens]))
            partial.replace(file)
        text, tokens = json.loads(file.read_text())
        self.answers.append((request, text, tokens))
        return Reply([text])
