"""What a whole reply looks like: markup, length, mentions, and what must never show."""

import re

import pytest

from tests.scenarios.stage import AGENTS, SHARED, team_file
from tests.support import until

pytestmark = SHARED
TEAM = team_file("stream = false", f"max_tokens = 8000\n{AGENTS}")


def words(count):
    return [f"w{number:04}" for number in range(count)]


async def reply_of(chat, text, task="@writer go"):
    """The messages that show `text`, which must end in a word of its own."""
    chat.model.script = lambda request: text
    await chat.say(task)
    await until(lambda: any(text.split()[-1] in shown for _, shown in chat.said))
    assert {reply.name for reply in chat.seen} == {"writer"}
    return [reply.text for reply in chat.seen]


async def test_markdown_becomes_the_platforms_own(chat):
    table = "| Region | Q2 | Q3 |\n| --- | --- | --- |\n| Europe | 10 | 12 |"
    (shown,) = await reply_of(chat, f"The **risk** is `f(**kwargs)`.\n\n{table}\n\nDone")
    assert "The **risk** is `f(**kwargs)`." in shown
    if chat.on_slack:
        assert table in shown
    else:
        head, row = re.findall(".*(?:Q3|12).*", shown.split("```")[1])
        assert head.index("Q3") == row.index("12")


@pytest.mark.parametrize("length", [2001, 3100, 4500])
async def test_a_long_reply_continues_under_the_same_persona(chat, length):
    text = " ".join(words(length // 6)).ljust(length, "z")
    assert " ".join(await reply_of(chat, text)).split() == text.split()


async def test_a_long_code_block_is_closed_and_reopened_in_every_part(chat):
    lines = [f"value_{number} = {number} * 2" for number in range(600 if chat.on_slack else 300)]
    code = "\n".join(lines)
    parts = await reply_of(chat, f"Here it is.\n\n```python\n{code}\n```\n\nEnjoy")
    opening = "```" if chat.on_slack else "```python\n"
    assert len(parts) > 1
    assert all(part.count("```") == 2 and opening in part for part in parts if "value_" in part)
    assert re.findall("value_.*2", "\n".join(parts)) == lines


async def test_a_very_long_reply_is_an_opening_and_a_file(chat):
    text = " ".join(words(6000))
    chat.model.script = lambda request: text
    await chat.say("@writer go")
    ((_, data),) = await until(lambda: [file for message in chat.seen for file in message.files])
    assert data.decode() == text
    assert chat.said[0][1].startswith("w0000 w0001")


async def test_a_person_in_the_conversation_is_really_mentioned(chat):
    await chat.say("I will do it", by="bob")
    (shown,) = await reply_of(chat, "@bob and @carol and @nobody, please", "@writer remind bob")
    assert shown.startswith(chat.server.mention("bob"))
    assert chat.server.pings == ["bob"]


async def test_no_reply_and_no_notice_pings_the_room(chat):
    crowd = "@everyone @here <!channel> <!everyone> <!subteam^S1> <@&1>"
    await reply_of(chat, f"{crowd} we launch")
    await chat.slash("instructions greet @everyone and @here")
    await chat.notice("greet")
    assert all("everyone" in message.text for message in chat.seen)
    assert chat.server.pings == []


async def test_tool_call_text_and_lines_for_other_speakers_are_not_posted(chat):
    raw = 'writer: Mine.<tool_call>{"name": "x"}</tool_call>\n\ncritic: I agree with all of it.'
    chat.model.script = lambda request: raw
    await chat.ask("@writer go")
    assert chat.said == [("writer", "Mine.")]


@pytest.mark.parametrize("fault", ["429", "500", "500-stored", "drop-stored"])
async def test_a_spoilt_post_ends_as_one_copy_in_its_place(chat, fault):
    chat.server.fail_next(fault)
    thread = chat.where(await chat.say("@analyst @writer go"))
    await chat.answered(1)
    assert [name for name, _ in await chat.settled(thread=thread)] == ["analyst", "writer"]
    assert chat.notices == []
