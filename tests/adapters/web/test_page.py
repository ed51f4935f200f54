"""A room in Chromium shows what the store holds, so it looks the same after a reload."""

import asyncio

import pytest
from playwright.async_api import expect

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
from tests.servers.model import Reply

pytestmark = pytest.mark.slow


def looking_up(topic):
    return lambda request: (
        Reply([f"It is {request.tool_results[0]}"])
        if request.tool_results
        else Reply(["Let me look."], calls=[("look_up", {"topic": topic})])
    )


@on_each_screen
@pytest.mark.parametrize(("choice", "outcome"), [("Approve", "approved"), ("Deny", "denied")])
async def test_a_decided_request_stands_before_the_answer_with_its_outcome(
    page, model, choice, outcome
):
    model.script = looking_up("the sales of each region " * 8)
    await say(page, "@writer how many?")
    button = page.get_by_role("button", name=choice)
    await expect(button).to_be_visible()
    await page.reload()
    arguments = page.locator("article.notice pre")
    assert await arguments.evaluate("node => node.scrollWidth <= node.clientWidth")
    await button.dblclick()
    await expect(replies(page)).to_contain_text(["It is"])
    await expect(articles(page)).to_contain_text(["how many?", outcome, "It is"])
    await expect(articles(page)).to_have_count(3)
    await expect(button).to_have_count(0)
    await expect(page.locator("#reply")).to_be_hidden()
    await fits(page)
    await same_after_reload(page)


async def test_a_stopped_reply_stays_in_place_and_the_next_agent_is_told(page, model):
    model.script = lambda r: Reply(["Let me think", asyncio.Event()])
    await say(page, "@analyst go")
    await expect(replies(page)).to_have_text(["Let me think"])
    await press(page, "Stop")
    await quiet(page)
    model.script = lambda r: "Done."
    await say(page, "@critic and you?")
    await expect(replies(page)).to_have_text(["Let me think", "Done."])
    texts = ["@analyst go", "Let me think", "Stopped by User.", "@critic and you?", "Done."]
    await expect(articles(page).locator(".text")).to_have_text(texts)
    await expect(articles(page).nth(1).locator(".mark")).to_have_text("Stopped")
    assert "Let me think (stopped)" in " ".join(model.by("critic")[0].transcript.split())
    await same_after_reload(page)


async def test_a_persons_text_shows_as_typed_and_only_public_answers_join_the_room(page):
    typed = "@analyst 2*3*4 and __init__.py in C:\\temp\\*.txt\n  # kept <b>"
    await say(page, typed)
    await expect(replies(page)).to_have_count(1)
    assert await page.locator("article.person .text").inner_text() == typed
    await say(page, "/Help")
    await expect(page.locator("#reply")).to_contain_text("/panel speaker")
    await say(page, "/mute critic")
    await expect(articles(page).last).to_contain_text("Muted: critic")
    await expect(articles(page)).to_have_count(3)
    await same_after_reload(page)


@pytest.mark.parametrize(("typed", "hint"), [("/statsu", "status"), ("@analist hi", "analyst")])
async def test_a_near_miss_gets_a_hint_and_costs_nothing(page, model, typed, hint):
    await say(page, typed)
    await expect(page.locator("#reply")).to_contain_text("Did you mean")
    await expect(page.locator("#reply")).to_contain_text(hint)
    await same_after_reload(page)
    await say(page, "@critic next")
    await expect(replies(page)).to_have_count(1)
    assert [request.agent for request in model.requests] == ["critic"]


async def test_a_room_erased_in_mid_reply_stays_erased(page, model):
    go_on = asyncio.Event()
    model.script = lambda r: Reply(["The secret is", go_on, " out."])
    await say(page, "@analyst tell")
    await expect(replies(page)).to_have_text(["The secret is"])
    await say(page, "/panel erase room")
    await page.get_by_role("button", name="Erase", exact=True).dblclick()
    await expect(articles(page)).to_contain_text(["erased 1 "])
    go_on.set()
    await same_after_reload(page)
    await expect(articles(page)).to_have_count(1)
    await expect(page.locator("body")).not_to_contain_text("secret")


async def test_a_draft_stays_with_its_room(page):
    box = page.get_by_role("textbox", name="Message")
    await box.fill("half a thought")
    await page.reload()
    await expect(box).to_have_value("half a thought")
    await press(page, "New room")
    await expect(box).to_have_value("")
    await page.go_back()
    await expect(box).to_have_value("half a thought")


async def test_a_selection_survives_while_the_reply_grows(page, model):
    go_on = asyncio.Event()
    model.script = lambda r: Reply(["Sales rose sharply ", go_on, "in May.\n\nCosts fell."])
    await say(page, "@analyst go")
    await expect(replies(page)).to_contain_text(["Sales rose"])
    await reload(page)
    select = "p => getSelection().setBaseAndExtent(p.firstChild, 6, p.firstChild, 10)"
    await replies(page).locator("p").evaluate(select)
    go_on.set()
    await expect(replies(page)).to_contain_text(["Costs fell."])
    await expect(page.locator("[aria-busy=true]")).to_have_count(0)
    assert await page.evaluate("getSelection().toString()") == "rose"


@on_all_screens
async def test_long_names_wide_tables_and_arabic_lists_are_readable(page, model):
    name = "a" * 64
    table = "|" + "heading|" * 12 + "\n|" + "-|" * 12 + "\n|" + "value|" * 12
    model.script = lambda r: f"{table}\n\n- المبيعات ارتفعت\n- التكاليف انخفضت\n\n1. English"
    await say(page, f'/agent add {name} prompt="Be brief."')
    await expect(page.locator("#agents li")).to_have_count(4)
    await say(page, f"@{name} go")
    await expect(replies(page).locator("ul")).to_have_css("direction", "rtl")
    await expect(replies(page).locator("ol")).to_have_css("direction", "ltr")
    await same_after_reload(page)
    await press(page, "Controls")
    await expect(page.locator("#reply").get_by_label("Speaker mode")).to_be_in_viewport()
    await fits(page)
    await is_legible(page)


@pytest.mark.parametrize("screen", ["phone-dark"])
async def test_the_drawer_on_a_phone_closes_by_a_tap_outside_or_on_the_open_room(page):
    await say(page, "@analyst apples")
    await expect(replies(page)).to_have_count(1)
    await same_after_reload(page)
    for close in (
        lambda: page.mouse.click(345, 400),
        page.get_by_role("link", name="apples").click,
    ):
        await press(page, "Rooms")
        await fits(page)
        await close()
        await expect(page.locator("#side")).to_be_hidden()


async def test_a_waiting_request_and_an_attachment_outlast_a_restart(start, tab, model):
    model.script = looking_up("sales")
    async with start() as site:
        await tab.goto(f"{site.address}#room")
        file = {"name": "q3.txt", "mimeType": "text/plain", "buffer": b"Sales rose."}
        await tab.locator("#picker").set_input_files(file)
        await say(tab, "@writer how many?")
        await expect(tab.get_by_role("status")).to_have_text("Waiting for your approval…")
    async with start() as site:
        await tab.goto(f"{site.address}#room")
        await press(tab, "Approve")
        await expect(articles(tab)).to_contain_text(["q3.txt", "approved", "It is 42 for sales"])
        await same_after_reload(tab)
