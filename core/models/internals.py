"""The private and undocumented names of litellm that Panelist relies on."""

from contextlib import suppress
from importlib import import_module
from typing import Any

from panelist.core.support.errors import PanelistError

# litellm would import these on the event loop during its first call.
FIRST_CALL_MODULES = (
    "openai.resources.chat",
    "litellm.litellm_core_utils.default_encoding",
    "litellm.litellm_core_utils.logging_callback_manager",
    "litellm.proxy.openai_files_endpoints",
    "litellm.proxy._types",
    "litellm._service_logger",
    "litellm.caching.llm_caching_handler",
    "anyio._backends._asyncio",
)
TABLE_FILE = "model_prices_and_context_window_backup.json"
# A program changes how litellm makes its calls by assigning to these.
SETTINGS = (
    "api_base",
    "api_key",
    "openai_key",
    "openrouter_key",
    "organization",
    "headers",
    "aclient_session",
    "cache",
    "custom_provider_map",
    "model_alias_map",
    "max_budget",
    "route_all_chat_openai_to_responses",
)
CALLBACK_LISTS = (
    "callbacks",
    "success_callback",
    "failure_callback",
    "input_callback",
    "_async_success_callback",
)


def import_first_call_modules() -> None:
    for name in FIRST_CALL_MODULES:
        # If a later release drops one of them, the first call is only slower.
        with suppress(ImportError):
            import_module(name)


def has_callbacks(litellm: Any) -> bool:
    """Whether the owner's code has asked litellm to report calls, as to a tracing service."""
    callbacks = (entry for name in CALLBACK_LISTS for entry in vars(litellm).get(name) or ())
    # litellm adds this one itself on its first call to Gemini.
    return any(entry != "cache" for entry in callbacks)


def has_settings(litellm: Any, own_bundle: str = "") -> bool:
    """Whether the owner's code has given litellm a callback, or changed how it makes its calls.

    `own_bundle` is the file of certificates that Panelist itself has given it, if any.
    """
    values = vars(litellm)
    changed = any(values.get(name) for name in SETTINGS)
    verifies_as_usual = values.get("ssl_verify", True) in (True, own_bundle)
    return changed or has_callbacks(litellm) or not verifies_as_usual


def has_sent_usage(stream: Any) -> bool:
    """Whether the stream has given its last chunk, which holds the token counts."""
    return bool(getattr(stream, "sent_stream_usage", False))


def response_headers(error: Exception) -> Any:
    """The headers of the provider's response, or an empty mapping if there was none."""
    headers = getattr(error, "litellm_response_headers", None)
    return headers or getattr(first_error(error), "headers", None) or {}


def first_error(error: BaseException) -> BaseException:
    """Return the earliest error in the chain that has an HTTP status.

    litellm changes the status as it wraps an error: Anthropic's 529 becomes 500, and Groq's 413
    becomes 429. It also drops most of the body.
    """
    return next((e for e in reversed(error_chain(error)) if hasattr(e, "status_code")), error)


def error_chain(error: BaseException) -> list[BaseException]:
    """Return the error and those that led to it, the latest first."""
    chain = [error]
    while True:
        last = chain[-1]
        earlier = getattr(last, "original_exception", None) or last.__cause__ or last.__context__
        # One of our own errors belongs to an earlier call, of which this was a second try.
        if earlier is None or earlier in chain or isinstance(earlier, PanelistError):
            return chain
        chain.append(earlier)


def upstream_usage(stream: Any) -> dict[str, Any]:
    """Return the usage as the provider sent it. In the last chunk, `cost` is litellm's estimate."""
    found = (getattr(chunk, "usage", None) for chunk in reversed(stream.chunks))
    usage = next(filter(None, found), None)
    return usage.model_dump() if usage else {}
