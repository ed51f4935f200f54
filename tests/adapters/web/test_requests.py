"""What the page can do in Chromium without a typed command."""

import asyncio

import pytest
from playwright.async_api import expect

from panelist.adapters.web.adapter import web_room
from panelist.core.chat.messages import Message, Person
from tests.adapters.python.cast import picture
from tests.adapters.web.driving import (
    articles,
    fits,
    is_legible,
    on_all_screens,
    on_each_screen,
    press,
    quiet,
    reload,
    replies,
    same_after_reload,
    say,
)
from tests.core.speakers.decide import panel
from tests.core.team.test_cards import V2, png
from tests.servers.model import Reply

pytestmark = pytest.mark.slow


async def from_sidebar(page, name):
    if await page.locator("#side").is_hidden():
        await press(page, "Rooms")
    await press(page.locator("#side"), name)
    return page.get_by_role("dialog")


async def downloaded(page, name):
    async with page.expect_download() as started:
        await page.get_by_role("link", name=name).click()
    download = await started.value
    assert download.suggested_filename == name
    return (await download.path()).read_bytes()


async def attach(page, name, data):
    file = {"name": name, "mimeType": "", "buffer": data}
    await page.locator("#picker").set_input_files(file)


@on_each_screen
async def test_attached_files_reach_the_model_and_can_be_opened_again(page, model):
    await attach(page, "städte.csv", "Stadt;Zahl\nKöln;7\n".encode())
    await attach(page, "wrong.txt", b"not this")
    await attach(page, "red.png", picture())
    await press(page, "Remove wrong.txt")
    await say(page, "@analyst read these")
    await expect(replies(page)).to_have_count(1)
    assert "Köln;7" in model.requests[0].transcript
    assert "not this" not in model.requests[0].transcript
    await same_after_reload(page)
    await expect(page.locator("article.person .files a")).to_have_text(["städte.csv", "red.png"])
    await expect(page.locator(".files img")).to_have_js_property("naturalWidth", 8)
    assert await downloaded(page, "städte.csv") == "Stadt;Zahl\nKöln;7\n".encode()


async def test_a_refused_file_leaves_the_message_in_the_box(page, model, monkeypatch):
    monkeypatch.setattr("panelist.adapters.web.files.MAX_BYTES", 4)
    await attach(page, "long.txt", b"12345")
    await say(page, "@analyst read it")
    await expect(page.locator("#error")).to_contain_text("long.txt is too large")
    await expect(page.get_by_role("textbox", name="Message")).to_have_value("@analyst read it")
    await expect(page.locator("#attached")).to_contain_text("long.txt")
    await reload(page)
    await expect(page.get_by_role("textbox", name="Message")).to_have_value("@analyst read it")
    await expect(articles(page)).to_have_count(0)
    assert model.requests == []


@on_each_screen
async def test_an_agents_files_and_details_are_under_its_reply(page, model):
    calls = [("export", {"name": "sales.csv"}), ("export", {"name": "plot.png"})]
    model.script = lambda r: "Here they are." if r.tool_results else Reply(calls=calls)
    await say(page, "@analyst export")
    await expect(page.locator("article.agent .files a")).to_have_count(2)
    await same_after_reload(page)
    await expect(page.locator(".files img")).to_have_js_property("naturalWidth", 8)
    assert await downloaded(page, "sales.csv") == b"region,sales\nEU,20\n"
    await press(page, "Details")
    dialog = page.get_by_role("dialog")
    for words in ("Why it spoke", "openai/scripted", "Tool: export", '"sales.csv"', "no price"):
        await expect(dialog).to_contain_text(words)
    await dialog.get_by_text("Request 1").click()
    await expect(dialog.locator("details[open] pre")).to_contain_text("@analyst export")
    await fits(page)
    await is_legible(page)


async def test_a_cut_reply_can_be_continued_once(page, model):
    model.script = lambda r: Reply(["Sales rose. Costs fell. And then"], finish="length")
    await say(page, "@analyst go")
    await expect(replies(page)).to_have_count(1)
    await same_after_reload(page)
    model.script = lambda r: "Profit doubled."
    await press(page, "Continue")
    await expect(replies(page)).to_contain_text(["Sales rose.", "Profit doubled."])
    await expect(page.get_by_role("button", name="Continue")).to_have_count(0)
    await same_after_reload(page)


