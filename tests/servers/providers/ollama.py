"""Ollama's own chat API. It drops what does not fit its window, and says nothing."""

import json
from typing import ClassVar

from tests.servers.model import text_of
from tests.servers.providers.base import Provider, tool_call

_DEFAULT_WINDOW = 4096


class Ollama(Provider):
    model = "ollama_chat/qwen3:8b"
    path = "/api/chat"
    base = ""
    content_type = "application/x-ndjson"
    errors: ClassVar = {
        "no model": (404, {"error": "model 'qwen3:8b' not found"}),
        "no tools": (400, {"error": "registry.ollama.ai/library/gemma:2b does not support tools"}),
        "overloaded": (503, {"error": "server busy, please try again. maximum pending requests"}),
        "overflow": (400, {"error": "the input length exceeds the context length"}),
    }

    def translate(self, wire):
        messages = []
        for message in wire["messages"]:
            asked = [call["function"] for call in message.get("tool_calls", [])]
            calls = [tool_call("", function["name"], function["arguments"]) for function in asked]
            messages.append({**message, "tool_calls": calls, "tool_call_id": ""})
        return {**wire, "messages": messages}

    def fault(self, request):
        window = request.wire.get("options", {}).get("num_ctx", _DEFAULT_WINDOW)
        # The real server answers all the same. A test must notice.
        if sum(len(text_of(message)) for message in request.messages) // 4 > window:
            return "the prompt is longer than num_ctx, so its start would be dropped"
        return super().fault(request)

    def error_event(self, body):
        return json.dumps(body).encode() + b"\n"

    async def events(self, request, reply):
        def line(message, **rest):
            head = {"model": request.wire["model"], "created_at": "2030-01-01T00:00:00Z"}
            message = {"role": "assistant", "content": "", **message}
            return json.dumps({**head, "message": message, "done": False, **rest}).encode() + b"\n"

        if reply.thinking:
            yield line({"thinking": reply.thinking})
        async for text in reply.texts():
            yield line({"content": text})
        if reply.unfinished:
            return
        for name, arguments in reply.calls:
            yield line({"tool_calls": [{"function": {"name": name, "arguments": arguments}}]})
        read, wrote = self.counts(request, reply)
        reason = reply.finish or "stop"
        yield line({}, done=True, done_reason=reason, prompt_eval_count=read, eval_count=wrote)
