"""A scripted model behind the OpenAI chat API, as strict as the strictest providers."""

import asyncio
import inspect
import json
import re
from dataclasses import dataclass, field
from itertools import count, pairwise

from aiohttp import web

_TIME_AND_ORDER = re.compile(r"^\[Panel\] Time: .*\n|\n\[Panel\] Now: .*", re.MULTILINE)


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
    ends_early: bool = False
    """End the response properly after the pieces, without saying that the reply is finished."""
    body: dict | None = None
    """The whole body of an error, in place of `error`."""
    stream_error: dict | None = None
    """The body of an error that comes as an event after the pieces, and ends the stream."""
    thinking: str = ""
    finish: str = ""
    """Such as `length` or `content_filter`, for a reply that the model did not finish."""
    usage: dict = field(default_factory=dict)
    """Further fields of the usage, such as `cost`."""
    beside: dict = field(default_factory=dict)
    """Further fields for each `chunk` of text, or for its `delta`."""

    @property
    def unfinished(self):
        return self.cut or self.ends_early or self.stream_error is not None

    async def texts(self):
        for piece in self.pieces:
            if isinstance(piece, str):
                yield piece
            else:
                await (piece.wait() if isinstance(piece, asyncio.Event) else asyncio.sleep(piece))

    def calls_as_text(self):
        for name, arguments in self.calls:
            yield name, arguments if isinstance(arguments, str) else json.dumps(arguments)


@dataclass
class Request:
    body: dict
    headers: dict
    cancelled: bool = False
    wire: dict | None = None
    """The body as it arrived. It differs from `body` only for a provider with its own format."""
    query: dict | None = None
    peer: tuple | None = None
    """The address of the client's end of the connection."""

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
        """The conversation, without the lines that give the time and the order of speaking."""
        return _TIME_AND_ORDER.sub("", self.whole)

    @property
    def whole(self):
        return "\n".join(text_of(message) for message in self.messages[1:])

    @property
    def last(self):
        return _TIME_AND_ORDER.sub("", text_of(self.messages[-1]))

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

    path = "/v1/chat/completions"
    base = "/v1"
    """The part of the path that belongs in `api_base`."""
    content_type = "text/event-stream"

    def __init__(self, script=None, tls=None):
        self._tls = tls
        self.script = script or (lambda r: f"Point {len(self.requests)} from {r.agent}.")
        self.requests = []
        self.faults = []
        self.thoughts = []
        self._ids = count(1)

    async def __aenter__(self):
        app = web.Application(client_max_size=64 * 2**20)
        app.router.add_post(self.path, self._complete)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024, ssl_context=self._tls).start()
        scheme = "https" if self._tls else "http"
        self.url = f"{scheme}://127.0.0.1:{self._runner.addresses[0][1]}{self.base}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def by(self, agent):
        return [request for request in self.requests if request.agent == agent]

    def translate(self, wire):
        """Return the request in the chat-completions format."""
        return wire

    def fault(self, request):
        """Return the rule that the request breaks, if any. A fault fails the test."""
        return layout_fault(request.messages)

    async def answer(self, request):
        reply = self.script(request)
        reply = await reply if inspect.isawaitable(reply) else reply
        return Reply([reply]) if isinstance(reply, str) else reply

    def counts(self, request, reply):
        """Return the tokens read and written."""
        written = sum(len(piece) for piece in reply.pieces if isinstance(piece, str))
        return len(request.system + request.whole) // 4, written // 4 + 1

    def thinking_deltas(self, reply):
        return [{"reasoning_content": word} for word in re.findall(r"\S+\s*", reply.thinking)]

    async def events(self, request, reply):
        """Yield the bytes of the stream, an event at a time."""
        head = {"id": "c", "object": "chat.completion.chunk", "created": 1}

        def event(delta=None, finish=None, **rest):
            choice = {"index": 0, "delta": delta, "finish_reason": finish}
            choices = [] if delta is None else [choice]
            chunk = {**head, "model": request.body.get("model"), "choices": choices, **rest}
            return f"data: {json.dumps(chunk)}\n\n".encode()

        for delta in self.thinking_deltas(reply) if reply.thinking else ():
            yield event({"role": "assistant", **delta})
        async for text in reply.texts():
            delta = {"role": "assistant", "content": text, **reply.beside.get("delta", {})}
            yield event(delta, **reply.beside.get("chunk", {}))
        if reply.unfinished:
            return
        for index, (name, arguments) in enumerate(reply.calls_as_text()):
            call = {"index": index, "id": f"call_{next(self._ids)}", "type": "function"}
            yield event({"tool_calls": [{**call, "function": {"name": name, "arguments": ""}}]})
            yield event({"tool_calls": [{"index": index, "function": {"arguments": arguments}}]})
        yield event({}, reply.finish or ("tool_calls" if reply.calls else "stop"))
        read, wrote = self.counts(request, reply)
        usage = {"prompt_tokens": read, "completion_tokens": wrote, "total_tokens": read + wrote}
        yield event(usage=usage | reply.usage)
        yield b"data: [DONE]\n\n"

    def error_event(self, body):
        return f"data: {json.dumps(body)}\n\n".encode()

    async def _complete(self, http):
        wire = await http.json()
        request = Request(self.translate(wire), dict(http.headers), wire=wire)
        request.query, request.peer = dict(http.query), http.transport.get_extra_info("peername")
        if fault := self.fault(request):
            self.faults.append(fault)
            return web.json_response({"error": {"message": fault}}, status=400)
        self.requests.append(request)
        try:
            reply = await self.answer(request)
            if reply.status != 200:
                error = reply.body or {"error": {"message": reply.error}}
                return web.json_response(error, status=reply.status, headers=reply.headers)
            return await self._stream(http, request, reply)
        except asyncio.CancelledError:
            request.cancelled = True
            raise

    async def _stream(self, http, request, reply):
        response = web.StreamResponse(headers={"Content-Type": self.content_type})
        await response.prepare(http)
        if reply.thinking:
            self.thoughts.append(reply.thinking)
        async for data in self.events(request, reply):
            await response.write(data)
        if reply.stream_error:
            await response.write(self.error_event(reply.stream_error))
        if reply.cut:
            http.transport.abort()
        return response
