"""Amazon Bedrock's ConverseStream API, for text alone, in AWS's binary event stream."""

import json
import struct
from zlib import crc32

from tests.servers.providers.base import Provider, declared

_STRING = 7


def _frame(kind, payload):
    fields = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
    headers = b""
    for name, value in fields.items():
        headers += struct.pack(">B", len(name)) + name.encode()
        headers += struct.pack(">BH", _STRING, len(value)) + value.encode()
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    message = prelude + struct.pack(">I", crc32(prelude)) + headers + body
    return message + struct.pack(">I", crc32(message))


class Bedrock(Provider):
    model = "bedrock/us.anthropic.claude-haiku-5-5"
    key_variable = "AWS_BEARER_TOKEN_BEDROCK"
    path = "/model/{model}/converse-stream"
    base = ""
    content_type = "application/vnd.amazon.eventstream"

    def translate(self, wire):
        messages = [{"role": "system", "content": wire["system"]}, *wire["messages"]]
        specs = [tool.get("toolSpec") for tool in wire.get("toolConfig", {}).get("tools", [])]
        tools = declared(spec["name"] for spec in specs if spec)
        return {"model": self.model, "messages": messages, "tools": tools}

    async def events(self, request, reply):
        yield _frame("messageStart", {"role": "assistant"})
        async for text in reply.texts():
            yield _frame("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": text}})
        yield _frame("contentBlockStop", {"contentBlockIndex": 0})
        yield _frame("messageStop", {"stopReason": "end_turn"})
        read, wrote = self.counts(request, reply)
        usage = {"inputTokens": read, "outputTokens": wrote, "totalTokens": read + wrote}
        yield _frame("metadata", {"usage": usage, "metrics": {"latencyMs": 1}})
