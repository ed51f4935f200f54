"""Drives the page (adapters/web/static) in Chromium, with the real engine and a scripted model."""

import asyncio
import re

import pytest
from playwright.async_api import expect

from tests.adapters.web.driving import (
    CONTRAST,
    CRITIC,
    press,
    quiet,
    reload,
    replies,
    same_after_reload,
    say,
)
from tests.servers.model import Reply
from tests.support import until

pytestmark = pytest.mark.slow


async def test_personas_answer_in_turn_and_a_reply_streams_across_a_reload(page, model):
    go_on = asyncio.Event()
    model.script = lambda r: (
        Reply(["**First** half", go_on, " and the rest."]) if r.agent == "analyst" else "Agreed."
    )
    await say(page, "What of Q3?")
    await expect(replies(page)).to_have_text(["First half"])
    await page.reload()
    await expect(page.locator("[aria-busy=true] strong")).to_have_text("First")
    await expect(page.get_by_role("status")).to_have_text("analyst is writing…")
    go_on.set()
    await expect(replies(page)).to_have_text(["First half and the rest.", "Agreed.", "Agreed."])
    await quiet(page)
    await expect(page.locator("article b")).to_have_text(["You", "analyst", CRITIC, "writer"])
    await expect(page.locator("article.agent .avatar")).to_have_text(["🦊", "🦉", "W"])
    await expect(page.locator("[aria-busy=true]")).to_have_count(0)
    await expect(page.locator("#announcer")).to_contain_text("writer: Agreed.")


async def test_completion_and_commands_by_keyboard_alone(page, model):
    box = page.get_by_role("textbox", name="Message")
    await expect(box).to_be_focused()
    await page.keyboard.type("@")
    await expect(page.locator("#choices b")).to_have_text(["analyst", CRITIC, "writer", "panel"])
    for key in ("ArrowDown", "Enter", "@", "A", "n", "Tab", "h", "i", "Shift+Enter", "!"):
        await page.keyboard.press(key)
    await expect(box).to_have_value("@critic @analyst hi\n!")
    await page.keyboard.press("Enter")
    await expect(replies(page)).to_have_count(2)
    assert [request.agent for request in model.requests] == ["critic", "analyst"]
    await same_after_reload(page)
    await page.keyboard.type("/spe\nrandom\n")
    await expect(page.locator("#speaker select")).to_have_value("random")
    await page.keyboard.type("/panel speaker nonsense\n")
    await expect(page.locator("article.failed")).to_contain_text("round-robin")


async def test_the_speaker_menu_and_the_control_panel_change_the_room(page, model):
    await page.locator("#speaker select").select_option("priority")
    await expect(page.locator("article.notice")).to_contain_text("priority")
    await page.reload()
    await expect(page.locator("#speaker select")).to_have_value("priority")
    await page.get_by_role("button", name="Controls").click()
    await page.get_by_role("checkbox", name="critic").uncheck()
    await say(page, "Hello all")
    await expect(replies(page)).to_have_count(2)
    await quiet(page)
    assert [request.agent for request in model.requests] == ["analyst", "writer"]


async def test_a_form_keeps_what_was_typed_until_it_makes_an_agent(page, model):
    await say(page, "/panel agent add")
    form = page.get_by_role("dialog")
    await form.locator("[name=name]").fill("not/a/name")
    await form.locator("[name=prompt]").fill("You check contracts.")
    await form.get_by_role("button", name="Save").click()
    await expect(form.get_by_role("alert")).not_to_be_empty()
    await form.locator("[name=name]").fill("lawyer")
    await page.keyboard.press("Enter")
    await expect(form).to_be_hidden()
    await reload(page)
    await press(page.locator("#agents"), "lawyer")
    await page.keyboard.type("is it legal?\n")
    await expect(page.locator("article.agent b")).to_have_text(["lawyer"])
    assert "You check contracts." in model.by("lawyer")[0].system


async def test_a_tool_shows_while_it_runs_and_can_wait_for_a_button(page, model):
    go_on = asyncio.Event()
    model.script = lambda r: (
        Reply([go_on, f"It is {r.tool_results[0]}."])
        if r.tool_results
        else Reply(calls=[("look_up", {"topic": "sales"})])
    )
    await say(page, "@analyst @writer how many?")
    await expect(page.get_by_role("status")).to_have_text("analyst is using look_up…")
    go_on.set()
    approve = page.get_by_role("button", name="Approve")
    await expect(approve).to_be_visible()
    await page.reload()
    await approve.click()
    await expect(replies(page)).to_have_text(["It is 42 for sales."] * 2)


