"""The release was killed with work under way. Today's gateway finishes that work, exactly once.

`record_in_flight.py` shows how each channel was left. Replies from before the kill begin with
"Old", and those from today with "New".
"""

import re
import shutil
import sqlite3
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass

import pytest
import pytest_asyncio

from tests.chaos.forked import ForkedGateway
from tests.chaos.oracle import attributed
from tests.release import RECORDED, recorded
from tests.release.gateway import API_KEY, install_team, is_idle, tool_calls
from tests.servers.model import ModelServer
from tests.servers.slack import SlackServer
from tests.support import until

pytestmark = pytest.mark.slow
LEFT = recorded("in_flight.json")
TOPICS = ("wages are up", "the audit passed", "stock is low")


def restore_database(path):
    """Copy the recording, and make it as recent as if the gateway had just been killed.

    Only two ages decide what happens next: an approval expires, and a bot's task shares the
    turn limit of the last hour's tasks.
    """
    shutil.copy(RECORDED / "in_flight.sqlite", path)
    microseconds = int((time.time() - LEFT["killed at"]) * 1_000_000)
    with closing(sqlite3.connect(path)) as database, database:
        assert database.execute("SELECT count(*) FROM tasks WHERE state <> 'done'").fetchone()[0]
        database.execute("UPDATE tasks SET created_at = created_at + ?", [microseconds])
        database.execute("UPDATE tool_calls SET created_at = created_at + ?", [microseconds])


def restore_workspace(slack):
    for name in LEFT["channels"]:
        slack.add_channel(name)
    slack.add_person("monitor", is_bot=True)
    ids = LEFT["people"] | LEFT["channels"]
    assert {name: slack.id_of(name) for name in ids} == ids, "the test server's ids have moved"
    for message in LEFT["messages"]:
        stored = slack.space.add_message(message["channel"], message["wire"], ours=message["ours"])
        if message["streaming"]:
            stored.stream_closes_at = time.monotonic() + 300


@dataclass
class Outcome:
    slack: SlackServer
    requests: dict
    """The model's requests, by channel."""
    tool_calls: list
    why: dict
    """What `/panel why` answered, by channel."""

    def replies(self, channel):
        said = [attributed(message) for message in self.slack.seen(channel)]
        return [(agent, text) for agent, text in said if agent]

    def order(self, channel):
        return [f"{agent} {text.split(':')[0]}" for agent, text in self.replies(channel)]

    def notices(self, channel, words):
        return [m for m in self.slack.seen(channel) if words in m.text and not attributed(m)[0]]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def outcome():
    """Run today's gateway until it has nothing left to do, and then stop it."""
    requests = defaultdict(list)

    def answer(request):
        asked = requests[re.search(r"\[([a-z-]+)\]", request.transcript)[1]]
        asked.append(request)
        return f"New: {TOPICS[(len(asked) - 1) % len(TOPICS)]}."

    async with SlackServer(rate_limits=False) as slack, ModelServer(answer) as model:
        restore_workspace(slack)
        gateway = ForkedGateway(None, slack.environment() | API_KEY)
        install_team(gateway, model, LEFT["people"]["monitor"])
        restore_database(gateway.database)
        async with gateway:
            await until(lambda: len(requests["queued"]) >= 3)
            assert tool_calls(gateway) == [], "a call ran again, or ran without its approval"
            [request] = [message for message in slack.seen("approval") if message.buttons]
            assert (await slack.press(request.id, "Approve")).public
            await until(lambda: is_idle(gateway))
            channels = ("capped", "debate-closed")
            why = {name: (await slack.slash("why", channel=name)).text for name in channels}
            assert await gateway.terminate() == 0
            assert "Traceback" not in gateway.log
            assert model.faults == []
            return Outcome(slack, requests, tool_calls(gateway), why)


OLD_ANSWERS = ["analyst Old", "critic Old"]


def test_a_debate_gets_its_missing_reply_and_one_conclusion(outcome):
    expected = [*OLD_ANSWERS, "analyst Old", "critic New", "analyst New"]
    assert outcome.order("debate-replying") == expected
    reply, conclusion = outcome.requests["debate-replying"]
    assert "Reply to the others" in reply.last
    assert "Close the debate" in conclusion.last


def test_a_planned_closing_turn_is_written_and_ends_the_debate(outcome):
    assert outcome.order("debate-closing") == [*OLD_ANSWERS, *OLD_ANSWERS, "analyst New"]
    [conclusion] = outcome.requests["debate-closing"]
    assert "Close the debate" in conclusion.last


def test_a_written_closing_turn_ends_the_debate(outcome):
    assert outcome.order("debate-closed") == [*OLD_ANSWERS, *OLD_ANSWERS, "analyst Old"]
    assert outcome.requests["debate-closed"] == []
    assert "concluded" in outcome.why["debate-closed"]


def test_the_second_agent_closes_a_debate_that_the_first_could_not(outcome):
    assert outcome.order("debate-closer-failed") == [*OLD_ANSWERS, *OLD_ANSWERS, "critic New"]
    assert len(outcome.notices("debate-closer-failed", "could not answer")) == 1
    assert outcome.notices("debate-closer-failed", "limit") == []


def test_a_waiting_call_runs_once_it_is_approved_and_a_finished_one_is_reused(outcome):
    assert outcome.tool_calls == ["order tea"]
    [request] = outcome.requests["approval"]
    finished, approved = request.tool_results
    assert "tea costs 4" in finished
    assert "tea is ordered" in approved
    assert outcome.order("approval") == ["buyer New"]
    assert len(outcome.notices("approval", "asks to run")) == 1


def test_a_call_that_was_running_is_reported_and_not_repeated(outcome):
    [request] = outcome.requests["tool-running"]
    assert "outcome is unknown" in request.tool_results[0]
    assert len(outcome.notices("tool-running", "A restart interrupted")) == 1
    assert outcome.order("tool-running") == ["buyer New"]


def test_a_consult_is_answered_in_private(outcome):
    consult, reply = outcome.requests["consult"]
    assert (consult.agent, reply.agent) == ("critic", "buyer")
    assert TOPICS[0] in reply.tool_results[0]
    assert outcome.order("consult") == ["buyer New"]


def test_a_queued_summary_and_a_queued_task_keep_their_order(outcome):
    assert outcome.order("queued") == ["analyst New", "manager New", "critic New"]
    assert "Open questions" in outcome.requests["queued"][1].last


def test_a_half_posted_reply_gets_its_missing_part_and_no_second_copy(outcome):
    replies = outcome.replies("half-posted")
    assert [agent for agent, _ in replies] == ["analyst"] * 3 + ["critic"]
    whole = " ".join(text for _, text in replies[:3])
    assert whole == " ".join(f"Figure {number} holds." for number in range(500))
    assert outcome.requests["half-posted"] == []


def test_a_half_streamed_reply_is_replaced_by_the_whole_one(outcome):
    assert outcome.replies("half-streamed") == [("analyst", f"New: {TOPICS[0]}.")]
    assert [message.streaming for message in outcome.slack.seen("half-streamed")] == [False]


def test_a_bots_task_after_a_capped_discussion_gets_no_turn_and_no_second_notice(outcome):
    assert outcome.order("capped") == OLD_ANSWERS * 3
    assert outcome.requests["capped"] == []
    assert len(outcome.notices("capped", "limit")) == 1
    assert "limit" in outcome.why["capped"]
