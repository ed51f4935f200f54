"""One streamed call to one model."""

import asyncio
import os
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.request import getproxies

from panelist.core.models.choice import Target, describe_team
from panelist.core.models.embedded import EmbeddedModel, is_embedded
from panelist.core.models.failures import ModelFailure, classify
from panelist.core.models.library import Traits, has_callbacks, load, traits_of
from panelist.core.support.secrets import protect
from panelist.core.team import Agent

_EMBEDDED_REPLY_TOKENS = 200
# Below llama.cpp's own 0.8, to keep a small model near its prompt; not 0, so a retry can differ.
_EMBEDDED_TEMPERATURE = 0.3
_OPEN = nullcontext()


@dataclass(frozen=True, slots=True)
class Route:
    """A model that is ready to be called."""

    name: str
    traits: Traits
    arguments: dict[str, Any] = field(repr=False)
    turnstile: AbstractAsyncContextManager[None] = _OPEN
    """An embedded model takes one call at a time. Waiting here is not against the time limit."""


@dataclass(slots=True)
class RequestedCall:
    id: str = ""
    name: str = ""
    arguments: str = ""


@dataclass(slots=True)
class Completion:
    """Filled in as the stream arrives, so that a call that fails can still be paid for."""

    text: str = ""
    calls: list[RequestedCall] = field(default_factory=list)
    usage: Any = None
    cut_short: bool = False


class Models:
    """The models of one engine, and the child processes of the embedded ones."""

    def __init__(self) -> None:
        self._embedded: dict[str, EmbeddedModel] = {}
        self._turnstile = asyncio.Lock()
        self.fitted: dict[str, tuple[int, float]] = {}
        """After an overflow: the prompt tokens that a model did accept, and until when to mind."""

    describe = staticmethod(describe_team)

    async def route(self, target: Target) -> Route:
        name = target.model
        if is_embedded(name):
            if name not in self._embedded:
                self._embedded[name] = EmbeddedModel(name)
            endpoint, _ = await asyncio.gather(self._embedded[name].start(), load())
            protect(endpoint.api_key)
            _bypass_proxy()
            small = Traits(
                window=endpoint.context,
                max_tokens=_EMBEDDED_REPLY_TOKENS,
                tools=False,
                schemas=True,
                small=True,
                temperature=_EMBEDDED_TEMPERATURE,
                guessed=False,
            )
            reach = {"api_base": endpoint.api_base, "api_key": endpoint.api_key}
            return Route(name, small, {"model": "openai/embedded", **reach}, self._turnstile)
        await load()
        traits = traits_of(name)
        arguments = {"model": name}
        if traits is None:
            if not target.api_base:
                raise ModelFailure(
                    f"litellm knows no model {name}; write it as provider/model, "
                    "such as openai/gpt-5.4-mini, or use local"
                )
            traits, arguments["model"] = Traits(), f"openai/{name}"
        if target.api_key_env:
            if not (key := os.environ.get(target.api_key_env)):
                raise ModelFailure(f"{target.api_key_env}, the API key for {name}, is not set")
            protect(key)
            arguments["api_key"] = key
        if target.api_base:
            arguments["api_base"] = target.api_base
            if traits.provider == "openai" and not os.environ.get("OPENAI_API_KEY"):
                arguments.setdefault("api_key", "none")  # the client insists; own servers don't
        return Route(name, traits, arguments)

    async def close(self) -> None:
        await asyncio.gather(*(model.close() for model in self._embedded.values()))


def _bypass_proxy() -> None:
    """litellm would send even a loopback call, with the whole prompt, to the system's proxy."""
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    if getproxies().get("http") and "127.0.0.1" not in exempt and exempt != "*":
        os.environ.update(
            dict.fromkeys(("no_proxy", "NO_PROXY"), f"{exempt},127.0.0.1".lstrip(","))
        )


async def stream(
    route: Route,
    agent: Agent,
    request: dict[str, Any],
    into: Completion,
    on_text: Callable[[str], None],
) -> None:
    """Make one attempt, within the agent's time limit. `on_text` gets all the text so far."""
    litellm = await load()
    temperature = route.traits.temperature if agent.temperature is None else agent.temperature
    sampling = {"temperature": temperature, "top_p": agent.top_p}
    # A prompt is read at a few dozen tokens a second on a small machine.
    patient = route.traits.small and "timeout" not in agent.model_fields_set
    seconds = 600 if patient else agent.timeout
    try:
        # litellm's own timeout bounds each read, not the whole stream.
        async with asyncio.timeout(seconds):
            chunks = await litellm.acompletion(
                **route.arguments,
                **request,
                **{name: value for name, value in sampling.items() if value is not None},
                stream=True,
                stream_options={"include_usage": True},
                max_retries=0,
                timeout=seconds + 5,
                drop_params=True,
            )
            try:
                await _read(chunks, into, on_text)
            finally:
                with suppress(Exception):
                    await chunks.aclose()
    except TimeoutError:
        raise ModelFailure(f"{route.name} timed out after {seconds:g} s", "slow") from None
    except Exception as error:
        raise classify(error, route.name) from None


async def _read(chunks: Any, into: Completion, on_text: Callable[[str], None]) -> None:
    calls: dict[int, RequestedCall] = {}
    async for chunk in chunks:
        into.usage = getattr(chunk, "usage", None) or into.usage
        for choice in chunk.choices[:1]:
            into.cut_short |= choice.finish_reason == "length"
            if choice.delta.content:
                into.text += choice.delta.content
                on_text(into.text)
            for piece in choice.delta.tool_calls or ():
                call = calls.get(piece.index)
                # Some providers number every call 0 and tell them apart by id.
                if call is None or (piece.id and call.id and piece.id != call.id):
                    call = calls[piece.index] = RequestedCall()
                    into.calls.append(call)
                call.id = piece.id or call.id
                call.name = piece.function.name or call.name
                call.arguments += piece.function.arguments or ""
        # The usage comes last, once the provider has finished. Reading on would make litellm
        # build, copy and price the whole reply again, for callbacks that are seldom there.
        if getattr(chunks, "sent_stream_usage", False) and not has_callbacks():
            break
