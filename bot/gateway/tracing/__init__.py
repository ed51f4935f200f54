"""Sends OpenTelemetry spans, if the standard `OTEL_` variables ask for them.

With no such variable, nothing of OpenTelemetry is imported and the engine gets no listener.
"""

import asyncio
import logging
import os
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from panelist.core.events import Listeners

_FLUSH_SECONDS = 2

_log = logging.getLogger(__name__)


@asynccontextmanager
async def tracing(listeners: Listeners) -> AsyncIterator[None]:
    """Trace the engine that has these listeners. Tracing that cannot start is logged, not fatal."""
    exporter = _exporter_name()
    if exporter == "none":
        yield
        return
    try:
        from panelist.bot.gateway.tracing.provider import make_provider
        from panelist.bot.gateway.tracing.spans import SpanRecorder

        provider = make_provider(exporter)
    except (ImportError, ValueError) as error:
        fix = "pip install 'panelist[otel]'" if isinstance(error, ImportError) else error
        _log.error("OTEL_ variables are set, but no spans are sent: %s", fix)
        provider = None
    if provider is None:
        yield
        return
    recorder = SpanRecorder(provider.get_tracer("panelist"), with_text=_captures_text())
    listeners.append(recorder.hear)
    try:
        yield
    finally:
        listeners.remove(recorder.hear)
        recorder.end_all()
        # The exporter keeps trying a collector that is down, which must not hold up the exit.
        flushing = threading.Thread(target=provider.shutdown, daemon=True)
        flushing.start()
        await asyncio.to_thread(flushing.join, _FLUSH_SECONDS)


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip().lower()


def _exporter_name() -> str:
    if _variable("OTEL_SDK_DISABLED") == "true":
        return "none"
    endpoints = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
    default = "otlp" if any(map(_variable, endpoints)) else "none"
    return _variable("OTEL_TRACES_EXPORTER") or default


def _captures_text() -> bool:
    setting = _variable("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT")
    return setting in ("true", "span_only", "span_and_event")
