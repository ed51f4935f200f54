"""Anthropic's Messages API. A thinking block is bound to everything that came before it."""

import json
from typing import ClassVar

from tests.servers.model import text_of
from tests.servers.providers.base import Provider, declared, halves, sign, tool_call

_STOP_REASONS = {"length": "max_tokens", "content_filter": "refusal"}


def _error(status, kind, message):
    return status, {"type": "error", "error": {"type": kind, "message": message}}


def _blocks(content):
    """Return the content as blocks, without the cache markers, which no signature covers."""
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return json.loads(json.dumps(blocks), object_hook=_unmarked)


def _unmarked(block):
    return {key: value for key, value in block.items() if key != "cache_control"}


def _signature(wire, messages, thought):
    earlier = [(message["role"], _blocks(message["content"])) for message in messages]
    return sign(_blocks(wire["system"]), wire.get("tools"), earlier, thought)


class Anthropic(Provider):
    model = "anthropic/claude-haiku-5-5"
    key_variable = "ANTHROPIC_API_KEY"
    path = "/v1/messages"
    base = ""
    errors: ClassVar = {
        "bad key": _error(401, "authentication_error", "invalid x-api-key"),
        "no model": _error(404, "not_found_error", "model: claude-haiku-5-5"),
        "no credit": _error(400, "invalid_request_error", "Your credit balance is too low."),
        "rate": _error(429, "rate_limit_error", "This would exceed your input tokens per minute."),
        "overloaded": _error(529, "overloaded_error", "Overloaded"),
        "overflow": _error(400, "invalid_request_error", "prompt is too long: 210000 > 200000"),
    }
    stale_is_fault = True
    """Set it to False in a test that changes the prompt on purpose."""

    def translate(self, wire):
        messages = [{"role": "system", "content": wire["system"]}]
        for message in wire["messages"]:
            blocks = _blocks(message["content"])
            for block in blocks:
                if block["type"] == "tool_result":
                    result = {"tool_call_id": block["tool_use_id"], "content": text_of(block)}
                    messages.append({"role": "tool", **result})
            calls = [tool_call(b["id"], b["name"], b["input"]) for b in blocks if "input" in b]
            text = text_of({"content": blocks})
            if text or calls:
                messages.append({"role": message["role"], "content": text, "tool_calls": calls})
        tools = declared(tool["name"] for tool in wire.get("tools", []))
        return {**wire, "messages": messages, "tools": tools}

    def fault(self, request):
        if "max_tokens" not in request.wire:
            return "max_tokens: Field required"
        if json.dumps(request.wire).count("cache_control") > 4:
            return "A maximum of 4 blocks with cache_control may be provided."
        return (self.stale_is_fault and self._stale(request.wire)) or super().fault(request)

    async def answer(self, request):
        if stale := self._stale(request.wire):
            self.errors = {**self.errors, "stale": _error(400, "invalid_request_error", stale)}
            return self.refusal("stale")
        return await super().answer(request)

    def _stale(self, wire):
        for position, message in enumerate(wire["messages"]):
            for block in _blocks(message["content"]):
                if block["type"] != "thinking":
                    continue
                earlier = wire["messages"][:position]
                if block["signature"] != _signature(wire, earlier, block["thinking"]):
                    return f"messages.{position}: Invalid `signature` in `thinking` block"
        return None

    async def events(self, request, reply):
        async for event in self._events(request, reply):
            yield f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()

    async def _events(self, request, reply):
        read, wrote = self.counts(request, reply)
        message = {"id": "msg_1", "type": "message", "role": "assistant", "content": []}
        usage = {"input_tokens": read, "output_tokens": 1, **reply.usage}
        yield {
            "type": "message_start",
            "message": {**message, "model": request.wire["model"], "usage": usage},
        }
        index = 0

        def event(kind, **fields):
            return {"type": f"content_block_{kind}", "index": index, **fields}

        if reply.thinking:
            yield event("start", content_block={"type": "thinking", "thinking": ""})
            for half in halves(reply.thinking):
                yield event("delta", delta={"type": "thinking_delta", "thinking": half})
            signature = _signature(request.wire, request.wire["messages"], reply.thinking)
            yield event("delta", delta={"type": "signature_delta", "signature": signature})
            yield event("stop")
            index += 1
        if reply.pieces:
            yield event("start", content_block={"type": "text", "text": ""})
            async for text in reply.texts():
                yield event("delta", delta={"type": "text_delta", "text": text})
            for citation in reply.beside.get("citations", ()):
                yield event("delta", delta={"type": "citations_delta", "citation": citation})
            if reply.unfinished:
                return
            yield event("stop")
            index += 1
        for name, arguments in reply.calls_as_text():
            block = {"type": "tool_use", "id": f"toolu_{next(self._ids)}", "name": name}
            yield event("start", content_block={**block, "input": {}})
            yield event("delta", delta={"type": "input_json_delta", "partial_json": arguments})
            yield event("stop")
            index += 1
        reason = _STOP_REASONS.get(reply.finish, "tool_use" if reply.calls else "end_turn")
        delta = {"stop_reason": reason, "stop_sequence": None}
        yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": wrote}}
        yield {"type": "message_stop"}
