"""Turns a model's name into a route: a model that is ready to be called."""

import asyncio
import os
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from urllib.request import getproxies

from panelist.core.models.backend import Backend
from panelist.core.models.chat_format import request_body
from panelist.core.models.choice import Target, describe_team
from panelist.core.models.embedded import EmbeddedModel, is_embedded
from panelist.core.models.failures import ModelFailure
from panelist.core.models.library import load, traits_of
from panelist.core.models.litellm_backend import LitellmBackend
from panelist.core.models.types import Completion, ModelRequest, OnText, Traits, Usage
from panelist.core.support.secrets import protect
from panelist.core.team import Agent

_EMBEDDED_REPLY_TOKENS = 200
# This is below llama.cpp's own 0.8, to keep a small model near its prompt. It is above 0 so that
# a retry can give another answer.
_EMBEDDED_TEMPERATURE = 0.3
# A small machine reads a prompt at a few dozen tokens a second.
_EMBEDDED_TIMEOUT_SECONDS = 600
_NO_QUEUE = nullcontext()


@dataclass(frozen=True, slots=True)
class Route:
    """A model that is ready to be called."""

    name: str
    traits: Traits
    backend: Backend
    turnstile: AbstractAsyncContextManager[None] = _NO_QUEUE
    """Hold this around `stream`, since an embedded model takes one call at a time.
    The wait for it does not count against the time limit."""

    async def stream(
        self, agent: Agent, request: ModelRequest, completion: Completion, on_text: OnText
    ) -> None:
        """Make one attempt within the agent's time limit, or raise `ModelFailure`."""
        seconds = agent.timeout
        if self.traits.small and "timeout" not in agent.model_fields_set:
            seconds = _EMBEDDED_TIMEOUT_SECONDS
        body = request_body(request, agent, self.traits)
        try:
            async with asyncio.timeout(seconds):
                await self.backend.stream(body, seconds, completion, on_text)
        except TimeoutError:
            raise ModelFailure(f"{self.name} timed out after {seconds:g} s", "slow") from None

    def price(self, usage: Usage) -> float | None:
        """Return the cost in dollars, or None if the model's price is unknown."""
        return self.backend.price(self.traits, usage)


class Models:
    """The models of one engine, and the child processes of the embedded ones."""

    def __init__(self) -> None:
        self._embedded: dict[str, EmbeddedModel] = {}
        self._turnstile = asyncio.Lock()
        self.accepted_sizes: dict[str, tuple[int, float]] = {}
        """For each model that overflowed: the largest prompt it accepted, in tokens, and when
        that entry expires."""

    describe = staticmethod(describe_team)

    async def route(self, target: Target) -> Route:
        """Return the way to the model. An embedded model is fetched and started if need be."""
        if is_embedded(target.model):
            return await self._embedded_route(target.model)
        return await _hosted_route(target)

    async def close(self) -> None:
        await asyncio.gather(*(model.close() for model in self._embedded.values()))

    async def _embedded_route(self, name: str) -> Route:
        if name not in self._embedded:
            self._embedded[name] = EmbeddedModel(name)
        endpoint, _ = await asyncio.gather(self._embedded[name].start(), load())
        protect(endpoint.api_key)
        _bypass_proxy()
        traits = Traits(
            window=endpoint.context,
            max_tokens=_EMBEDDED_REPLY_TOKENS,
            tools=False,
            schemas=True,
            small=True,
            temperature=_EMBEDDED_TEMPERATURE,
            guessed=False,
        )
        arguments = {
            "model": "openai/embedded",
            "api_base": endpoint.api_base,
            "api_key": endpoint.api_key,
        }
        return Route(name, traits, LitellmBackend(name, arguments), self._turnstile)


async def _hosted_route(target: Target) -> Route:
    await load()
    name = target.model
    traits = traits_of(name)
    arguments = {"model": name}
    if traits is None:
        if not target.api_base:
            raise ModelFailure(
                f"litellm knows no model {name}; write it as provider/model, "
                "such as openai/gpt-5.4-mini, or use local"
            )
        traits = Traits()
        arguments["model"] = f"openai/{name}"
    if target.api_key_env:
        key = os.environ.get(target.api_key_env)
        if not key:
            raise ModelFailure(f"{target.api_key_env}, the API key for {name}, is not set")
        protect(key)
        arguments["api_key"] = key
    if target.api_base:
        arguments["api_base"] = target.api_base
        if traits.provider == "openai" and not os.environ.get("OPENAI_API_KEY"):
            # The client library needs a key, even if the owner's own server does not.
            arguments.setdefault("api_key", "none")
    return Route(name, traits, LitellmBackend(name, arguments))


def _bypass_proxy() -> None:
    """litellm would send even a loopback call, with the whole prompt, to the system's proxy."""
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    if getproxies().get("http") and "127.0.0.1" not in exempt and exempt != "*":
        os.environ.update(
            dict.fromkeys(("no_proxy", "NO_PROXY"), f"{exempt},127.0.0.1".lstrip(","))
        )
