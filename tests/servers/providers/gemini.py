"""Gemini's generateContent API. A function call must come back with its thought signature."""

import json
from typing import ClassVar

from tests.servers.providers.base import Provider, declared, sign, tool_call

_FINISH_REASONS = {"length": "MAX_TOKENS", "content_filter": "SAFETY"}


def _error(status, name, message, *details):
    return status, {
        "error": {"code": status, "message": message, "status": name, "details": details}
    }


def _field(table, snake_case):
    """The API takes each field's name in either spelling."""
    first, *rest = snake_case.split("_")
    return table.get(snake_case) or table.get(first + "".join(word.title() for word in rest))


class Gemini(Provider):
    model = "gemini/gemini-3.5-flash-lite"
    key_variable = "GEMINI_API_KEY"
    path = "/v1beta/models/{model}:streamGenerateContent"
    base = "/v1beta"
    errors: ClassVar = {
        "bad key": _error(400, "INVALID_ARGUMENT", "API key not valid."),
        "no model": _error(404, "NOT_FOUND", "The model is not found for API version v1beta."),
        "rate": _error(
            429,
            "RESOURCE_EXHAUSTED",
            "You exceeded your current quota, please check your plan and billing details.",
            {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.02s"},
        ),
        "no credit": _error(429, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted."),
        "overloaded": _error(503, "UNAVAILABLE", "The model is overloaded."),
        "overflow": _error(
            400, "INVALID_ARGUMENT", "The input token count (1200000) exceeds the maximum allowed."
        ),
    }

    def translate(self, wire):
        messages = [{"role": "system", "content": _field(wire, "system_instruction")["parts"]}]
        for content in wire["contents"]:
            parts = content["parts"]
            for result in filter(None, (_field(part, "function_response") for part in parts)):
                text = result["response"].get("content") or json.dumps(result["response"])
                messages.append({"role": "tool", "tool_call_id": result["name"], "content": text})
            asked = filter(None, (_field(part, "function_call") for part in parts))
            calls = [tool_call(call["name"], call["name"], call["args"]) for call in asked]
            text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
            if text or calls:
                role = "assistant" if content["role"] == "model" else "user"
                messages.append({"role": role, "content": text, "tool_calls": calls})
        groups = (_field(group, "function_declarations") for group in wire.get("tools", []))
        tools = declared(function["name"] for group in groups for function in group)
        return {"model": self.model, "messages": messages, "tools": tools}

    def fault(self, request):
        for content in request.wire["contents"]:
            calling = [part for part in content["parts"] if _field(part, "function_call")]
            signatures = [sign(thought) for thought in self.thoughts]
            if calling and _field(calling[0], "thought_signature") not in signatures:
                return "Function call is missing a thought_signature in functionCall parts."
        return super().fault(request)

    async def events(self, request, reply):
        def event(parts, finish=None, **rest):
            candidate = {"content": {"role": "model", "parts": parts}, "index": 0}
            if finish:
                candidate["finishReason"] = finish
            return f"data: {json.dumps({'candidates': [candidate], **rest})}\r\n\r\n".encode()

        if reply.thinking:
            yield event([{"text": reply.thinking, "thought": True}])
        async for text in reply.texts():
            yield event([{"text": text}])
        if reply.unfinished:
            return
        parts = [{"functionCall": {"name": name, "args": args}} for name, args in reply.calls]
        if parts:
            parts[0]["thoughtSignature"] = sign(reply.thinking)
        read, wrote = self.counts(request, reply)
        usage = {
            "promptTokenCount": read,
            "candidatesTokenCount": wrote,
            "totalTokenCount": read + wrote,
        }
        finish = _FINISH_REASONS.get(reply.finish, "STOP")
        yield event(parts or [{"text": ""}], finish, usageMetadata=usage)
