"""Helpers that use the page as a person would."""

import pytest
from playwright.async_api import expect

SCREENS = {
    "desktop-light": {"viewport": {"width": 1200, "height": 800}, "color_scheme": "light"},
    "desktop-dark": {"viewport": {"width": 1200, "height": 800}, "color_scheme": "dark"},
    "phone-light": {"viewport": {"width": 360, "height": 700}, "color_scheme": "light"},
    "phone-dark": {"viewport": {"width": 360, "height": 700}, "color_scheme": "dark"},
}
on_each_screen = pytest.mark.parametrize("screen", ["desktop-light", "phone-dark"])
"""Each width and each colour scheme once. The two do not depend on each other."""
on_all_screens = pytest.mark.parametrize("screen", SCREENS)
CRITIC = "The <b>Critic</b>"


async def say(page, text):
    await page.get_by_role("textbox", name="Message").fill(text)
    await page.keyboard.press("Enter")


def replies(page):
    return page.locator("article.agent .text")


async def quiet(page):
    await expect(page.locator("#stop")).to_be_hidden()


def press(scope, name):
    return scope.get_by_role("button", name=name, exact=True).click()


def articles(page):
    return page.locator("#messages article")


async def reload(page):
    """Reload the page, and wait until it has heard from the server."""
    await page.reload()
    await expect(page.locator("#speaker select")).to_be_attached()


async def same_after_reload(page):
    """Reload the page, and check that the room looks exactly as it did."""
    await quiet(page)
    before = await page.locator("#messages").inner_html()
    count = await articles(page).count()
    await reload(page)
    await expect(articles(page)).to_have_count(count)
    assert await page.locator("#messages").inner_html() == before


async def fits(page):
    """Check that nothing but a table or a code block makes anything scroll sideways."""
    assert await page.evaluate(_OVERFLOWING) == []


async def is_legible(page):
    _, least = await page.evaluate(CONTRAST)
    assert least >= 4.5


_OVERFLOWING = """() =>
  [...document.querySelectorAll("html, #side, #scroller, #reply, dialog, header")]
  .filter((node) => node.scrollWidth > node.clientWidth)
  .map((node) => node.id || node.tagName)"""

CONTRAST = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
    .map((v) => (v /= 255) <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4)
    .reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0.05);
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : colour;
  };
  const ratios = [...document.body.querySelectorAll("*")]
    .filter((node) => node.checkVisibility() && node.firstChild?.nodeValue?.trim())
    .map((node) => light(getComputedStyle(node).color) / light(behind(node)));
  return [light(behind(document.body)), Math.min(...ratios.map((r) => Math.max(r, 1 / r)))];
}"""
