"""Jobs of one key run in order, and hold up no other key."""

import asyncio
from functools import partial

import pytest

from panelist.adapters.common.queues import OrderedQueues
from panelist.core.adapter import Refused
from panelist.core.support.concurrency import BackgroundTasks


@pytest.fixture
async def queues():
    background = BackgroundTasks("Test")
    yield OrderedQueues(background)
    await background.close()


async def note(done, name):
    done.append(name)


async def fail():
    raise Refused("the job broke")


async def test_a_slow_job_holds_up_only_its_own_key(queues):
    done, go = [], asyncio.Event()
    queues.add("slow", go.wait)
    for name in ("first", "second"):
        queues.add("slow", partial(note, done, name))
    await queues.add("other", partial(note, done, "other"))
    await queues.wait("slow", 0.01)
    assert (done, "slow" in queues, "other" in queues) == (["other"], True, False)

    go.set()
    await queues.wait("slow", 60)
    assert (done, "slow" in queues) == (["other", "first", "second"], False)


async def test_a_failure_is_logged_or_raised_and_the_next_job_runs(queues, caplog):
    done = []
    queues.add("key", fail)
    await queues.add("key", partial(note, done, "next"))
    assert (done, "the job broke" in caplog.text) == (["next"], True)
    with pytest.raises(Refused):
        await queues.run("key", fail)
    assert "key" not in queues


async def test_cancelling_a_waiting_job_lets_no_later_one_overtake(queues):
    done, go = [], asyncio.Event()
    queues.add("key", go.wait)
    cancelled = queues.add("key", partial(note, done, "cancelled"))
    last = queues.add("key", partial(note, done, "last"))
    await asyncio.sleep(0)
    cancelled.cancel()
    await asyncio.wait([cancelled])
    assert done == []
    go.set()
    await last
    assert done == ["last"]
