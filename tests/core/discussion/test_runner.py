"""A channel's threads run side by side, and whoever has to wait is told."""

import asyncio
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from panelist.core.chat.messages import Person
from panelist.core.runtime.task_order import tasks_ahead
from panelist.core.store.tasks import Task
from tests.core.rig import ALICE, BOB, GENERAL
from tests.servers.model import Reply
from tests.support import until

PEOPLE = [Person(f"P{number}", f"Asker{number}") for number in range(6)]


def hold_answers(rig):
    release = asyncio.Event()
    rig.model.script = lambda request: Reply([release, f"Answer {len(rig.model.requests)}."])
    return release


async def test_different_peoples_threads_are_answered_at_once(rig):
    await rig.start(reply_in="thread")
    release = hold_answers(rig)
    asked = [await rig.say("@analyst @writer go", by=person) for person in PEOPLE]
    await until(lambda: len(rig.model.requests) == len(PEOPLE))
    release.set()
    await rig.settled()
    for message in asked:
        thread = [shown.name for shown in rig.board.shown if shown.room.thread == message.id]
        assert thread == ["analyst", "writer"]


async def test_one_persons_follow_up_sees_the_answer(rig):
    await rig.start(reply_in="thread")
    release = asyncio.Event()
    rig.model.script = lambda r: Reply([release, "It is 42."]) if r.agent == "analyst" else "Ok."
    await rig.say("@analyst how many?")
    await rig.say("@writer put that in words")
    await rig.ask("@critic unrelated", by=BOB)
    assert rig.model.by("writer") == []
    release.set()
    await rig.settled()
    assert "It is 42." in str(rig.model.by("writer")[0].messages)


async def test_the_opener_moves_on_once_for_each_discussion(rig):
    await rig.start(reply_in="thread")
    release = hold_answers(rig)
    for person in PEOPLE:
        await rig.say("@panel go", by=person)
    await until(lambda: len(rig.model.requests) == len(PEOPLE))
    openers = sorted(request.agent for request in rig.model.requests)
    assert openers == ["analyst", "analyst", "critic", "critic", "writer", "writer"]
    release.set()


async def start_with_a_clerk(rig, **settings):
    def refund() -> str:
        return "refunded"

    def script(request):
        if request.agent == "clerk" and not request.tool_results:
            return Reply(calls=[("refund", {})])
        return f"A view from {request.agent}."

    rig.model.script = script
    clerk = {"name": "clerk", "tools": [refund], "approve": ["refund"]}
    await rig.start([clerk, "analyst", "writer"], **settings)


async def approve(rig):
    [request] = await until(lambda: [shown for shown in rig.board.shown if shown.buttons])
    await rig.command(request.buttons[0].command)
    await rig.settled()


@pytest.mark.parametrize("reply_in", ["thread", "channel"])
@pytest.mark.parametrize("restart", [False, True])
async def test_a_waiting_approval_does_not_hold_up_the_channel(rig, reply_in, restart):
    await start_with_a_clerk(rig, reply_in=reply_in)
    await rig.say("@clerk refund it")
    if restart:
        await until(lambda: rig.notices)
        await rig.restart()
    await rig.say("@writer meanwhile?")
    await rig.say("@writer and for me?", by=BOB)
    await until(lambda: rig.speakers == ["writer", "writer"])
    await approve(rig)
    assert rig.speakers == ["writer", "writer", "clerk"]


async def test_a_task_that_passes_another_sees_what_the_channel_shows_of_it(rig):
    await start_with_a_clerk(rig)
    await rig.say("@analyst @clerk refund it")
    await rig.say("@writer put that in other words", by=BOB)
    await until(lambda: rig.speakers == ["analyst", "writer"])
    assert "A view from analyst." in rig.model.by("writer")[0].transcript


