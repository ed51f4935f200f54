"""Attachments, shared files, tools and approvals."""

import io
import json
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.scenarios.stage import AGENTS, SHARED, team_file
from tests.servers.model import Reply
from tests.support import until

pytestmark = SHARED
SHOP = '''
def price(item: str) -> str:
    """What an item costs."""
    return f"{item} costs 4"
'''
FILES = {"shop.py": SHOP, "policy.md": "Refunds take nine days."}
MORE = f"""
[[agents]]
name = "clerk"
tools = ["shop:price", "sums"]
can_call = ["critic"]

[[agents]]
name = "buyer"
tools = ["shop:price"]
approve = ["price"]

[mcp.sums]
command = {json.dumps(sys.executable)}
args = [{json.dumps(str(Path(__file__).parents[1] / "servers" / "mcp_server.py"))}]
"""
TEAM = team_file('shared_files = ["policy.md"]', AGENTS + MORE)
SALES = ("sales.csv", "text/csv", b"region,total\nEurope,12\n")


def photo(side):
    data = io.BytesIO()
    Image.effect_noise((side, side), 40).save(data, "JPEG")
    return "photo.jpg", "image/jpeg", data.getvalue()


def has_picture(request):
    return "data:image/" in str(request.body)


def calling(*calls):
    """A script that makes these calls and then reports their results."""
    return lambda r: " / ".join(r.tool_results) if r.tool_results else Reply(calls=list(calls))


async def test_an_uploaded_table_and_the_teams_files_are_read(chat):
    await chat.ask("@analyst total this", files=[SALES])
    assert "Europe,12" in chat.model.requests[0].last
    assert "policy.md:\nRefunds take nine days." in chat.model.requests[0].system


async def test_a_reply_sent_to_the_channel_too_is_a_task(chat):
    first = await chat.say("figures follow")
    also = {"subtype": "thread_broadcast"} if chat.on_slack else {}
    await chat.ask("@analyst total this", thread=first, **also)
    assert chat.replies[0].thread == first


async def test_an_unsupported_file_gets_a_notice_and_the_text_an_answer(chat):
    await chat.ask("@analyst what is this?", files=[("a.zip", "application/zip", b"PK\3\4\0")])
    assert "not supported" in await chat.notice("a.zip")


async def test_a_page_in_place_of_a_picture_never_reaches_the_model(chat):
    if chat.on_slack:
        chat.server.scopes.remove("files:read")
    page = ("photo.jpg", "image/jpeg", b"<!DOCTYPE html><html>Sign in</html>")
    try:
        await chat.ask("@analyst look", files=[photo(16) if chat.on_slack else page])
    finally:
        if chat.on_slack:
            chat.server.scopes.add("files:read")
    await chat.notice("Could not read")
    assert not has_picture(chat.model.requests[0])
    assert "Sign in" not in str(chat.model.requests[0].body)
    assert ("files:read" in chat.gateway.log) == chat.on_slack


async def test_a_picture_goes_once_and_only_to_a_model_that_can_see(chat, clock):
    first = await chat.say("pictures")
    await chat.ask("@analyst look", files=[photo(2000)], thread=first)
    await chat.ask("@writer what was that?", thread=first)
    for _ in range(3):
        await chat.ask("@analyst thanks", thread=first)
    assert [has_picture(request) for request in chat.model.requests] == [True] + [False] * 4
    assert "shared a picture" in chat.model.by("writer")[0].transcript
    assert len(str(chat.model.requests[-1].body)) < 5000
    assert "This channel: 0 tokens" not in (usage := (await chat.slash("usage")).text)
    assert "This channel" in usage


async def test_functions_and_mcp_tools_run_and_the_room_sees_which(chat):
    chat.model.script = calling(("price", {"item": "tea"}), ("add", {"a": 2, "b": 3}))
    await chat.ask("@clerk go")
    assert chat.said == [("clerk", "tea costs 4 / 5")]
    await chat.notice("price")
    assert "add" in (await chat.slash("why")).text


async def test_a_consult_stays_out_of_the_channel(chat):
    consult = calling(("SendMessage", {"recipient": "critic", "message": "Is it sound?"}))
    chat.model.script = lambda r: "It holds." if r.agent == "critic" else consult(r)
    await chat.ask("@clerk go")
    assert chat.speakers == ["clerk"]
    assert "It holds." in chat.said[0][1]


@pytest.mark.parametrize(("label", "result"), [("Approve", "tea costs 4"), ("Deny", "denied")])
async def test_a_marked_tool_waits_for_an_admins_button(chat, label, result):
    chat.model.script = calling(("price", {"item": "tea"}))
    await chat.say("@buyer go")
    (request,) = await until(lambda: [message for message in chat.seen if message.buttons])
    assert not (await chat.server.press(request.id, label, by="bob")).public
    assert len(chat.model.requests) == 1
    assert (await chat.server.press(request.id, label)).public
    await chat.answered(1)
    assert result in chat.said[0][1]
    await until(lambda: not any(message.buttons for message in chat.seen))
    [outcome] = [message.text for message in chat.seen if message.id == request.id]
    assert "alice" in outcome
