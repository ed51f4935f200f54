"""What people do every day costs the database no more in a channel with a long past.

The cost is counted in steps of SQLite's virtual machine, so it does not depend on the computer.
Most of these statements run on the event loop, where a slow one would hold up every room.
"""

from contextlib import AsyncExitStack
from dataclasses import replace

import pytest

from panelist.core.store import Store
from tests.benchmark.past import add_discussions
from tests.core.rig import BOB, GENERAL, Rig

pytestmark = pytest.mark.slow


async def steps_after(discussions, model, reply_in):
    async with AsyncExitStack() as stack:
        rig = Rig(await Store.open(":memory:"), model)
        stack.push_async_callback(rig.store.close)
        stack.push_async_callback(rig.close)
        await add_discussions(rig.store, GENERAL, discussions, in_threads=reply_in == "thread")
        return await steps_of_each_action(await rig.start(reply_in=reply_in))


async def steps_of_each_action(rig):
    await rig.ask("@analyst this one has the past summarised")
    first = rig.message("@analyst @writer go")
    thread = replace(GENERAL, thread=first.id)
    actions = {
        "a task": lambda: rig.engine.ask(first),
        "a follow-up in its thread": lambda: rig.ask("@critic and you?", room=thread, by=BOB),
        "a task after that": lambda: rig.ask("@analyst go on"),
        "chatter": lambda: rig.say("thanks"),
        "an edit": lambda: rig.engine.inbox.changed(replace(first, text="@analyst @writer go!")),
        "stop": lambda: rig.command("stop"),
    }
    steps, counted = {}, []
    rig.store.db._direct.set_progress_handler(lambda: counted.append(1), 100)
    for name, act in actions.items():
        counted.clear()
        await act()
        await rig.settled()
        steps[name] = 100 * len(counted)
    return steps


@pytest.mark.parametrize("reply_in", ["thread", "channel"])
async def test_ten_times_the_history_takes_no_more_steps(model, reply_in):
    few = await steps_after(400, model, reply_in)
    many = await steps_after(4000, model, reply_in)
    assert few["a task"] > 1000
    # Reading each old task or thread once would take at least three steps for each.
    assert {name: steps for name, steps in many.items() if steps > few[name] + 8000} == {}
