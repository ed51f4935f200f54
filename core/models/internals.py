"""The private and undocumented names of litellm that Panelist relies on."""

from contextlib import suppress
from importlib import import_module
from typing import Any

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
CALLBACK_LISTS = ("callbacks", "success_callback", "_async_success_callback")


def import_first_call_modules() -> None:
    for name in FIRST_CALL_MODULES:
        # If a later release drops one of them, the first call is only slower.
        with suppress(ImportError):
            import_module(name)


def has_callbacks(litellm: Any) -> bool:
    """Whether the owner's code has asked litellm to report calls, as to a tracing service."""
    return any(getattr(litellm, name, True) for name in CALLBACK_LISTS)


def has_sent_usage(stream: Any) -> bool:
    """Whether the stream has given its last chunk, which holds the token counts."""
    return bool(getattr(stream, "sent_stream_usage", False))


def response_headers(error: Exception) -> Any:
    """The headers of the provider's response, or an empty mapping if there was none."""
    return getattr(error, "litellm_response_headers", None) or {}
