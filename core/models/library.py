"""Imports litellm when it is first needed, and asks it what it knows of a model."""

import asyncio
import logging
import os
from contextlib import suppress
from functools import cache
from typing import Any

from panelist.core.models.internals import import_first_call_modules
from panelist.core.models.types import UNKNOWN_WINDOW, Traits, Usage

_loaded = False


@cache
def _import() -> Any:
    # These stop litellm from going online at import, reading .env and fetching image addresses.
    os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    os.environ.setdefault("MAX_IMAGE_URL_DOWNLOAD_SIZE_MB", "0")
    import litellm

    import_first_call_modules()
    litellm.suppress_debug_info = True
    # Its own handlers would print prompts and keys without passing our redaction.
    for name in ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy"):
        logging.getLogger(name).disabled = True
    return litellm


async def load() -> Any:
    """Return the litellm module. Its import takes seconds, so it runs in a thread."""
    global _loaded
    if not _loaded:
        await asyncio.to_thread(_import)
        _loaded = True
    return _import()


@cache
def traits_of(model: str) -> Traits | None:
    """Return None if litellm cannot tell whose model it is. Call `load` first."""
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
    window = info.get("max_input_tokens") or UNKNOWN_WINDOW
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


def price(model: str, traits: Traits, usage: Usage) -> float | None:
    """Return dollars, or None if the price is unknown. Cached tokens have their own price."""
    if traits.prices is None:
        return None
    read, wrote = usage.prompt_tokens, usage.reply_tokens
    with suppress(Exception):
        litellm = _import()
        counts = litellm.Usage(
            prompt_tokens=read,
            completion_tokens=wrote,
            reasoning_tokens=usage.reasoning_tokens,
            cache_read_input_tokens=usage.cache_read_tokens,
            cache_creation_input_tokens=usage.cache_write_tokens,
        )
        return float(sum(litellm.cost_per_token(model, read, wrote, usage_object=counts)))
    prompt_price, reply_price = traits.prices
    return read * prompt_price + wrote * reply_price
