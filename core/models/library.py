"""Imports litellm when it is first needed, and asks it what it knows of a model."""

import asyncio
import atexit
import logging
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from panelist.core.models.internals import has_settings, import_first_call_modules
from panelist.core.models.table import Row, find_row, price_from
from panelist.core.models.types import Usage

# These change how litellm or OpenAI's client makes a call, and the direct back end lacks them.
_VARIABLES = (
    "USE_LITELLM_PROXY",
    "LITELLM_MODEL_COST_MAP_URL",
    "LITELLM_ROUTE_ALL_CHAT_OPENAI_TO_RESPONSES",
    "OPENAI_CUSTOM_HEADERS",
    "SSL_VERIFY",
    "SSL_CERTIFICATE",
    "SSL_SECURITY_LEVEL",
    "SSL_ECDH_CURVE",
    "DISABLE_AIOHTTP_TRUST_ENV",
)
_loaded = False
_imported_here = False
_own_bundle = ""


@cache
def _import() -> Any:
    global _imported_here
    _imported_here = _imported_here or "litellm" not in sys.modules
    # These stop litellm from going online at import, reading .env and fetching image addresses.
    os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    os.environ.setdefault("MAX_IMAGE_URL_DOWNLOAD_SIZE_MB", "0")
    # litellm takes 100 equal chunks for a server error. `ChunkReader` ends a runaway reply itself.
    os.environ.setdefault("REPEATED_STREAMING_CHUNK_LIMIT", "1000000")
    import litellm

    import_first_call_modules()
    litellm.suppress_debug_info = True
    _trust_named_certificates(litellm)
    # Its own handlers would print prompts and keys without passing our redaction.
    for name in ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy"):
        logging.getLogger(name).disabled = True
    return litellm


def _trust_named_certificates(litellm: Any) -> None:
    """litellm trusts one file, and knows only SSL_CERT_FILE. Give it one that holds the others."""
    global _own_bundle
    import certifi

    named = [os.environ.get(name, "") for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")]
    known = os.environ.get("SSL_CERT_FILE") or certifi.where()
    files = {file for file in (known, *named) if os.path.isfile(file)}
    if litellm.ssl_verify is not True or len(files) < 2:
        return
    with NamedTemporaryFile(prefix="panelist-", suffix=".pem", delete=False) as bundle:
        bundle.write(b"\n".join(Path(file).read_bytes() for file in files))
    atexit.register(Path(bundle.name).unlink, missing_ok=True)
    litellm.ssl_verify = _own_bundle = bundle.name


async def load() -> Any:
    """Return the litellm module. Its import takes seconds, so it runs in a thread."""
    global _loaded
    if not _loaded:
        await asyncio.to_thread(_import)
        _loaded = True
    return _import()


def is_configured() -> bool:
    """Whether the owner has set litellm up, and so expects every call to go through it."""
    if any(name in os.environ for name in _VARIABLES):
        return True
    litellm = sys.modules.get("litellm")
    return litellm is not None and (not _imported_here or has_settings(litellm, _own_bundle))


@cache
def look_up(model: str) -> tuple[str, Row | None] | None:
    """Return the model's provider and row, or None if litellm cannot tell whose model it is.

    Call `load` first.
    """
    litellm = _import()
    try:
        provider = litellm.get_llm_provider(model)[1]
    except Exception:
        return None
    # For these, litellm would ask the model's server, and block the event loop while it waits.
    if provider in ("ollama", "ollama_chat", "huggingface", "lemonade"):
        if provider == "ollama_chat":  # with no row, it would ask during each call too
            litellm.model_cost.setdefault(model, {"litellm_provider": provider, "mode": "chat"})
        return provider, None
    if provider == "openrouter" and model not in litellm.model_cost:
        return provider, find_row(model)
    try:
        return provider, dict(litellm.get_model_info(model))
    except Exception:
        return provider, None


def price(model: str, row: Row, usage: Usage) -> float:
    """Return the dollars for a call. litellm knows more tariffs than `price_from` does."""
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
        if dollars := sum(litellm.cost_per_token(model, read, wrote, usage_object=counts)):
            return float(dollars)
    return price_from(row, usage)