async def test_a_retried_reply_takes_the_old_ones_place(page, model):
    await say(page, "@analyst @critic go")
    await expect(replies(page)).to_have_count(2)
    await quiet(page)
    model.script = lambda r: "A better answer."
    await page.get_by_role("button", name="Retry").first.dblclick()
    await expect(replies(page)).to_contain_text(["A better answer.", "critic"])
    await expect(replies(page)).to_have_count(2)
    await same_after_reload(page)
    assert [request.agent for request in model.requests] == ["analyst", "critic", "analyst"]


@on_each_screen
async def test_agents_are_added_edited_and_removed_after_a_question(page, model):
    dialog = await from_sidebar(page, "Add an agent")
    await dialog.locator("[name=name]").fill("lawyer")
    await dialog.get_by_role("button", name="Save").dblclick()
    await expect(articles(page)).to_contain_text(["added"])
    await from_sidebar(page, "Edit lawyer")
    await dialog.locator("[name=description]").fill("Reads contracts")
    await press(dialog, "Save")
    await expect(page.locator("#agents")).to_contain_text("Reads contracts")
    await same_after_reload(page)
    for answer, agents in (("Cancel", 4), ("Remove", 3)):
        await from_sidebar(page, "Remove lawyer")
        await press(dialog, answer)
        await expect(page.locator("#agents li")).to_have_count(agents)
    await expect(articles(page)).to_have_count(3)
    await say(page, "@lawyer are you there?")
    await expect(page.locator("#reply")).to_contain_text("lawyer")
    assert model.requests == []


async def test_every_room_is_reached_by_paging_or_search_and_can_be_erased(site, page):
    store = site.engine.store
    for number in range(1, 221):
        room = web_room(f"r{number}")
        message = Message(room, "m", Person("owner", "User"), f"topic{number}.")
        async with store.db.transaction(room.key):
            await store.rooms.ensure(room)
            await store.history.add(message, "person", await store.rooms.reserve(room, room, 1) + 1)
    await page.reload()
    rooms = page.locator("#rooms a")
    for count in (50, 100, 150, 200):
        await expect(rooms).to_have_count(count)
        await press(page, "Show more rooms")
    await expect(rooms).to_have_count(220)
    await page.get_by_role("searchbox").fill("TOPIC1.")
    await expect(rooms).to_have_text(["topic1."])
    await rooms.click()
    await expect(articles(page)).to_contain_text(["topic1."])
    await press(page, "Erase the room “topic1.”")
    await page.get_by_role("dialog").get_by_role("button", name="Erase").dblclick()
    await expect(page.locator("#no-rooms")).to_have_text("No room has those words.")
    await expect(articles(page)).to_contain_text(["erased 1 "])
    await same_after_reload(page)


@on_each_screen
async def test_notes_are_listed_added_and_removed(page, model):
    dialog = await from_sidebar(page, "Notes")
    for count, note in enumerate(("We ship on <b>Friday</b>", "Prices are in euros"), 1):
        await dialog.get_by_label("New note").fill(note)
        await press(dialog, "Add")
        await expect(dialog.locator("li")).to_have_count(count)
    await page.reload()
    await from_sidebar(page, "Notes")
    await press(dialog, "Remove Prices are in euros")
    await expect(dialog.locator("li")).to_have_count(1)
    await expect(dialog.locator("li")).to_contain_text("We ship on <b>Friday</b>")
    await fits(page)


@on_all_screens
async def test_the_owner_votes_and_the_verdict_is_a_card_with_its_tally(
    page, model, clock, monkeypatch
):
    monkeypatch.setattr("panelist.core.inbox.decision_dates.LOOK_SECONDS", 0.02)
    model.script = panel.script()
    dialog = await from_sidebar(page, "Decide")
    await dialog.get_by_label("Question").fill("Where do we meet?")
    await dialog.get_by_label("Options").fill("Oslo\n- Rome\n\nLima")
    await dialog.get_by_label("own vote").fill("10m")
    await press(dialog, "Ask")
    await press(page, "1. Oslo")
    await expect(page.locator("#reply")).to_contain_text("sealed")
    await same_after_reload(page)
    await press(page, "Add what you know")
    await dialog.get_by_role("textbox").fill("Rome has a strike.")
    await press(dialog, "Save")
    await expect(dialog).to_be_hidden()
    await expect(page.locator("#messages")).not_to_contain_text("strike")
    clock.advance(minutes=11)
    rows = page.locator(".card .tally tr")
    await expect(rows).to_have_text(
        ["OptionAgentsPeople", "OsloRuled out01", "RomeChosen30", "LimaRuled out00"]
    )
    await expect(page.locator(".card")).to_contain_text("Rome has a strike.")
    await expect(page.get_by_role("button", name="1. Oslo")).to_have_count(0)
    await same_after_reload(page)
    await fits(page)
    await is_legible(page)


