"""A chat that runs inside a served one spends from the gateway's budgets."""

import sqlite3
import threading
from contextlib import closing

import pytest

from panelist import Agency, Agent, GroupChatBuilder, InteractiveGroupChat, PanelistError
from tests.adapters.python.cast import speakers
from tests.adapters.python.served import on_both, served
from tests.servers.model import Reply
from tests.support import until

pytestmark = pytest.mark.slow

PRICED = "openai/gpt-4o-mini"


def built(name, *agents):
    return GroupChatBuilder().participants(agents).max_rounds(len(agents)).name(name).build()


def desk(**settings):
    return built("desk", Agent("author", model=PRICED), Agent("checker", model=PRICED, **settings))


def spent():
    """Tokens, by kind of budget."""
    with closing(sqlite3.connect("panelist.db")) as database:
        rows = database.execute("SELECT scope, tokens FROM spend").fetchall()
    return {scope.partition(":")[0]: tokens for scope, tokens in rows}


def calls_in_ledger():
    with closing(sqlite3.connect("panelist.db")) as database:
        return dict(database.execute("SELECT agent, calls FROM usage"))


def used(requests):
    """The tokens that the model reported, if each reply was `Done.`"""
    return sum(len(r.system + r.whole) // 4 + 2 for r in requests)


def by_function():
    def outer(transcript):
        return desk().run("Report").text

    return InteractiveGroupChat(agents=[outer])


PLACES = {
    "participant": lambda: built("paper", desk()),
    "two deep": lambda: built("paper", built("floor", desk())),
    "function": by_function,
}


@on_both
@pytest.mark.parametrize("place", PLACES)
async def test_its_calls_are_counted_once_and_refused(model, platform, place):
    model.script = lambda request: "Done."
    async with served(PLACES[place](), platform) as room:
        await room.server.say("@panel report")
        await room.hears("Done.")
        assert speakers(model) == ["author", "checker"]
        assert spent() == dict.fromkeys(("person", "room", "total"), used(model.requests))
        await until(lambda: calls_in_ledger() == {"author": 1, "checker": 1})
        await room.server.slash("budget 0")
        await room.server.say("@panel again")
        assert "could not answer: the daily budget for this room" in await room.hears("could not")
        assert len(model.requests) == 2


async def test_a_budget_that_runs_out_midway_ends_the_outer_discussion(model, cast):
    """The checker's worst case is beyond a person's budget, and the draft is no answer."""
    chat = built("paper", desk(max_tokens=10**8), cast("printer"))
    async with served(chat, "slack") as room:
        await room.server.say("@panel report")
        await room.hears("desk could not answer: the daily budget for one person")
        await room.server.say("@printer over")
        await room.hears("by printer")
        assert (speakers(model), len(cast.order)) == (["author"], 1)
        assert "over" in cast.shown[0]


async def test_a_chat_that_manages_or_is_consulted_is_counted_too(model, cast):
    def script(request):
        if request.agent == "boss" and not request.tool_results:
            return Reply(calls=[("SendMessage", {"recipient": "desk", "message": "Report"})])
        return "Done."

    model.script, boss = script, Agent("boss")
    async with served(Agency([boss, [boss, desk(daily_dollars=1)]]), "slack") as room:
        await room.server.say("@panel report")
        await room.hears("Done.")
        assert spent()["agent"] == used(model.by("checker"))
    model.requests.clear()
    managed = GroupChatBuilder().participants([cast("poet")]).manager_agent(desk()).build()
    async with served(managed, "discord") as room:
        await room.server.slash("budget 0")
        await room.server.say("@panel write")
        await room.hears("by poet")
        assert model.requests == []


@on_both
async def test_stop_hangs_up_on_its_model(model, platform):
    model.script = lambda request: Reply(["Well", 600])
    async with served(built("paper", desk(max_tokens=9000)), platform) as room:
        await room.server.say("@panel report")
        await until(lambda: model.requests)
        await room.server.slash("stop")
        await until(lambda: model.requests[0].cancelled and spent()["total"] < 9000)
        assert speakers(model) == ["author"]


async def test_a_sync_function_that_outlives_a_stop_gets_no_more_calls(model):
    started, stopped, errors = threading.Event(), threading.Event(), []

    def outer(transcript):
        started.set()
        stopped.wait()
        try:
            desk().run("Report")
        except PanelistError as error:
            errors.append(str(error))

    async with served(InteractiveGroupChat(agents=[outer]), "slack") as room:
        await room.server.say("@outer report")
        await until(started.is_set)
        await room.server.slash("stop")
        stopped.set()
        await until(lambda: errors)
        assert "it was stopped" in errors[0] and model.requests == []


async def test_an_async_function_that_would_block_the_gateway_is_told_so(model):
    async def outer(transcript):
        return desk().run("Report").text

    async with served(InteractiveGroupChat(agents=[outer]), "slack") as room:
        await room.server.say("@outer report")
        await room.hears("await the async form")


async def test_a_chat_that_the_gateway_has_used_is_free_again_in_a_call_of_its_own(model):
    chat = desk()

    async def outer(transcript):
        return (await chat.arun("Report")).text

    async with served(InteractiveGroupChat(agents=[outer]), "slack") as room:
        await room.server.slash("budget 0")
        await room.server.say("@outer report")
        await room.hears("the daily budget")
        assert "checker" in (await chat.arun("Report")).text
        assert not any(spent().values())
