import json
import os
import subprocess
import sys

import pytest
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes

from panelist.bot.gateway.lifetime import opened_engine
from panelist.core.chat.messages import Message
from panelist.core.team import Team
from tests.core.rig import ALICE, GENERAL, Board
from tests.servers.model import Reply
from tests.servers.otel import Collector


def look_up(customer: str) -> str:
    """Look up a customer."""
    if customer == "Nobody":
        raise KeyError(customer)
    return "Owes zloty."


@pytest.fixture
async def collector(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        monkeypatch.delenv(name)
    async with Collector() as collector:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
        yield collector


@pytest.fixture
def discuss(model):
    """The analyst uses a tool and answers, and then the critic's call fails."""

    async def discuss(customer="Quixote"):
        def script(request):
            if request.agent == "critic":
                return Reply(status=400)
            if not request.tool_results:
                return Reply(calls=[("look_up", {"customer": customer})])
            return "Windmills."

        model.script = script
        team = Team(
            agents=[{"name": "analyst", "tools": [look_up]}, {"name": "critic"}],
            defaults={"model": "openai/scripted", "api_base": model.url, "retries": 0},
        )
        async with opened_engine(team, ":memory:") as engine:
            await engine.attach(Board())
            turns = await engine.ask(Message(GENERAL, "1", ALICE, "@analyst @critic xylophone"))
        assert turns[0].text == "Windmills."

    return discuss


async def test_a_discussion_is_one_trace_without_any_text(collector, discuss):
    await discuss()
    by_id = {span.id: span for span in collector.spans}
    tree = [(span.name, by_id[span.parent].name if span.parent else "") for span in by_id.values()]
    assert sorted(tree) == [
        ("chat scripted", "invoke_agent analyst"),
        ("chat scripted", "invoke_agent analyst"),
        ("chat scripted", "invoke_agent critic"),
        ("execute_tool look_up", "invoke_agent analyst"),
        ("invoke_agent analyst", "invoke_workflow discussion"),
        ("invoke_agent critic", "invoke_workflow discussion"),
        ("invoke_workflow discussion", ""),
    ]
    assert len({(span.trace, span.service) for span in collector.spans}) == 1
    for span in collector.spans:
        parent = by_id.get(span.parent, span)
        assert parent.started <= span.started <= span.ended <= parent.ended
    first, _, refused = collector.named("chat scripted")
    assert (first.service, first.attributes["gen_ai.provider.name"]) == ("panelist", "openai")
    assert first.attributes["gen_ai.usage.input_tokens"] > 0
    assert [first.failed, refused.failed] == [False, True]
    assert collector.named("invoke_agent critic")[0].failed
    for word in (b"xylophone", b"Quixote", b"zloty", b"Windmills"):
        assert word not in collector.bodies


@pytest.mark.parametrize(("customer", "failed"), [("Quixote", False), ("Nobody", True)])
async def test_a_tools_span_shows_whether_it_failed(collector, discuss, customer, failed):
    await discuss(customer)
    assert [span.failed for span in collector.named("execute_tool look_up")] == [failed]


async def test_text_is_sent_when_asked_for_under_the_conventions_names(
    collector, discuss, monkeypatch
):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")
    monkeypatch.setenv("OTEL_SERVICE_NAME", "mine")
    await discuss()
    answer = collector.named("chat scripted")[1]
    assert answer.service == "mine"
    [output] = json.loads(answer.attributes["gen_ai.output.messages"])
    assert output["parts"] == [{"type": "text", "content": "Windmills."}]
    *_, call, result = json.loads(answer.attributes["gen_ai.input.messages"])
    assert (call["parts"][-1]["name"], result["role"]) == ("look_up", "tool")
    [tool] = collector.named("execute_tool look_up")
    assert "zloty" in tool.attributes["gen_ai.tool.call.result"]
    used = {key for span in collector.spans for key in span.attributes if "gen_ai" in key}
    assert used <= {name for name in vars(gen_ai_attributes).values() if isinstance(name, str)}


@pytest.mark.parametrize(
    ("variable", "value", "logged"),
    [
        ("OTEL_SDK_DISABLED", "TRUE", ""),
        ("OTEL_TRACES_EXPORTER", "none", ""),
        ("OTEL_TRACES_EXPORTER", "zipkin", "to otlp, console or none"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "to http/protobuf"),
    ],
)
async def test_the_team_answers_when_tracing_is_off_or_cannot_start(
    collector, discuss, monkeypatch, caplog, variable, value, logged
):
    monkeypatch.setenv(variable, value)
    await discuss()
    assert collector.spans == []
    assert ("no spans are sent" in caplog.text) == bool(logged)
    assert logged in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("exporter", ["", "console"])
def test_without_the_extra_only_a_request_for_tracing_is_reported(exporter, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", exporter)
    program = """
import sys
sys.modules["opentelemetry"] = None
from panelist.bot.cli import main
sys.exit(main(["ask", "@echo hello"]))
"""
    with open("panelist.toml", "w") as file:
        file.write('[[agents]]\nname = "echo"\nfunction = "string:capwords"')
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0
    assert ("panelist[otel]" in done.stderr) == bool(exporter)
