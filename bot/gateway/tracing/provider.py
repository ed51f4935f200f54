"""Sets up OpenTelemetry's SDK, which reads the rest of the `OTEL_` variables itself."""

import os
import sys
from importlib.metadata import version

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter, SpanExporter


def make_provider(exporter_name: str) -> TracerProvider:
    """Return a provider of our own. A program that calls `serve` keeps its global one."""
    ours = Resource.create({"service.name": "panelist", "service.version": version("panelist")})
    resource = ours.merge(OTELResourceDetector().detect())
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(_exporter(exporter_name)))
    return provider


def _exporter(name: str) -> SpanExporter:
    if name == "console":
        return ConsoleSpanExporter(out=sys.stderr)
    if name != "otlp":
        raise ValueError("set OTEL_TRACES_EXPORTER to otlp, console or none")
    for variable in ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL"):
        if protocol := os.environ.get(variable, "").strip().lower():
            if protocol != "http/protobuf":
                raise ValueError(
                    f"set {variable} to http/protobuf, and use the collector's HTTP port"
                )
            break
    return OTLPSpanExporter()
