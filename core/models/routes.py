"""Turns a model's name into a route: a model that is ready to be called."""

import asyncio
import json
import os
import re
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field, replace
from urllib.request import getproxies

from panelist.core.models import backends, library, sizes
from panelist.core.models.backend import Backend
from panelist.core.models.chat_format import request_body
from panelist.core.models.choice import Target, describe_team
from panelist.core.models.chunks import ChunkReader
from panelist.core.models.connections import Connections
from panelist.core.models.direct_backend import DirectBackend
from panelist.core.models.embedded import EmbeddedModel, Endpoint, is_embedded
from panelist.core.models.embedded.bare_calls import read_bare_call
from panelist.core.models.embedded.catalog import calls_tools
from panelist.core.models.endings import conclude
from panelist.core.models.failures import ModelFailure, without_quotations
from panelist.core.models.litellm_backend import LitellmBackend
from panelist.core.models.types import Completion, ModelRequest, OnText, Traits, Usage
from panelist.core.support.secrets import protect
from panelist.core.team import Agent

_EMBEDDED_REPLY_TOKENS = 200
# The server asks for this much. Only a model that was trained on less gets less.
_EMBEDDED_WINDOW = 4096
# This is below llama.cpp's own 0.8, to keep a small model near its prompt. It is above 0 so that
# a retry can give another answer.
_EMBEDDED_TEMPERATURE = 0.3
# A small machine reads a prompt at a few dozen tokens a second.
_EMBEDDED_TIMEOUT_SECONDS = 600
# With no price and no `max_tokens` of the owner's, a reply may run this many times its limit.
_FREE_OVERRUN = 3
_NO_QUEUE = nullcontext()
_ABOUT_REASONING = re.compile(r"thinking|reasoning|signature", re.IGNORECASE)


@dataclass(slots=True)
class Learnt:
    """What earlier calls have shown about one model at one address."""

    refuses_schemas: bool = False
    thinks: bool = False
    """The model has spent a whole reply's tokens on reasoning, though it is not known to."""
    last_charge: float | None = None
    """The dollars that the provider reported for the latest call."""
    accepted_size: int = 0
    """After an overflow, the prompt budget that the model did accept."""
    accepted_until: float = 0
    """When `accepted_size` expires, by the monotonic clock."""


@dataclass(frozen=True, slots=True)
class Route:
    """A model that is ready to be called."""

    name: str
    traits: Traits
    backend: Backend
    turnstile: AbstractAsyncContextManager[None] = _NO_QUEUE
    """Hold this around `stream`, since an embedded model takes one call at a time.
    The wait for it does not count against the time limit."""
    stated_prices: bool = False
    """`traits.prices` came from the owner, and not from the table."""
    learnt: Learnt = field(default_factory=Learnt)

    async def stream(
        self, agent: Agent, request: ModelRequest, completion: Completion, on_text: OnText
    ) -> None:
        """Get one reply within the agent's time limit, or raise `ModelFailure`."""
        seconds = agent.timeout
        if self.traits.small and "timeout" not in agent.model_fields_set:
            seconds = _EMBEDDED_TIMEOUT_SECONDS
        thinking = sizes.thinking_tokens(agent, self.traits)
        max_tokens = request.max_tokens or sizes.reply_limit(agent, self.traits, thinking)
        is_bound = agent.max_tokens or self.traits.prices or self.reports_charges
        reader = ChunkReader(completion, on_text, max_tokens * (1 if is_bound else _FREE_OVERRUN))
        request = replace(request, max_tokens=max_tokens)
        try:
            async with asyncio.timeout(seconds):
                await self._send(agent, request, seconds, reader)
        except TimeoutError:
            raise ModelFailure(f"{self.name} timed out after {seconds:g} s", "slow") from None
        except ModelFailure as failure:
            prompt = json.dumps(list(request.messages), ensure_ascii=False)
            failure.detail = without_quotations(failure.detail, prompt)
            raise
        if completion.usage and completion.usage.dollars is not None:
            self.learnt.last_charge = completion.usage.dollars
        if self.traits.small:
            read_bare_call(completion, request)
        conclude(completion, self.name, structured=request.schema is not None)

    def price(self, usage: Usage) -> float | None:
        """Return the cost in dollars, or None if the model's price is unknown."""
        if usage.dollars is not None:
            return usage.dollars
        if self.traits.prices is None:
            return None
        if not self.stated_prices:
            return self.backend.price(usage)
        prompt_price, reply_price = self.traits.prices
        return usage.prompt_tokens * prompt_price + usage.reply_tokens * reply_price

    @property
    def reports_charges(self) -> bool:
        """Whether the provider says what each call cost, so that no price is needed."""
        return self.traits.provider == "openrouter" or self.learnt.last_charge is not None

    async def _send(
        self, agent: Agent, request: ModelRequest, seconds: float, reader: ChunkReader
    ) -> None:
        """Send the request. If the provider refuses a part that is not needed, leave that out."""
        traits = replace(self.traits, schemas=False) if self.learnt.refuses_schemas else self.traits
        body = reader.completion.sent = request_body(request, agent, self.name, traits)
        try:
            await self.backend.stream(body, seconds, reader)
        except ModelFailure as failure:
            if failure.kind != "request" or reader.completion.characters:
                raise
            if "response_format" in body:
                # The prompt describes the answer's form too.
                await self._send(agent, replace(request, schema=None), seconds, reader)
                self.learnt.refuses_schemas = True
            elif _ABOUT_REASONING.search(failure.detail) and _has_reasoning(request):
                # A signature covers the whole prompt before it, which an edit may have changed.
                messages = [{**message, "reasoning": None} for message in request.messages]
                await self._send(agent, replace(request, messages=messages), seconds, reader)
            else:
                raise


