"""Loads litellm, late and quietly, and asks it what it knows of a model."""

import asyncio
import logging
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

# For a model that litellm does not know. An overflow error teaches us the real figure.
_UNKNOWN_WINDOW = 16_384
# It would import these on the event loop. A name that a later release drops only costs time.
_USED_BY_FIRST_CALL = (
    "openai.resources.chat",
    "litellm.litellm_core_utils.default_encoding",
    "litellm.litellm_core_utils.logging_callback_manager",
    "litellm.proxy.openai_files_endpoints",
    "litellm.proxy._types",
    "litellm._service_logger",
    "litellm.caching.llm_caching_handler",
    "anyio._backends._asyncio",
)
_loaded = False


@cache
def _import() -> Any:
    # No downloads at import, no reading of .env behind our back, no fetching of image addresses.
    os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    os.environ.setdefault("MAX_IMAGE_URL_DOWNLOAD_SIZE_MB", "0")
    import litellm

    for name in _USED_BY_FIRST_CALL:
        with suppress(ImportError):
            import_module(name)
    litellm.suppress_debug_info = True
    # Its own handlers would print prompts and keys without passing our redaction.
    for name in ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy"):
        logging.getLogger(name).disabled = True
    return litellm


async def load() -> Any:
    """The litellm module. Its import takes seconds, so it runs off the event loop."""
    global _loaded
    if not _loaded:
        await asyncio.to_thread(_import)
        _loaded = True
    return _import()


def has_callbacks() -> bool:
    """Whether the owner's code has asked litellm to report calls, as to a tracing service."""
    lists = ("callbacks", "success_callback", "_async_success_callback")
    return any(getattr(_import(), name, True) for name in lists)


@dataclass(frozen=True, slots=True)
class Traits:
    provider: str = "openai"
    window: int = _UNKNOWN_WINDOW
    max_tokens: int = 2048
    """The default length limit of a reply."""
    vision: bool = False
    tools: bool = True
    schemas: bool = False
    cache_markers: bool = False
    prices: tuple[float, float] | None = None
    """Dollars for each prompt token and each reply token."""
    small: bool = False
    """It gets a short prompt and a short history."""
    temperature: float | None = None
    """For an agent that sets none."""
    guessed: bool = True
    """Nothing is known of the model, so these are assumptions."""


@cache
def traits_of(model: str) -> Traits | None:
    """None if litellm cannot tell whose model it is. Call `load` first."""
    litellm = _import()
    try:
        provider = litellm.get_llm_provider(model)[1]
    except Exception:
        return None
    markers = "claude" in model and provider in ("anthropic", "bedrock", "vertex_ai", "openrouter")
    # For these, litellm would ask the model's server, and block the event loop while it waits.
    if provider in ("ollama", "ollama_chat", "huggingface", "lemonade"):
        return Traits(provider)
    try:
        info = litellm.get_model_info(model)
    except Exception:
        return Traits(provider, cache_markers=markers)
    window = info.get("max_input_tokens") or _UNKNOWN_WINDOW
    prices = (info.get("input_cost_per_token") or 0, info.get("output_cost_per_token") or 0)
    return Traits(
        provider,
        window,
        min(4096, window // 4, info.get("max_output_tokens") or 2048),
        vision=bool(info.get("supports_vision")),
        tools=info.get("supports_function_calling") is not False,
        schemas=bool(info.get("supports_response_schema")),
        cache_markers=markers,
        prices=prices if any(prices) else None,
        guessed=False,
    )


def price(model: str, traits: Traits, read: int, wrote: int, usage: Any = None) -> float | None:
    """Dollars, or None if unknown. With the provider's `usage`, cached tokens cost what they do."""
    if traits.prices is None:
        return None
    if usage is not None:
        with suppress(Exception):
            return float(sum(_import().cost_per_token(model, read, wrote, usage_object=usage)))
    return read * traits.prices[0] + wrote * traits.prices[1]
