"""A thread shows who is thinking for the whole wait."""

from dataclasses import replace

import pytest

from panelist.adapters.slack.status import ThreadStatus
from panelist.core.chat.controls import Button
from tests.adapters.slack.harness import ANALYST, opened, post_of, room_of
from tests.support import until


@pytest.mark.slow
async def test_the_status_names_the_agent_outlasts_posts_and_timeouts_and_ends(slack, monkeypatch):
    monkeypatch.setattr(ThreadStatus, "renew_after", 0.05)
    task = await slack.say("@analyst hi")
    room = room_of(slack, task)

    def shows(status):
        return until(lambda: slack.statuses == {task: status})

    async with opened(slack) as adapter:
        await adapter.activity(room, task, ANALYST)
        await shows("Analyst is thinking…")
        slack.statuses.clear()
        await shows("Analyst is thinking…")
        monkeypatch.setattr(ThreadStatus, "renew_after", 600)
        await adapter.activity(room, task, replace(ANALYST, display_name="Writer"), "search")
        await shows("Writer is using search…")
        await adapter.post(post_of(slack, adapter, "Hello.", task))
        await shows("Writer is using search…")
        await adapter.idle(room, task)
    assert slack.statuses == {}


async def test_nobody_is_thinking_while_a_person_is_asked(slack):
    task = await slack.say("@analyst hi")
    async with opened(slack) as adapter:
        await adapter.activity(room_of(slack, task), task, ANALYST)
        await until(lambda: slack.statuses)
        buttons = (Button("Approve", "approve 1"),)
        await adapter.post(post_of(slack, adapter, "May I?", task, persona=None, buttons=buttons))
    assert slack.called("assistant.threads.setStatus")[-1]["status"] == ""


async def test_a_reply_that_comes_at_once_costs_no_status_call(slack, monkeypatch):
    monkeypatch.setattr(ThreadStatus, "show_after", 600)
    task = await slack.say("@analyst hi")
    async with opened(slack) as adapter:
        await adapter.activity(room_of(slack, task), task, ANALYST)
        await adapter.post(post_of(slack, adapter, "Hello.", task))
        await adapter.idle(room_of(slack, task), task)
    assert slack.called("assistant.threads.setStatus") == []


async def test_there_is_no_status_outside_a_thread(slack):
    async with opened(slack) as adapter:
        await adapter.activity(room_of(slack), "", ANALYST)
        await adapter.idle(room_of(slack), "")
    assert [method for method, _ in slack.calls] == ["auth.test"]
