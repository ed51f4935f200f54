"""The rows that compare `panelist run` with another version or setting of itself."""

from tests.benchmark.figures import Figure
from tests.benchmark.model import TimedModel
from tests.benchmark.stage import in_turns, staged
from tests.servers.otel import Collector


async def release(scale, command):
    """The litellm path, against the release that --release names."""
    async with (
        staged("panelist", TimedModel(), defaults={"backend": "litellm"}) as ours,
        staged(command, TimedModel()) as released,
    ):
        series = await in_turns([ours, released], scale(200))
    measures = {
        "CPU from start through five replies": ([each.warm_up_cpu for each in series], "s"),
        "CPU per reply, posted to Slack": ([each.cpu_ms for each in series], "ms"),
        "event to model request, p50": ([each.wait_ms(50) for each in series], "ms"),
    }
    for name, (pair, unit) in measures.items():
        yield Figure(f"Through litellm: {name}", *pair, unit, against="the release", most=1)


async def tracing(scale):
    """CPU per reply with tracing off, against a gateway with no events, and with tracing on."""
    async with Collector() as collector:
        variables = {"OTEL_SDK_DISABLED": "false", "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url}
        async with (
            staged("eventless", TimedModel()) as eventless,
            staged("panelist", TimedModel(), variables={"OTEL_SDK_DISABLED": "false"}) as untraced,
            staged("panelist", TimedModel(), variables=variables) as traced,
        ):
            tasks = scale(150)
            series = await in_turns([eventless, untraced, traced], tasks)
            await traced.gateway.terminate()
        assert len(collector.spans) >= 3 * tasks
    without, off, on = (each.cpu_ms for each in series)
    yield Figure("CPU per reply with tracing off", off, without, "ms", "no events", most=1.05)
    yield Figure("CPU per reply with tracing on", on, off, "ms", "tracing off")
