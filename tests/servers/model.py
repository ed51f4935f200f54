"""A scripted model behind the OpenAI chat API, as strict as the strictest providers."""

import asyncio
import inspect
import json
import re
from dataclasses import dataclass, field
from itertools import count, pairwise

from aiohttp import web


@dataclass
class Reply:
    """What to answer. A script may return a plain string in place of one."""

    pieces: list = field(default_factory=list)
    """Text chunks. Between them, a number is a pause in seconds and an Event is waited for."""
    calls: list = field(default_factory=list)
    """(tool name, arguments) pairs."""
    status: int = 200
    error: str = "scripted failure"
    headers: dict = field(default_factory=dict)
    cut: bool = False
    """Drop the connection after the pieces."""


@dataclass
class Request:
    body: dict
    headers: dict
    cancelled: bool = False

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def system(self):
        return text_of(self.messages[0])

    @property
    def agent(self):
        """Whose turn this is; empty for the manager's and the summariser's calls."""
        found = re.search(r"^Your name is (.+?)(?: \(.*?\))?\.(?: |$)", self.system, re.MULTILINE)
        return found[1] if found else ""

    @property
    def transcript(self):
        return "\n".join(text_of(message) for message in self.messages[1:])

    @property
    def last(self):
        return text_of(self.messages[-1])

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.body.get("tools", [])]

    @property
    def tool_results(self):
        return [text_of(message) for message in self.messages if message["role"] == "tool"]


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(c.get("text", "") for c in content)


def layout_fault(messages):
    """Return why the strictest provider would refuse these messages, or None."""
    roles = [message["role"] for message in messages]
    if roles[:2] != ["system", "user"] or "system" in roles[1:]:
        return "one system message must come first, then a user message"
    if roles[-1] == "assistant":
        return "the last message must not be the assistant's"
    if any(a == b != "tool" for a, b in pairwise(roles)):
        return "roles must alternate"
    if any("name" in message for message in messages):
        return "name is not accepted"
    if any(not text_of(m).strip() and not m.get("tool_calls") for m in messages):
        return "a message is empty"
    called = [call["id"] for message in messages for call in message.get("tool_calls") or []]
    if called != [message["tool_call_id"] for message in messages if message["role"] == "tool"]:
        return "each tool call needs its result"
    return None


class ModelServer:
    """`script(request)`, sync or async, gives each answer. Every request is kept."""

    def __init__(self, script=None):
        self.script = script or (lambda r: f"Point {len(self.requests)} from {r.agent}.")
        self.requests = []
        self.faults = []
        self._ids = count(1)

    async def __aenter__(self):
        app = web.Application(client_max_size=64 * 2**20)
        app.router.add_post("/v1/chat/completions", self._complete)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def by(self, agent):
        return [request for request in self.requests if request.agent == agent]

    async def _complete(self, http):
        request = Request(await http.json(), dict(http.headers))
        if fault := layout_fault(request.messages):
            self.faults.append(fault)
            return web.json_response({"error": {"message": fault}}, status=400)
        self.requests.append(request)
        try:
            reply = self.script(request)
            reply = await reply if inspect.isawaitable(reply) else reply
            reply = Reply([reply]) if isinstance(reply, str) else reply
            if reply.status != 200:
                error = {"error": {"message": reply.error}}
                return web.json_response(error, status=reply.status, headers=reply.headers)
            return await self._stream(http, request, reply)
        except asyncio.CancelledError:
            request.cancelled = True
            raise

    async def _stream(self, http, request, reply):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(http)
        head = {"id": "c", "object": "chat.completion.chunk", "created": 1}

        async def send(delta=None, finish=None, **rest):
            choices = (
                [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish}]
            )
            chunk = {**head, "model": request.body["model"], "choices": choices, **rest}
            await response.write(f"data: {json.dumps(chunk)}\n\n".encode())

        written = 0
        for piece in reply.pieces:
            if isinstance(piece, str):
                written += len(piece)
                await send({"role": "assistant", "content": piece})
            else:
                await (piece.wait() if isinstance(piece, asyncio.Event) else asyncio.sleep(piece))
        if reply.cut:
            http.transport.abort()
            return response
        for index, (name, arguments) in enumerate(reply.calls):
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            call = {"index": index, "id": f"call_{next(self._ids)}", "type": "function"}
            await send({"tool_calls": [{**call, "function": {"name": name, "arguments": ""}}]})
            await send({"tool_calls": [{"index": index, "function": {"arguments": text}}]})
        await send({}, "tool_calls" if reply.calls else "stop")
        read, wrote = len(request.system + request.transcript) // 4, written // 4 + 1
        await send(
            usage={"prompt_tokens": read, "completion_tokens": wrote, "total_tokens": read + wrote}
        )
        await response.write(b"data: [DONE]\n\n")
        return response
