"""`AgencyEventHandler`, and the listener that turns the engine's events into calls to it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from panelist.adapters.python.local import USER
from panelist.adapters.python.threads import Job
from panelist.core.events import Event, ToolEnded, ToolStarted, TurnEnded, TurnGrew, TurnStarted
from panelist.core.support.errors import ConfigError


@dataclass(frozen=True, slots=True)
class Text:
    value: str


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    arguments: str
    """The arguments as JSON text."""
    output: str | None = None


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    function: Function
    type: str = "function"


class AgencyEventHandler:
    """Override what you need. Each turn, public or private, is one stream."""

    agent_name: str = ""
    """Who sent the message: `User`, or the agent that is consulting."""
    recipient_agent_name: str = ""
    """Who is answering it."""

    def on_text_created(self, text: Text) -> None:
        """The agent begins to write, or goes on after its tools. `text` is still empty."""

    def on_text_delta(self, delta: Text, snapshot: Text) -> None:
        """`delta` is the new piece of text, and `snapshot` is the text so far."""

    def on_text_done(self, text: Text) -> None: ...

    def on_tool_call_created(self, tool_call: ToolCall) -> None: ...

    def on_tool_call_delta(self, delta: ToolCall, snapshot: ToolCall) -> None:
        """Called once for each tool call, with the whole arguments."""

    def on_tool_call_done(self, tool_call: ToolCall) -> None:
        """`tool_call.function.output` holds the result."""

    def on_end(self) -> None:
        """This stream is over."""

    @classmethod
    def on_all_streams_end(cls) -> None:
        """The discussion is over, however it ended."""


Handler = AgencyEventHandler | type[AgencyEventHandler]


@dataclass(slots=True)
class _Stream:
    sender: str
    recipient: str
    handler: AgencyEventHandler | None = None
    draft: Callable[[], str] = str
    """Returns the reply so far."""
    shown: str = ""
    """The part of the reply that the handler has received."""
    text: str = ""
    """The part that it has received since the last `on_text_created`."""
    calls: dict[str, ToolCall] = field(default_factory=dict)


class Streams:
    """Listens on the engines' loop, and passes each handler call to the caller's thread."""

    def __init__(self, handler: Handler, send: Callable[[Job], object]) -> None:
        handler_class = handler if isinstance(handler, type) else type(handler)
        if not issubclass(handler_class, AgencyEventHandler):
            raise ConfigError("event_handler must be a subclass of AgencyEventHandler")
        self._handler = handler
        self._send = send
        self._streams: dict[str, _Stream] = {}

    def __call__(self, event: Event) -> None:
        if isinstance(event, TurnStarted):
            self._streams[event.turn] = _Stream(event.caller or USER, event.agent)
        stream = self._streams.get(getattr(event, "turn", ""))
        if stream is None:
            return
        match event:
            case TurnGrew():
                stream.draft = event.text
                self._show(stream, event.text())
            case ToolStarted():
                self._show(stream, stream.draft())
                self._close_text(stream)
                call = ToolCall(event.call, Function(event.name, event.arguments))
                stream.calls[call.id] = call
                self._queue_call(stream, "on_tool_call_created", call)
                self._queue_call(stream, "on_tool_call_delta", call, call)
            case ToolEnded():
                call = stream.calls.pop(event.call)
                done = replace(call, function=replace(call.function, output=event.result))
                self._queue_call(stream, "on_tool_call_done", done)
            case TurnEnded():
                if event.state == "written":
                    self._show(stream, event.text)
                self._close_text(stream)
                self._queue_call(stream, "on_end")

    def _show(self, stream: _Stream, reply: str) -> None:
        reply = reply.rstrip()
        if stream.shown.startswith(reply):
            return
        if not reply.startswith(stream.shown):  # The model call was retried from the start.
            self._close_text(stream)
            stream.shown = ""
        piece = reply[len(stream.shown) :]
        if not stream.text:
            piece = piece.lstrip()
            self._queue_call(stream, "on_text_created", Text(""))
        stream.shown, stream.text = reply, stream.text + piece
        self._queue_call(stream, "on_text_delta", Text(piece), Text(stream.text))

    def _close_text(self, stream: _Stream) -> None:
        if stream.text:
            self._queue_call(stream, "on_text_done", Text(stream.text))
            stream.text = ""

    def _queue_call(self, stream: _Stream, method: str, *arguments: object) -> None:
        self._send(partial(self._call, stream, method, arguments))

    def _call(self, stream: _Stream, method: str, arguments: tuple[object, ...]) -> None:
        if stream.handler is None:
            stream.handler = self._handler() if isinstance(self._handler, type) else self._handler
        stream.handler.agent_name = stream.sender
        stream.handler.recipient_agent_name = stream.recipient
        getattr(stream.handler, method)(*arguments)
