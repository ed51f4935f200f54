"""A loopback OpenTelemetry collector that takes OTLP spans over HTTP."""

from dataclasses import dataclass

from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


@dataclass
class ReceivedSpan:
    name: str
    trace: bytes
    id: bytes
    parent: bytes
    attributes: dict
    service: str
    failed: bool
    started: int
    ended: int


class Collector:
    def __init__(self):
        self.spans = []
        self.bodies = b""

    async def __aenter__(self):
        app = web.Application()
        app.router.add_post("/v1/traces", self._receive)
        self._runner = web.AppRunner(app)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def named(self, name):
        return [span for span in self.spans if span.name == name]

    async def _receive(self, request):
        if request.content_type != "application/x-protobuf":
            raise web.HTTPUnsupportedMediaType
        body = await request.read()
        self.bodies += body
        for group in ExportTraceServiceRequest.FromString(body).resource_spans:
            service = _plain(group.resource.attributes)["service.name"]
            self.spans += [
                ReceivedSpan(
                    name=span.name,
                    trace=span.trace_id,
                    id=span.span_id,
                    parent=span.parent_span_id,
                    attributes=_plain(span.attributes),
                    service=service,
                    failed=span.status.code == span.status.STATUS_CODE_ERROR,
                    started=span.start_time_unix_nano,
                    ended=span.end_time_unix_nano,
                )
                for scope in group.scope_spans
                for span in scope.spans
            ]
        return web.Response(content_type="application/x-protobuf")


def _plain(attributes):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in attributes}