async def test_a_thread_keeps_its_order_behind_an_approval(rig, monkeypatch):
    monkeypatch.setattr("panelist.core.runtime.waiting.WAIT_BEFORE_TELLING", 0)
    thread = replace(GENERAL, thread="t")
    await start_with_a_clerk(rig)
    await rig.say("@clerk refund it", room=thread)
    await until(lambda: rig.notices)
    await rig.say("@writer and then?", room=thread)
    await until(lambda: any("approve a tool call" in text for _, text in rig.board.whispers))
    await approve(rig)
    assert rig.speakers == ["clerk", "writer"]


async def test_a_slow_post_in_one_thread_delays_no_other(rig):
    await rig.start(reply_in="thread")
    release = asyncio.Event()
    rig.board.faults = [(release, True)]
    await rig.say("@analyst go")
    await until(lambda: rig.speakers)
    assert await rig.ask("@writer go", by=BOB) == ["writer"]
    release.set()


async def test_one_channel_leaves_model_calls_for_others(rig):
    await rig.start(reply_in="thread", limits={"model_calls": 4})
    release = asyncio.Event()
    rig.model.script = lambda r: Reply([release, "Late."]) if r.agent == "analyst" else "Now."
    for number, person in enumerate(PEOPLE):
        await rig.say("@analyst go", by=person, room=replace(GENERAL, thread=f"t{number}"))
    await until(lambda: len(rig.model.requests) == 2)
    assert await rig.ask("@writer go", room=replace(GENERAL, channel="other")) == ["writer"]
    assert len(rig.model.by("analyst")) == 2
    release.set()
    await rig.settled()
    assert len(rig.model.by("analyst")) == len(PEOPLE)


async def test_stopping_one_thread_leaves_the_other_running(rig):
    await rig.start(reply_in="thread")
    release = hold_answers(rig)
    stopped = await rig.say("@analyst go")
    await rig.say("@writer go", by=BOB)
    await until(lambda: len(rig.model.requests) == 2)
    await rig.engine.inbox.stop_by_reaction(GENERAL, ALICE, stopped.id)
    release.set()
    await rig.settled()
    assert rig.speakers == ["writer"]


async def test_a_restart_resumes_every_thread(rig):
    await rig.start(reply_in="thread")
    release = hold_answers(rig)
    for person in PEOPLE[:3]:
        await rig.say("@analyst go", by=person)
    await until(lambda: len(rig.model.requests) == 3)
    await rig.restart()
    await until(lambda: len(rig.model.requests) == 6)
    release.set()
    await rig.settled()
    assert len({shown.room for shown in rig.board.shown}) == len(rig.board.shown) == 3


async def test_only_a_person_who_has_to_wait_is_told(rig, monkeypatch):
    monkeypatch.setattr("panelist.core.runtime.waiting.WAIT_BEFORE_TELLING", 0)
    await rig.start()
    release = hold_answers(rig)
    await rig.say("@analyst go")
    await rig.say("@writer go", by=BOB)
    [(name, text)] = await until(lambda: rig.board.whispers)
    assert name == "Bob" and "waiting" in text
    release.set()


async def test_a_person_whose_task_waits_for_other_channels_model_calls_is_told(rig, monkeypatch):
    monkeypatch.setattr("panelist.core.runtime.waiting.WAIT_BEFORE_TELLING", 0.01)
    await rig.start(limits={"model_calls": 1})
    release = hold_answers(rig)
    await rig.say("@analyst go")
    await until(lambda: rig.model.requests)
    await rig.say("@analyst @writer go", by=BOB, room=replace(GENERAL, channel="other"))
    await until(lambda: rig.board.whispers)
    release.set()
    await rig.settled()
    [(name, text)] = rig.board.whispers
    assert name == "Bob" and "busy with other tasks" in text


@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from(["", "x", "y"])), max_size=6))
def test_the_tasks_that_may_start_share_no_asker_and_no_place(queue):
    tasks = [
        Task(str(number), GENERAL, replace(GENERAL, thread=thread), "m", author)
        for number, (author, thread) in enumerate(queue)
    ]
    free = [task for task in tasks if not tasks_ahead(task, tasks)]
    assert free[:1] == tasks[:1]
    assert len({task.author for task in free}) == len(free)
    assert len({task.reply_room for task in free}) == len(free)
