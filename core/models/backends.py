"""Chooses the back end for a hosted model, and finds its address, key and traits."""

import os
import re
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from panelist.core.models import library, openai_rules
from panelist.core.models.backend import Backend
from panelist.core.models.choice import Target, provider_of
from panelist.core.models.chunks import ChunkReader
from panelist.core.models.connections import Connections
from panelist.core.models.direct_backend import DirectBackend
from panelist.core.models.failures import ModelFailure
from panelist.core.models.litellm_backend import LitellmBackend
from panelist.core.models.table import Row, find_row, traits_from
from panelist.core.models.types import Traits, Usage
from panelist.core.support.secrets import protect


@dataclass(frozen=True, slots=True)
class _Provider:
    """A provider that the direct back end serves, with the variables that litellm reads for it."""

    api_base: str | None
    base_variables: tuple[str, ...]
    key_variables: tuple[str, ...]
    header_variables: tuple[tuple[str, str], ...] = ()


_DIRECT = {
    "openai": _Provider(
        api_base="https://api.openai.com/v1",
        base_variables=("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        key_variables=("OPENAI_API_KEY",),
        header_variables=(
            ("OpenAI-Organization", "OPENAI_ORG_ID"),
            ("OpenAI-Organization", "OPENAI_ORGANIZATION"),
            ("OpenAI-Project", "OPENAI_PROJECT_ID"),
        ),
    ),
    "openrouter": _Provider(
        api_base="https://openrouter.ai/api/v1",
        base_variables=("OPENROUTER_API_BASE",),
        key_variables=("OPENROUTER_API_KEY", "OR_API_KEY"),
        header_variables=(("HTTP-Referer", "OR_SITE_URL"), ("X-Title", "OR_APP_NAME")),
    ),
    "hosted_vllm": _Provider(None, ("HOSTED_VLLM_API_BASE",), ("HOSTED_VLLM_API_KEY",)),
    "lm_studio": _Provider(None, ("LM_STUDIO_API_BASE",), ("LM_STUDIO_API_KEY",)),
}
# litellm has rules for these by name, even when its table has no row for them.
_KNOWN_BY_NAME = re.compile(r"responses/|gpt-(?:[5-9]|\d\d)|ft:")


async def connect(target: Target, connections: Connections) -> tuple[Traits, Backend]:
    """Return the model's traits and the back end that calls it, or raise `ModelFailure`."""
    found = None if wants_litellm(target) else _direct(target, connections)
    return found or await _through_litellm(target)


async def describe_model(target: Target) -> Traits:
    """Return a hosted model's traits, or raise `ModelFailure`. Nothing is called."""
    traits, _ = await connect(target, Connections())
    return traits


def wants_litellm(target: Target) -> bool:
    return target.backend == "litellm" or library.is_configured()


def with_params(backend: DirectBackend, target: Target) -> DirectBackend:
    """Return the back end with the owner's `params`, two of which mean what they do to litellm."""
    params = dict(target.params)
    headers = {name: str(value) for name, value in params.pop("extra_headers", {}).items()}
    params.update(params.pop("extra_body", {}))
    return replace(backend, headers=backend.headers | headers, params=params)


def _direct(target: Target, connections: Connections) -> tuple[Traits, Backend] | None:
    """Return None if chat completions may not serve the model."""
    name = target.model
    provider_name = provider_of(name)
    provider = _DIRECT.get(provider_name)
    if provider is None:
        return None
    model = name.removeprefix(f"{provider_name}/")
    api_base = target.api_base or _first_set(provider.base_variables) or provider.api_base
    row = find_row(target.base_model or name)
    if api_base is None or (target.base_model and row is None):
        return None
    if provider_name == "openai" and not _serves_chat_completions(target, model, row):
        return None
    if provider_name == "openai" and _KNOWN_BY_NAME.match(model) and row is None:
        return None

    key = own_key(target) or _first_set(provider.key_variables)
    if not key and api_base == provider.api_base:
        headers: dict[str, str] = {}  # the provider's 401 then names the cause
    else:
        headers = {"Authorization": f"Bearer {key or 'none'}"}
    for header, variable in provider.header_variables:
        if value := os.environ.get(variable):
            headers[header] = value
    openai_model = provider_name == "openai" and bool(row and openai_rules.is_openai_model(row))
    plain = DirectBackend(name, model, api_base, headers, connections, row, openai_model)
    direct = with_params(plain, target)
    traits = _as_stated(traits_from(row, target.base_model or name, provider_name), target)
    return traits, _OpenAIBackend(direct, target) if openai_model else direct


def _serves_chat_completions(target: Target, model: str, row: Row | None) -> bool:
    if row and row.get("mode") != "chat":
        return False
    if "/" in target.model:
        return True
    # A name without a provider is OpenAI's if the table says so, and else the owner's own.
    if own_row := find_row(model):
        return bool(own_row["litellm_provider"] == "openai")
    return bool(target.api_base) and "claude" not in model


@dataclass(frozen=True, slots=True)
class _OpenAIBackend:
    """Calls OpenAI directly, and leaves to litellm each request that needs the Responses API."""

    direct: DirectBackend
    target: Target

    async def stream(self, body: dict[str, Any], seconds: float, reader: ChunkReader) -> None:
        direct = self.direct
        assert direct.row
        at_openai = (urlsplit(direct.api_base).hostname or "").endswith("api.openai.com")
        backend: Backend = direct
        if openai_rules.needs_responses_api(body, direct.row, direct.model, at_openai):
            _, backend = await _through_litellm(self.target)
        await backend.stream(body, seconds, reader)

    def price(self, usage: Usage) -> float | None:
        return self.direct.price(usage)


async def _through_litellm(target: Target) -> tuple[Traits, Backend]:
    await library.load()
    name = target.model
    # litellm's `ollama/` uses an endpoint that has no tool calls.
    arguments: dict[str, Any] = {"model": re.sub(r"^ollama/", "ollama_chat/", name)}
    found = library.look_up(arguments["model"])
    if found is None:
        if not target.api_base:
            raise ModelFailure(
                f"litellm knows no model {name}; write it as provider/model, "
                "such as openai/gpt-5.4-mini, or use local"
            )
        arguments["model"] = f"openai/{name}"
    provider, row = found or ("openai", None)
    if target.base_model:
        _, row = library.look_up(target.base_model) or (provider, None)
        if row is None:
            raise ModelFailure(
                f"base_model {target.base_model} is not in litellm's table; write it as "
                "provider/model, or set context_window and price in its place"
            )
        arguments["base_model"] = target.base_model
    if key := own_key(target):
        arguments["api_key"] = key
    if target.api_base:
        arguments["api_base"] = target.api_base
        if provider == "openai" and not os.environ.get("OPENAI_API_KEY"):
            # The client library needs a key, even if the owner's own server does not.
            arguments.setdefault("api_key", "none")
    traits = _as_stated(traits_from(row, target.base_model or name, provider), target)
    openai_style = provider in _DIRECT or provider == "azure"
    return traits, LitellmBackend(name, arguments, row, dict(target.params), openai_style)


def _as_stated(traits: Traits, target: Target) -> Traits:
    """Return the traits with the window and the prices that the owner has set."""
    if window := target.context_window or target.params.get("num_ctx"):
        max_tokens = min(traits.max_tokens, window // 4)
        traits = replace(traits, window=window, window_stated=True, max_tokens=max_tokens)
    return replace(traits, prices=target.prices) if target.prices else traits


def own_key(target: Target) -> str | None:
    if not target.api_key_env:
        return None
    key = _first_set((target.api_key_env,))
    if not key:
        raise ModelFailure(f"{target.api_key_env}, the API key for {target.model}, is not set")
    protect(key)
    return key


def _first_set(variables: tuple[str, ...]) -> str | None:
    return next((value for name in variables if (value := os.environ.get(name, "").strip())), None)
