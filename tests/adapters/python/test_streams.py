"""What an `AgencyEventHandler` is told."""

import asyncio
import threading

import pytest

from panelist import (
    Agency,
    AgencyEventHandler,
)
from tests.adapters.python.cast import send
from tests.servers.model import Reply
from tests.support import until


def recorder():
    class Recorder(AgencyEventHandler):
        events, threads = [], set()

        def note(self, *what):
            self.events.append((self.agent_name, self.recipient_agent_name, *what))
            self.threads.add(threading.current_thread())

        def on_text_created(self, text):
            self.note("text")

        def on_text_delta(self, delta, snapshot):
            assert snapshot.value.endswith(delta.value)
            self.note("delta", delta.value)

        def on_text_done(self, text):
            self.note("done", text.value)

        def on_tool_call_created(self, tool_call):
            self.note("tool", tool_call.type, tool_call.function.name)

        def on_tool_call_done(self, tool_call):
            self.note("result", tool_call.function.output)

        @classmethod
        def on_all_streams_end(cls):
            cls.events.append("end")

    return Recorder


@pytest.mark.parametrize("form", ["sync", "async", "instance"])
async def test_a_stream_tells_who_writes_to_whom_on_the_callers_thread(staff, model, form):
    boss, coder, _ = staff
    long = ["The shop is written, ", "tested in three browsers, ", "and online."]
    handler = recorder()

    class FirstPieceHeard(asyncio.Event):
        """Pieces that arrive together are passed on as one, so the model waits after its first."""

        async def wait(self):
            await until(lambda: any(event[1:3] == ("Coder", "delta") for event in handler.events))

    pausing = Reply([long[0], FirstPieceHeard(), *long[1:]])
    steps = iter([Reply(["One moment."], [send("Coder")]), pausing, "It is up."])
    model.script = lambda request: next(steps)
    agency = Agency([boss, [boss, coder]])
    if form == "async":
        reply = await agency.aget_completion_stream("Make a shop", event_handler=handler)
    else:
        reply = agency.get_completion_stream(
            "Make a shop", handler() if form != "sync" else handler
        )
    whole = "".join(long)
    assert reply == "One moment.\n\nIt is up."
    assert [event for event in handler.events if "delta" not in event] == [
        ("User", "Boss", "text"),
        ("User", "Boss", "done", "One moment."),
        ("User", "Boss", "tool", "function", "SendMessage"),
        ("Boss", "Coder", "text"),
        ("Boss", "Coder", "done", whole),
        ("User", "Boss", "result", whole),
        ("User", "Boss", "text"),
        ("User", "Boss", "done", "It is up."),
        "end",
    ]
    pieces = [event[3] for event in handler.events if event[1:3] == ("Coder", "delta")]
    assert len(pieces) > 1 and "".join(pieces) == whole
    assert handler.threads == {threading.current_thread()}


def test_a_handler_that_raises_stops_the_discussion_and_the_agency_goes_on(cast):
    class Faulty(recorder()):
        def on_text_delta(self, delta, snapshot):
            raise LookupError

    agency = Agency([cast("boss")])
    with pytest.raises(LookupError):
        agency.get_completion_stream("Hello", Faulty)
    assert Faulty.events[-1] == "end"
    assert agency.get_completion("Again") == "point 2 by boss"
