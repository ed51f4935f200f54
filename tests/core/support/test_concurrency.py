import asyncio

import pytest

from panelist.core.support.concurrency import BackgroundTasks, Signal, together, wait


async def fail():
    raise ValueError("no such channel")


async def test_a_failed_background_task_is_logged(caplog):
    tasks = BackgroundTasks("Slack")
    tasks.start(fail())
    await tasks.wait(None)
    assert caplog.messages == ["Slack: a background task failed: ValueError: no such channel"]


async def test_closing_also_cancels_a_task_started_during_cleanup():
    tasks = BackgroundTasks("Slack")
    started = []

    async def start_another_at_the_end():
        try:
            await asyncio.Event().wait()
        finally:
            started.append(tasks.start(asyncio.Event().wait()))

    started.append(tasks.start(start_another_at_the_end()))
    await asyncio.sleep(0)
    await tasks.close()
    assert [task.cancelled() for task in started] == [True, True]


async def test_a_signal_wakes_only_those_who_watched_before_it_fired():
    signal = Signal()
    before = signal.watch()
    signal.fire()
    assert await wait(before, 0)
    assert not await wait(signal.watch(), 0)


async def test_one_failure_cancels_the_other_jobs():
    other = asyncio.create_task(asyncio.Event().wait())
    with pytest.raises(ValueError, match="no such channel"):
        await together(other, fail())
    assert other.cancelled()