async def test_schedules_are_listed_added_run_and_removed(page, clock):
    dialog = await from_sidebar(page, "Schedules")
    await dialog.get_by_label("Task").fill("@writer sum up")
    await dialog.get_by_label("When").fill("now and then")
    await press(dialog, "Add")
    await expect(dialog.locator("form").get_by_role("alert")).not_to_be_empty()
    await dialog.get_by_label("When").fill("every monday 9:00")
    await press(dialog, "Add")
    await expect(dialog.locator("li")).to_contain_text("next:")
    clock.set(await dialog.locator("li time").get_attribute("datetime"))
    await expect(articles(page).last).to_contain_text("from writer")
    await same_after_reload(page)
    await from_sidebar(page, "Schedules")
    await press(dialog, "Remove @writer sum up")
    await expect(dialog).to_contain_text("none yet")


@on_each_screen
async def test_usage_is_plotted_by_day_and_summed_by_agent(page, clock):
    await say(page, "@analyst @critic go")
    await expect(replies(page)).to_have_count(2)
    await same_after_reload(page)
    dialog = await from_sidebar(page, "Usage")
    await expect(dialog.locator(".bars li")).to_have_count(30)
    heights = await dialog.locator(".bars li").evaluate_all("all => all.map(b => b.offsetHeight)")
    assert not any(heights[:-1]) and heights[-1] > 50
    for name in ("analyst", "critic", "openai/scripted", "go", "User (web)"):
        await expect(dialog.get_by_role("cell", name=name, exact=True)).to_be_visible()
    await fits(page)
    await is_legible(page)


async def test_an_attached_card_becomes_an_agent_with_its_picture(page):
    await attach(page, "card.png", png(chara=V2))
    await say(page, "/agent import")
    await expect(page.locator("#agents img")).to_have_js_property("naturalWidth", 128)
    await say(page, "@sera-oneil hello")
    await expect(replies(page).last).to_contain_text("Point 1")
    await same_after_reload(page)
    await expect(articles(page).last.locator("img")).to_have_js_property("naturalWidth", 128)


async def test_a_review_is_asked_when_it_is_due_and_keeps_its_outcome(
    page, model, clock, monkeypatch
):
    monkeypatch.setattr("panelist.core.inbox.decision_dates.LOOK_SECONDS", 0.02)
    model.script = panel.script()
    await say(page, f"@panel decide {panel.QUESTION}\nReview: 1h")
    await expect(page.locator(".card")).to_contain_text("Decision: Rome")
    await expect(page.locator("article.person")).to_have_count(1)
    await same_after_reload(page)
    clock.advance(hours=2)
    await press(page, "1. Oslo")
    await expect(articles(page).last).to_contain_text("Right in the end: Oslo")
    await same_after_reload(page)


async def test_a_failed_reply_is_retried_from_its_notice(page, model):
    model.script = lambda r: Reply(status=400)
    await say(page, "@analyst go")
    await expect(page.locator("article.failed")).to_contain_text("could not answer")
    await same_after_reload(page)
    model.script = lambda r: "Now it works."
    await press(page, "Retry")
    await expect(articles(page).locator(".text")).to_have_text(["@analyst go", "Now it works."])
    await same_after_reload(page)


async def test_a_stopped_reply_is_retried_in_its_place(page, model):
    model.script = lambda r: Reply(["Let me think", asyncio.Event()])
    await say(page, "@analyst go")
    await expect(replies(page)).to_have_text(["Let me think"])
    await press(page, "Stop")
    await same_after_reload(page)
    model.script = lambda r: "Done."
    await press(page, "Retry")
    await expect(replies(page)).to_have_text(["Done."])
    await same_after_reload(page)
