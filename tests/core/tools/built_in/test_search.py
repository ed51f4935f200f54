"""`search_files` and `search_history`."""

from dataclasses import replace

import pytest

from panelist.core.chat.messages import Room
from panelist.core.support.errors import ConfigError
from tests.core.rig import BOB, GENERAL
from tests.core.tools.scripts import calling


async def test_small_shared_files_are_in_the_prompt_and_large_ones_are_searched(rig, tmp_path):
    folder = tmp_path / "shared"
    folder.mkdir()
    (folder / "style.md").write_text("Write in lower case.")
    (folder / ".env").write_text("HIDDEN=1")
    rows = "".join(f"item{number},{number}\n" for number in range(2000))
    (folder / "stock.csv").write_text(f"name,count\n{rows}")
    await rig.start(shared_files=folder)
    calling(rig, [("search_files", {"query": "item1234"})])
    await rig.ask("@analyst go")
    system = rig.model.requests[0].system
    assert "Shared file style.md:\nWrite in lower case." in system
    assert "stock.csv" in system and "item1234" not in system and "HIDDEN" not in system
    assert rig.replies[0].startswith("From stock.csv:\nname,count\n")
    assert "item1234,1234" in rig.replies[0]


async def test_a_missing_shared_file_stops_the_start(rig, tmp_path):
    with pytest.raises(ConfigError, match=r"shared_files: .*no such file"):
        await rig.start(shared_files=tmp_path / "gone")


async def history_search(rig, query, room):
    calling(rig, [("search_history", {"query": query})])
    await rig.ask(f"@analyst what about {query}?", room=room)
    return rig.model.requests[-1].tool_results[0]


def thread(name):
    return replace(GENERAL, thread=name)


async def test_another_threads_decision_is_found_with_its_date(rig, clock):
    clock.set("2030-01-07T23:30Z")
    await rig.start(timezone="Europe/Berlin")
    await rig.say("we chose Postgres", room=thread("t1"), by=BOB)
    await rig.say("we chose Postgres in secret", room=Room("test", "W", "other"))
    found = await history_search(rig, "Postgres", thread("t2"))
    assert found == "[2030-01-08 00:30, thread 1] Bob: we chose Postgres"


@pytest.mark.parametrize("is_private", [False, True])
@pytest.mark.parametrize("reply_in", ["thread", "channel"])
async def test_an_answer_is_found_with_its_correction(rig, reply_in, is_private):
    rig.board.is_private_thread = lambda room: is_private and room.thread not in ("", "t2", "t3")
    await rig.start(reply_in=reply_in)
    rig.model.script = lambda request: "The launch is in May."
    await rig.ask("@writer when?")
    [post] = rig.board.shown
    await rig.say("no, June", room=thread(post.room.thread or post.id), by=BOB)
    await rig.say("another topic", room=thread("t3"))
    found = await history_search(rig, "launch", thread("t2"))
    assert "The launch is in May." in found
    assert found.endswith("Bob: no, June") != is_private


async def test_threads_stay_apart_if_the_owner_says_so(rig):
    await rig.start(share_threads=False)
    await rig.say("we chose Postgres", room=thread("t1"))
    await rig.ask("@analyst what did we choose?", room=thread("t2"))
    assert rig.model.requests[0].tools == []


async def test_a_long_message_shows_the_passage_that_matches(rig):
    await rig.start()
    await rig.say("filler " * 900 + "the walrus is in Oslo " + "filler " * 900, room=thread("t1"))
    found = await history_search(rig, "walrus", thread("t2"))
    assert "the walrus is in Oslo" in found
    assert len(found) < 1400