async def test_stop_cancels_the_model_call(page, model):
    model.script = lambda r: Reply(["Let me think", asyncio.Event()])
    for stop in (page.locator("#stop").click, lambda: page.keyboard.press("Escape")):
        await say(page, "@analyst @critic go")
        await expect(page.locator("[aria-busy=true]")).to_contain_text("Let me think")
        await stop()
        await until(lambda: model.requests[-1].cancelled)
        await quiet(page)
        await expect(page.locator("[aria-busy=true]")).to_have_count(0)
        await same_after_reload(page)
    assert model.by("critic") == []


async def test_model_output_runs_nothing_and_loads_nothing(site, page, model):
    picture = f"{model.url}/leak.png"
    model.script = lambda r: (
        f"<script>document.title='ran'</script><img src={picture} onerror=document.title='ran'>\n\n"
        f"![chart]({picture}) [x](javascript:document.title='ran')\n\n| a |\n|--:|\n| 1 |"
    )
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    await page.reload()
    await say(page, "@writer <i>draw</i>")
    await expect(replies(page).locator("td")).to_have_css("text-align", "right")
    await expect(replies(page)).to_contain_text("<script>")
    await expect(replies(page).locator("a")).to_have_text([picture, "chart"])
    await expect(page.locator("article :is(img, script, i), #rooms i")).to_have_count(0)
    await expect(page).to_have_title("<i>draw</i> · Panelist")
    assert asked
    assert all(url.startswith(site.origin + "/") for url in asked)


async def test_rooms_are_separate_and_outlive_a_restart(start, tab, model):
    model.script = lambda r: Reply(status=400) if r.agent == "critic" else "Noted."
    async with start() as site:
        await tab.goto(site.address)
        await say(tab, "@analyst @critic apples")
        await expect(tab.locator("article.notice")).to_contain_text("critic")
        await quiet(tab)
        await same_after_reload(tab)
        before = await tab.locator("article .text").all_text_contents()
        await tab.get_by_role("button", name="New room").click()
        await expect(tab.get_by_text("Ask the team")).to_be_visible()
        await say(tab, "@analyst pears")
        await expect(replies(tab)).to_have_count(1)
        assert "apples" not in model.requests[-1].transcript
    await expect(tab.locator("#error")).to_contain_text("Not connected")
    await say(tab, "still here")
    await expect(tab.get_by_role("textbox", name="Message")).to_have_value("still here")
    async with start(height=300) as site:
        await tab.goto(site.address)
        await expect(tab.locator("#rooms a")).to_have_text(["pears", "apples"])
        await tab.get_by_role("link", name="apples").click()
        await expect(tab.locator("article .text")).to_have_text(before)
        await expect(tab.locator("#scroller")).to_have_css("height", "300px")


async def test_an_erased_room_leaves_the_page_and_stays_gone(page):
    await say(page, "@analyst a secret")
    await expect(replies(page)).to_have_count(1)
    await quiet(page)
    await say(page, "/panel erase room")
    await press(page, "Erase")
    await expect(page.locator("article")).to_contain_text(["erased 2"])
    await expect(page.locator("body")).not_to_contain_text(re.compile("secret|Point"))
    await say(page, "@critic next")
    await expect(replies(page)).to_have_count(1)
    await page.reload()
    await expect(page.locator("article.agent b")).to_have_text([CRITIC])


async def test_a_long_room_shows_its_end_and_then_what_came_before(page, monkeypatch):
    monkeypatch.setattr("panelist.adapters.web.page.PAGE_SIZE", 2)
    for number in (1, 2):
        await say(page, f"@analyst question {number}")
        await expect(replies(page)).to_have_count(number)
        await quiet(page)
    await page.reload()
    await expect(page.locator("article.person")).to_contain_text(["question 2"])
    await expect(page.locator("article")).to_have_count(2)
    await page.get_by_role("button", name="Show earlier messages").click()
    await expect(page.locator("article.person")).to_contain_text(["question 1", "question 2"])


async def test_text_is_legible_in_light_and_dark_and_fits_a_phone(page, model):
    model.script = lambda r: "@critic see `this` [link](https://example.com)\n\n```\n" + "x" * 300
    await say(page, "@analyst hello")
    await expect(replies(page).locator("pre")).to_be_visible()
    await same_after_reload(page)
    for scheme in ("light", "dark"):
        await page.emulate_media(color_scheme=scheme)
        brightness, least = await page.evaluate(CONTRAST)
        assert (brightness > 0.5) == (scheme == "light")
        assert least >= 4.5
    await page.set_viewport_size({"width": 360, "height": 700})
    assert await page.evaluate("document.documentElement.scrollWidth") == 360
    await expect(page.locator("#rooms")).to_be_hidden()
    await press(page, "Rooms")
    await expect(page.locator("#rooms")).to_be_visible()
