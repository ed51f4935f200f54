"""What is gathered for a turn."""

import asyncio
from dataclasses import replace
from itertools import pairwise

import pytest

from panelist.core.chat.messages import Attachment
from panelist.core.models.choice import Target
from tests.core.rig import BOB, GENERAL
from tests.servers.model import Reply
from tests.support import until


async def test_an_agents_own_files_are_in_its_prompt_and_tools_alone(rig, tmp_path):
    (tmp_path / "terms.md").write_text("The penalty is 9%.")
    (tmp_path / "cases.csv").write_text("client,sum\n" + "Acme,1\n" * 1000)
    files = [tmp_path / "terms.md", tmp_path / "cases.csv"]
    await rig.start([{"name": "lawyer", "files": files}, "writer"])
    await rig.ask("@lawyer @writer go")
    lawyer, writer = rig.model.requests
    assert "Your own file terms.md:\nThe penalty is 9%." in lawyer.system
    assert set(lawyer.tools) == {"search_files", "query_table"}
    assert not any(word in str(writer.body) for word in ("penalty", "terms", "cases"))


@pytest.mark.slow
async def test_teammates_see_queries_on_attachments_but_nothing_from_own_files(rig, tmp_path):
    (tmp_path / "cases.csv").write_text("client,amount\n" + "Walrus,1\n" * 1000)
    lawyer = {"name": "lawyer", "files": tmp_path / "cases.csv"}
    await rig.start([lawyer, "writer"])
    calls = [
        ("search_files", {"query": "Walrus"}),
        ("query_table", {"sql": "SELECT max(client) FROM cases"}),
        ("query_table", {"sql": "SELECT max(client), max(n) FROM cases, sales"}),
        ("query_table", {"sql": "SELECT sum(n) FROM sales"}),
    ]
    rig.model.script = lambda request: "Done." if request.tool_results else Reply(calls=calls)
    rig.board.files["sales"] = b"n\n4000\n321\n"
    await rig.ask("@lawyer go", attachments=(Attachment("sales.csv", "", 11, "sales"),))
    assert all("Walrus" in result for result in rig.model.requests[-1].tool_results[:3])
    calls = [("query_table", {"sql": "SELECT * FROM cases"})]
    await rig.ask("@writer go on")
    first, second = rig.model.by("writer")
    assert "4321" in first.whole and "Walrus" not in str(second.body)
    assert "no such table" in second.tool_results[0]


async def test_within_a_turn_the_prompt_only_grows(rig, clock):
    async def busy(request):
        await rig.command(f"remember step {len(request.tool_results)}")
        clock.advance(days=1)
        if len(request.tool_results) == 3:
            return "Done."
        return Reply(
            calls=[("read_file", {"name": "a.txt", "page": len(request.tool_results) + 1})]
        )

    await rig.start(defaults={"max_prompt_tokens": 4000})
    rig.model.script = busy
    rig.board.files["a"] = b"a line of text\n" * 3000
    await rig.ask("@analyst read", attachments=(Attachment("a.txt", "", 45_000, "a"),))
    requests = rig.model.requests
    assert len(requests) == 4
    for earlier, later in pairwise(requests):
        assert later.messages[: len(earlier.messages)] == earlier.messages


async def test_a_voice_clip_alone_that_cannot_be_read_costs_one_notice_and_no_call(rig):
    await rig.start()
    rig.board.files["clip"] = b"OggS"
    await rig.ask("", direct=True, attachments=(Attachment("voice.ogg", "audio/ogg", 4, "clip"),))
    [notice] = rig.notices
    assert "voice.ogg" in notice and "transcription_model" in notice
    assert rig.model.requests == []


async def test_a_small_models_cut_reply_ends_at_a_sentence(rig):
    await rig.start()
    rig.model.script = lambda request: Reply(["Sales rose. Costs fell. The re"], finish="length")
    await rig.ask("@analyst go")
    route = await rig.engine.models.route(Target("openai/scripted", rig.model.url))

    async def small(target):
        return replace(route, traits=replace(route.traits, small=True))

    rig.engine.models.route = small
    await rig.ask("@analyst go")
    assert rig.replies == ["Sales rose. Costs fell. The re …", "Sales rose. Costs fell. …"]


@pytest.mark.slow
async def test_a_summary_stops_before_a_turn_that_is_still_being_written(rig):
    await rig.start(reply_in="thread")
    release = asyncio.Event()
    scripts = {"critic": Reply([release, "Late but vital."]), "analyst": "Hi.", "": "They chatted."}
    rig.model.script = lambda request: scripts[request.agent]
    for number in range(10):
        await rig.say(f"before {number}", by=BOB)
    await rig.say("@critic take your time", by=BOB)
    await until(lambda: rig.model.requests)
    for number in range(150):
        await rig.say(f"after {number}", by=BOB)
    await rig.ask("@analyst hi")

    async def summary():
        return (await rig.store.rooms.get(GENERAL)).summary

    await until(summary)
    release.set()
    await rig.settled()
    await rig.ask("@analyst again")
    assert "after 0" not in rig.model.by("")[0].transcript
    assert "Late but vital." in rig.model.by("analyst")[-1].transcript


@pytest.mark.slow
async def test_search_is_offered_for_messages_that_no_summary_has_reached_yet(rig):
    await rig.start()
    await rig.ask("@writer hello")
    for number in range(210):
        await rig.say(f"line {number}", by=BOB)
    await rig.ask("@analyst what was the first line?")
    [request] = rig.model.by("analyst")
    assert "line 0" not in request.transcript and "search_history" in request.tools
