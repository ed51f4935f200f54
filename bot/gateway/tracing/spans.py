"""Turns the engine's events into spans, named as in OpenTelemetry's GenAI conventions."""

import json
from dataclasses import dataclass, field
from typing import Any

from opentelemetry.context import Context
from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer, set_span_in_context

from panelist.bot.gateway.tracing.messages import finish_reason, input_messages, output_messages
from panelist.core.events import (
    DiscussionEnded,
    DiscussionStarted,
    Event,
    ModelCalled,
    ToolEnded,
    ToolStarted,
    TurnEnded,
    TurnStarted,
)
from panelist.core.support.clock import now
from panelist.core.support.secrets import storable

# The conventions' names for the providers that litellm calls something else.
_PROVIDERS = {
    "azure": "azure.ai.openai",
    "azure_ai": "azure.ai.inference",
    "bedrock": "aws.bedrock",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "vertex_ai": "gcp.vertex_ai",
    "watsonx": "ibm.watsonx.ai",
    "xai": "x_ai",
}
_NANOSECONDS = 1000
"""In a microsecond, which is the unit of Panelist's clock."""


@dataclass(slots=True)
class _OpenTurn:
    span: Span
    task: str
    agent: str
    tools: dict[str, Span] = field(default_factory=dict)


class SpanRecorder:
    """Each discussion is one trace. A turn's span holds its model calls, tools and consults."""

    def __init__(self, tracer: Tracer, *, with_text: bool) -> None:
        self._tracer = tracer
        self._with_text = with_text
        self._discussions: dict[str, Span] = {}
        self._turns: dict[str, _OpenTurn] = {}

    def hear(self, event: Event) -> None:
        match event:
            case DiscussionStarted():
                self._start_discussion(event)
            case TurnStarted():
                self._start_turn(event)
            case ModelCalled():
                self._record_call(event)
            case ToolStarted():
                self._start_tool(event)
            case ToolEnded():
                self._end_tool(event)
            case TurnEnded():
                self._end_turn(event.turn, event.state)
            case DiscussionEnded() if event.task in self._discussions:
                _end(self._discussions.pop(event.task))

    def end_all(self) -> None:
        """End the spans of work that this process leaves unfinished."""
        for turn_id in list(self._turns):
            self._end_turn(turn_id, "interrupted")
        while self._discussions:
            _end(self._discussions.popitem()[1])

    def _start_discussion(self, event: DiscussionStarted) -> None:
        if event.task not in self._discussions:  # It starts again after a failure of the store.
            attributes = {"gen_ai.workflow.name": "discussion", "panelist.task.id": event.task}
            span = self._start("invoke_workflow", "discussion", None, event, attributes)
            self._discussions[event.task] = span

    def _start_turn(self, event: TurnStarted) -> None:
        self._end_turn(event.turn, "interrupted")
        parent = self._discussions.get(event.task)
        for turn in self._turns.values():
            if (turn.task, turn.agent) == (event.task, event.caller):
                parent = turn.span
        attributes = {"gen_ai.agent.name": event.agent, "panelist.turn.id": event.turn}
        span = self._start("invoke_agent", event.agent, parent, event, attributes)
        self._turns[event.turn] = _OpenTurn(span, event.task, event.agent)

    def _end_turn(self, turn_id: str, state: str) -> None:
        if turn := self._turns.pop(turn_id, None):
            for tool in turn.tools.values():
                _end(tool, error="cancelled")
            turn.span.set_attribute("panelist.turn.state", state)
            _end(turn.span, error="failed" if state == "failed" else "")

    def _record_call(self, call: ModelCalled) -> None:
        model = call.model.removeprefix(f"{call.provider}/")
        attributes: dict[str, Any] = {
            "gen_ai.provider.name": _PROVIDERS.get(call.provider, call.provider),
            "gen_ai.request.model": model,
            "gen_ai.agent.name": call.agent,
            "gen_ai.usage.input_tokens": call.usage.prompt_tokens,
            "gen_ai.usage.output_tokens": call.usage.reply_tokens,
            "gen_ai.usage.cache_read.input_tokens": call.usage.cache_read_tokens,
            "gen_ai.usage.cache_creation.input_tokens": call.usage.cache_write_tokens,
            "gen_ai.usage.reasoning.output_tokens": call.usage.reasoning_tokens,
        }
        if call.dollars is not None:
            attributes["panelist.cost.dollars"] = call.dollars
        if not call.error:
            attributes["gen_ai.response.finish_reasons"] = [finish_reason(call.completion)]
        if self._with_text:
            attributes["gen_ai.input.messages"] = _as_json(input_messages(call.request.messages))
            attributes["gen_ai.output.messages"] = _as_json(output_messages(call.completion))
        turn = self._turns.get(call.turn)
        parent = turn.span if turn else self._discussions.get(call.task)
        span = self._start("chat", model, parent, call, attributes, call.started_at)
        _end(span, call.error, call.ended_at)

    def _start_tool(self, event: ToolStarted) -> None:
        if turn := self._turns.get(event.turn):
            attributes = {"gen_ai.tool.name": event.name, "gen_ai.tool.call.id": event.call}
            if self._with_text:
                attributes["gen_ai.tool.call.arguments"] = storable(event.arguments)
            span = self._start("execute_tool", event.name, turn.span, event, attributes)
            turn.tools[event.call] = span

    def _end_tool(self, event: ToolEnded) -> None:
        turn = self._turns.get(event.turn)
        if turn and event.call in turn.tools:
            span = turn.tools.pop(event.call)
            if self._with_text:
                span.set_attribute("gen_ai.tool.call.result", storable(event.result))
            # A failure reaches the model, and so this event, as a result that starts this way.
            _end(span, error="tool_error" if event.result.startswith("Error: ") else "")

    def _start(
        self,
        operation: str,
        subject: str,
        parent: Span | None,
        event: DiscussionStarted | TurnStarted | ModelCalled | ToolStarted,
        attributes: dict[str, Any],
        started_at: int = 0,
    ) -> Span:
        common = {"gen_ai.operation.name": operation, "gen_ai.conversation.id": event.room.key}
        return self._tracer.start_span(
            f"{operation} {subject}",
            context=set_span_in_context(parent, Context()) if parent else Context(),
            kind=SpanKind.CLIENT if operation == "chat" else SpanKind.INTERNAL,
            attributes=common | attributes,
            start_time=(started_at or now()) * _NANOSECONDS,
        )


def _end(span: Span, error: str = "", ended_at: int = 0) -> None:
    """`error` is the kind of a failure. Its text is left out, because it may quote a message."""
    if error:
        span.set_attribute("error.type", error)
        span.set_status(StatusCode.ERROR)
    span.end((ended_at or now()) * _NANOSECONDS)


def _as_json(value: object) -> str:
    return storable(json.dumps(value, ensure_ascii=False))
