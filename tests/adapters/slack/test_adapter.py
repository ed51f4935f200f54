"""Whole discussions on the real engine, for what is particular to Slack."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from panelist.adapters.slack.connection import SocketConnection
from panelist.core.engine import Engine
from panelist.core.store import Store
from panelist.core.team import Agent, Defaults, Team
from tests.adapters.slack.harness import running
from tests.release import recorded
from tests.servers.model import Reply
from tests.servers.slack import SlackServer
from tests.servers.slack.workspace import TEAM
from tests.support import until

pytestmark = pytest.mark.slow


def look_up(topic: str) -> str:
    """Look a topic up."""
    return f"{topic} is up"


@pytest.fixture
def gateway(model, tmp_path):
    @asynccontextmanager
    async def gateway(slack, **settings):
        defaults = Defaults(model="openai/scripted", api_base=model.url)
        agents = [
            Agent(name="analyst", tools=[look_up]),
            Agent(name="critic"),
            Agent(name="writer"),
        ]
        store = await Store.open(str(tmp_path / "panelist.db"))
        engine = Engine(store, Team(agents=agents, defaults=defaults, **settings))
        adapter = slack.adapter()
        try:
            await engine.prepare()
            await engine.attach(adapter)
            async with running(adapter):
                await slack.connected()
                yield engine
        finally:
            await engine.close(grace=0)
            await adapter.close()
            await store.close()

    return gateway


def finished(slack, count):
    return until(lambda: sum(not seen.streaming for seen in slack.seen()) >= count)


@pytest.mark.parametrize("http", [False, True])
async def test_three_agents_stream_into_the_thread_with_no_edit_and_no_429(gateway, model, http):
    gates = {name: (asyncio.Event(), asyncio.Event()) for name in ("analyst", "critic", "writer")}

    def script(request):
        begun, grown = gates[request.agent]
        return Reply([f"The {request.agent} begins", begun, " and goes on", grown, " to end."])

    def shown(words):
        return until(lambda: any(words in seen.text for seen in slack.seen()))

    model.script = script
    async with SlackServer(http=http) as slack, gateway(slack):
        await until(lambda: len(slack.space.groups) == 3)
        task = await slack.say(f"{slack.mention('analyst')} @critic @writer Q3?")
        await until(lambda: slack.reactions)
        for name, (begun, grown) in gates.items():
            await shown(f"The {name}")
            begun.set()
            await shown(f"The {name} begins and")
            grown.set()
        await finished(slack, 3)
        await until(lambda: not slack.reactions)
    assert [(seen.name, seen.thread, seen.text) for seen in slack.seen()] == [
        (name, task, f"The {name} begins and goes on to end.")
        for name in ("analyst", "critic", "writer")
    ]
    assert slack.called("chat.appendStream")
    assert (slack.called("chat.update"), slack.refusals) == ([], [])


async def test_our_pings_go_on_while_a_model_call_is_open(gateway, model, slack, monkeypatch):
    monkeypatch.setattr(SocketConnection, "ping_after", 0.5)
    go = asyncio.Event()
    model.script = lambda _: Reply([go, "At last."])
    async with gateway(slack):
        await slack.say("@critic take your time")
        await until(lambda: model.requests)
        before = slack.delivery.pings
        await until(lambda: slack.delivery.pings >= before + 2)
        assert slack.seen() == []
        go.set()
        await finished(slack, 1)
    assert [seen.text for seen in slack.seen()] == ["At last."]


async def test_a_mention_that_arrives_three_times_is_answered_once(gateway, model, slack):
    async with gateway(slack):
        task = await slack.say(f"{slack.mention('app')} @critic hello")
        await finished(slack, 1)
        await slack.redeliver(task)
        await slack.say("@writer and you?")
        await finished(slack, 2)
    assert [request.agent for request in model.requests] == ["critic", "writer"]


async def test_refused_streaming_and_the_top_of_a_channel_get_whole_posts(gateway, model, slack):
    slack.errors["chat.startStream"] = "unknown_method"
    refused = asyncio.Event()
    # The pause gives the second reply the chance of a stream, which it must not take.
    model.script = lambda _: Reply(["**Up**", refused, 0.6, " a third."])
    for count, reply_in in enumerate(("thread", "channel"), 1):
        async with gateway(slack, reply_in=reply_in):
            await slack.say("@critic Q3?")
            await until(lambda: slack.refusals)
            refused.set()
            await finished(slack, count)
            await until(lambda count=count: len(slack.called("reactions.remove")) == count)
            await until(lambda: not slack.reactions)
    assert [(s.name, s.text, bool(s.thread)) for s in slack.seen()] == [
        ("critic", "**Up** a third.", True),
        ("critic", "**Up** a third.", False),
    ]
    assert len(slack.called("chat.startStream")) == 1


async def test_a_stream_cut_by_a_restart_becomes_the_reply(gateway, model, either):
    model.script = lambda _: Reply(["A first attempt", asyncio.Event()])
    async with gateway(either):
        await either.say("@critic Q3?")
        await until(either.seen)
    model.script = lambda _: "A second attempt."
    async with gateway(either):
        await until(lambda: "second" in either.seen()[-1].text)
    [seen] = either.seen()
    assert seen.text.startswith("**critic")
    assert ("first" in seen.text, seen.streaming) == (False, False)


async def test_a_doubt_in_a_thread_leaves_the_earlier_stream_alone(gateway, model, slack):
    streaming = asyncio.Event()
    model.script = lambda _: Reply(["Streamed", streaming, " answer."])
    async with gateway(slack):
        task = await slack.say("@critic Q3?")
        await until(slack.seen)
        streaming.set()
        await finished(slack, 1)
        model.script = lambda _: "Whole answer."
        slack.fail_next("500")
        await slack.say("@critic Q4?", thread=task)
        await until(lambda: "Whole" in slack.seen()[-1].text)
        await until(lambda: not slack.reactions)
    assert [seen.text for seen in slack.seen()] == ["Streamed answer.", "Whole answer."]


async def test_the_stop_reaction_closes_the_stream_under_its_persona(gateway, model, slack):
    model.script = lambda _: Reply(["So far, so good", asyncio.Event()])
    async with gateway(slack):
        await slack.say("@critic @writer Q3?")
        [live] = await until(slack.seen)
        await until(lambda: live.id in slack.delivery.acks)
        await slack.react(next(iter(slack.space.messages)))
        await until(lambda: model.requests[0].cancelled)
        await finished(slack, 2)
    stopped = slack.seen()[0]
    assert (stopped.name, stopped.text) == ("critic", "So far, so good\n\n(stopped)")
    assert [request.cancelled for request in model.requests] == [True]


async def test_an_unseen_thread_its_file_and_the_tool_line(gateway, model, slack):
    first = await slack.say("the launch is on 9 May", by="bob")
    model.script = lambda r: (
        "Done." if r.tool_results else Reply(calls=[("look_up", {"topic": "x"})])
    )
    async with gateway(slack):
        files = [("sales.csv", "text/csv", b"region,total\nnorth,4711")]
        await slack.say("@analyst which date?", thread=first, files=files)
        await finished(slack, 2)
    assert "9 May" in model.requests[0].transcript
    assert "north,4711" in model.requests[0].transcript
    assert {seen.text for seen in slack.seen()} == {"Tools: analyst: `look_up`", "Done."}


async def test_the_panel_and_the_form_work_within_slacks_limits(gateway, slack):
    async def tutor_is_known():
        return "tutor" in (await engine.inbox.recall(f"slack:{TEAM}:groups") or "")

    async with gateway(slack) as engine:
        assert not (await slack.slash("help")).public
        await slack.slash("")
        label = slack.private["alice"]["blocks"][1]["accessory"]["placeholder"]["text"]
        assert (await slack.choose(label, "priority")).public
        assert "priority" in (await slack.slash("status")).text

        await slack.slash("agent add")
        assert list(await slack.submit({"name": "here", "prompt": "Teach."})) == ["name"]
        assert await slack.submit({"name": "tutor", "prompt": "Teach."}) == {}
        await until(tutor_is_known)
        assert len(slack.space.groups) == 4
        await slack.say(f"{slack.mention('tutor')} hello")
        await until(lambda: any(seen.name == "tutor" for seen in slack.seen()))
    assert slack.refusals == []


async def test_slacks_stop_button_ends_the_discussion(gateway, model, slack):
    slack.scopes.add("assistant:write")
    model.script = lambda _: Reply(["So far, so good", asyncio.Event()])
    async with gateway(slack):
        task = await slack.say("@critic @writer Q3?")
        await until(lambda: slack.seen() and slack.sessions == {task: "processing"})
        await slack.press_stop(task, by="bob")
        await until(lambda: model.requests[0].cancelled and slack.sessions == {task: "active"})
        await until(lambda: any("(stopped)" in seen.text for seen in slack.seen()))
        await until(lambda: any("Stopped by bob" in seen.text for seen in slack.seen()))
    assert len(model.requests) == 1


async def test_a_channel_that_forbids_threads_gets_the_replies_itself(gateway, slack):
    slack.add_channel("news", forbids_threads=True)
    async with gateway(slack):
        await slack.say("@critic @writer Q3?", channel="news")
        await until(lambda: len(slack.seen("news")) == 2)
    assert [(s.name, s.thread) for s in slack.seen("news")] == [("critic", ""), ("writer", "")]
    assert slack.refusals == []


async def test_a_late_preview_and_the_channels_topic_reach_the_prompt(gateway, model, slack):
    slack.add_channel("launch", topic="Ship by May")
    async with gateway(slack):
        task = await slack.say("@critic <https://a.example/q3>", channel="launch")
        await slack.change(task, attachments=[{"title": "Q3", "text": "Sales rose."}])
        await until(lambda: slack.seen("launch"))
    sent = str(model.requests[0].body)
    assert all(words in sent for words in ("Sales rose.", "Ship by May", "launch"))


async def test_a_streamed_reply_with_a_link_ends_as_one_post(gateway, model):
    streamed = asyncio.Event()
    model.script = lambda _: Reply(["The plan is at", streamed, " https://a.example/plan today."])
    async with SlackServer(harsh=False) as slack, gateway(slack):
        await slack.say("@critic Q3?")
        await until(slack.seen)
        streamed.set()
        await until(lambda: any("today" in seen.text for seen in slack.seen()))
    assert ([seen.name for seen in slack.seen()], slack.fetched_links) == (["critic"], set())


async def test_outside_its_channels_the_app_says_why_and_answers_the_inviting_mention(
    gateway, slack
):
    channel = slack.space.channels[slack.add_channel("new", member=False)]
    async with gateway(slack):
        for line in ("why", "status", "summary"):
            assert "/invite @panel" in (await slack.slash(line, channel="new")).text
        # Slack sends the mention, and no message event, once the person accepts the invitation.
        wire = {"text": f"{slack.mention('app')} @critic hello", "user": slack.id_of("bob")}
        mention = slack.space.add_message(channel.id, wire)
        channel.member = True
        slack.emit({**mention.wire, "type": "app_mention", "channel": channel.id}, "app_mention")
        await until(lambda: slack.seen("new"))
    assert [(seen.name, seen.thread) for seen in slack.seen("new")] == [("critic", mention.ts)]


@pytest.mark.parametrize("http", [False, True])
async def test_an_app_from_the_first_manifest_still_answers(gateway, http):
    manifest = recorded("apps.json")["slack"]["manifest"]
    slack = SlackServer(http=http)
    slack.scopes = set(manifest["oauth_config"]["scopes"]["bot"])
    slack.events = set(manifest["settings"]["event_subscriptions"]["bot_events"])
    async with slack, gateway(slack):
        await slack.say(f"{slack.mention('app')} @critic hello")
        await finished(slack, 1)
        assert (await slack.slash("remember We launch in May.")).public
    assert ([seen.name for seen in slack.seen()], slack.refusals) == (["critic", ""], [])


async def test_ask_the_panel_is_answered_under_the_message(gateway, model, slack):
    old = await slack.say("The launch slips to May.", by="carol")
    async with gateway(slack):
        assert not (await slack.ask_the_panel(old, by="bob")).public
        await until(lambda: any(seen.name for seen in slack.seen()))
    assert {seen.thread for seen in slack.seen()} == {old}
    assert "The launch slips to May." in model.requests[0].transcript


async def test_a_user_group_in_access_admits_its_members_only(gateway, slack):
    sre = slack.space.add_group("sre", "SRE", "U1", users=[slack.id_of("bob")])["id"]
    async with gateway(slack, access={"allow_people": sre}):
        await slack.say("@writer hello", by="carol")
        await slack.say("@critic hello", by="bob")
        await until(lambda: slack.seen() and slack.whispers)
    assert [seen.name for seen in slack.seen()] == ["critic"]
    assert [person for person, _ in slack.whispers] == ["carol"]


async def test_several_peoples_tasks_in_one_channel_stream_side_by_side(gateway, model, slack):
    go = asyncio.Event()
    model.script = lambda _: Reply(["So far", go, ", so good."])
    async with gateway(slack):
        tasks = [await slack.say("@critic Q3?", by=name) for name in ("alice", "bob", "carol")]
        await until(lambda: len(slack.seen()) == 3)
        go.set()
        await finished(slack, 3)
    assert sorted((s.thread, s.name, s.text) for s in slack.seen()) == [
        (task, "critic", "So far, so good.") for task in tasks
    ]
