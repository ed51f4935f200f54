"""What people do to a message or type beside it: "Ask the panel", reactions and commands."""

import pytest

from tests.scenarios.stage import SHARED
from tests.servers.model import Reply
from tests.support import until

pytestmark = SHARED


@pytest.mark.parametrize("author", ["person", "bot", "agent"])
async def test_ask_the_panel_works_on_anyones_message(chat, author):
    words = "The launch slips to May."
    if author == "agent":
        chat.model.script = lambda request: words
        await chat.ask("@critic any news?")
        message = chat.replies[0].id
    else:
        message = await chat.say(words, by=f"a-{author}", bot=author == "bot")
    before = len(chat.replies)
    chat.model.script = lambda request: f"The {request.agent} has looked."
    assert not (await chat.server.ask_the_panel(message, by="bob")).public
    await chat.answered(before + 3)
    assert all(words in request.transcript for request in chat.model.requests[before:])


async def test_a_retry_replaces_every_part_of_a_long_reply(chat):
    long = "\n\n".join(f"## Point {n}\n\n" + "word " * 20 for n in range(30)) + "End."
    chat.model.script = lambda request: long
    await chat.say("@writer go")
    await until(lambda: any("End." in text for _, text in chat.said))
    assert len(chat.replies) > 1
    chat.model.script = lambda request: "In short, yes."
    await chat.server.react(chat.replies[-1].id, "🔁")
    await until(lambda: chat.said == [("writer", "In short, yes.")])
    assert "Point" not in str(chat.seen)


async def test_a_cut_reply_is_continued_and_then_retried_by_command(chat):
    chat.model.script = lambda request: Reply(["First this. And"], finish="length")
    await chat.ask("@writer go")
    chat.model.script = lambda request: "Then that."
    await chat.slash("continue")
    await until(lambda: "Then that." in str(chat.said))
    chat.model.script = lambda request: "Or else this."
    await chat.slash("retry")
    await until(lambda: "Or else this." in str(chat.said) and "Then that." not in str(chat.said))


async def test_a_command_that_is_sent_as_plain_text_works(chat):
    """Discord's client does that if the person picks nothing from its list of subcommands."""
    await chat.say("/panel remember Tests are in __init__.py", by="bob")
    assert "__init__.py" in (await chat.notice("saved note")).replace("\\", "")
    assert not chat.model.requests
