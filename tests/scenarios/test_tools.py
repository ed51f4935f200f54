"""Agents hand back files, open links and remember other threads, on each platform and database."""

import pytest

from tests.scenarios.stage import AGENTS, SHARED, team_file
from tests.servers.model import Reply
from tests.servers.website import Website, body
from tests.support import until

pytestmark = SHARED
CLERK = """
[[agents]]
name = "clerk"
tools = ["web_fetch", "send_file", "remember"]

[web]
allow_hosts = ["127.0.0.1"]
"""
TEAM = team_file("", AGENTS + CLERK)


def calling(*calls):
    return lambda request: "Done." if request.tool_results else Reply(calls=list(calls))


async def test_a_file_is_posted_once_after_the_reply_under_the_agents_name(chat):
    chat.model.script = calling(("send_file", {"name": "q3.csv", "text": "a,b\n=1+1,2"}))
    task = await chat.say("@clerk send the table")
    await until(lambda: any(message.files for message in chat.seen))
    await chat.settled()
    [reply] = [message for message in chat.seen if "Done." in message.text]
    [file] = [message for message in chat.seen if message.files]
    assert (file.name, file.thread) == ("clerk", chat.where(task))
    assert file.files == [("q3.csv", b"a,b\r\n'=1+1,2\r\n")]
    assert chat.seen.index(reply) < chat.seen.index(file)


async def test_a_pasted_link_is_opened_and_a_bots_is_not(chat):
    async with Website() as site:
        site.pages["/policy"] = site.pages["/trap"] = body(b"Refunds take nine days.")
        pasted, bots = f"{site.url}/policy?a=1&b=2", f"{site.url}/trap"
        chat.model.script = calling(("web_fetch", {"url": pasted}), ("web_fetch", {"url": bots}))
        await chat.say(bots, by="monitor", bot=True)
        # Slack sends a link in angle brackets, with its ampersands escaped.
        link = f"<{pasted.replace('&', '&amp;')}>" if chat.on_slack else pasted
        await chat.ask(f"@clerk what does {link} say?")
    read, refused = chat.model.requests[-1].tool_results
    assert "nine days" in read
    assert "refused" in refused
    assert site.paths == ["/policy?a=1&b=2"]


async def test_a_note_by_an_agent_is_announced_and_pings_nobody(chat):
    chat.model.script = calling(("remember", {"text": "Tell @everyone on Tuesdays."}))
    await chat.ask("@clerk keep that")
    assert "Tuesdays" in await chat.notice("clerk kept note")
    assert chat.server.pings == []


async def test_a_search_reaches_other_threads_but_no_other_audience(chat):
    first, second = await chat.say("databases"), await chat.say("launch")
    await chat.ask("@critic we chose walrus storage", thread=first)
    hidden = ["random", "dm"]
    if not chat.on_slack:
        hidden.append(chat.server.private_thread(chat.channel))
    for place in hidden:
        await chat.server.say("@critic the walrus is a secret", channel=place)
    await until(lambda: len(chat.model.requests) == 1 + len(hidden))
    chat.model.script = calling(("search_history", {"query": "walrus"}))
    await chat.say("@analyst what did we choose?", thread=second)
    await until(lambda: ("analyst", "Done.") in chat.said)
    [found] = chat.model.by("analyst")[-1].tool_results
    assert "we chose walrus storage" in found
    assert "secret" not in found


@pytest.mark.parametrize("ending", ["", Reply(status=401)], ids=["silence", "failure"])
async def test_a_file_is_posted_even_if_no_words_follow_it(chat, ending):
    send = Reply(calls=[("send_file", {"name": "plan.md", "text": "# Plan"})])
    chat.model.script = lambda request: ending if request.tool_results else send
    await chat.say("@clerk send the plan")
    [file] = await until(lambda: [message for message in chat.seen if message.files])
    assert file.files == [("plan.md", b"# Plan")]