def _has_reasoning(request: ModelRequest) -> bool:
    return any(message.get("reasoning") for message in request.messages)


class Models:
    """The models of one engine: their connections, and the child processes of the embedded ones."""

    def __init__(self) -> None:
        self._embedded: dict[str, EmbeddedModel] = {}
        self._turnstile = asyncio.Lock()
        self._connections = Connections()
        self._learnt: dict[tuple[str, str | None], Learnt] = {}

    describe = staticmethod(describe_team)

    async def route(self, target: Target) -> Route:
        """Return the way to the model. An embedded model is fetched and started if need be."""
        name = target.model
        learnt = self._learnt.setdefault((name, target.api_base), Learnt())
        if not is_embedded(name):
            traits, backend = await backends.connect(target, self._connections)
            return Route(name, traits, backend, stated_prices=bool(target.prices), learnt=learnt)
        if name not in self._embedded:
            self._embedded[name] = EmbeddedModel(name)
        endpoint = await self._embedded[name].start()
        protect(endpoint.api_key)
        traits = _embedded_traits(endpoint.context, tools=endpoint.tools)
        backend = await self._embedded_backend(target, endpoint)
        return Route(name, traits, backend, self._turnstile, learnt=learnt)

    async def traits(self, target: Target) -> Traits:
        """Return the model's traits. An embedded model is neither fetched nor started."""
        if is_embedded(target.model):
            return _embedded_traits(_EMBEDDED_WINDOW, tools=calls_tools(target.model))
        return await backends.describe_model(target)

    async def close(self) -> None:
        await self._connections.close()
        await asyncio.gather(*(model.close() for model in self._embedded.values()))

    async def _embedded_backend(self, target: Target, endpoint: Endpoint) -> Backend:
        if backends.wants_litellm(target):
            await library.load()
            _bypass_proxy()
            arguments = {
                "model": "openai/embedded",
                "api_base": endpoint.api_base,
                "api_key": endpoint.api_key,
            }
            return LitellmBackend(target.model, arguments, params=dict(target.params))
        self._connections.never_proxy(endpoint.api_base)
        backend = DirectBackend(
            name=target.model,
            model="embedded",
            api_base=endpoint.api_base,
            headers={"Authorization": f"Bearer {endpoint.api_key}"},
            connections=self._connections,
        )
        return backends.with_params(backend, target)


def _embedded_traits(window: int, *, tools: bool) -> Traits:
    return Traits(
        window=window,
        max_tokens=_EMBEDDED_REPLY_TOKENS,
        tools=tools,
        schemas=True,
        small=True,
        temperature=_EMBEDDED_TEMPERATURE,
        guessed=False,
    )


def _bypass_proxy() -> None:
    """litellm would send even a loopback call, with the whole prompt, to the system's proxy."""
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    if getproxies().get("http") and "127.0.0.1" not in exempt and exempt != "*":
        os.environ.update(
            dict.fromkeys(("no_proxy", "NO_PROXY"), f"{exempt},127.0.0.1".lstrip(","))
        )
