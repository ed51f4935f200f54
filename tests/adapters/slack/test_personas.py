"""A post shows its agent's name and avatar."""

import emoji
import pytest

from panelist.adapters.slack.personas import persona_arguments, shortcode
from panelist.core.chat.posts import Persona
from tests.adapters.slack.harness import opened, post_of


@pytest.mark.parametrize(
    ("avatar", "shown"),
    [("🦊", ":fox_face:"), (":ours:", ":ours:"), ("https://a.example/a.png",) * 2],
)
async def test_a_post_shows_its_persona(slack, avatar, shown):
    async with opened(slack) as adapter:
        persona = Persona("analyst", "The Analyst", avatar)
        id = await adapter.post(post_of(slack, adapter, "**Up** <!channel>", persona=persona))
    [seen] = slack.seen()
    assert (seen.id, seen.name, seen.avatar) == (id, "The Analyst", shown)
    assert (seen.text.split()[0], slack.pings) == ("**Up**", [])


def test_emoji_have_slacks_names():
    names = {
        "🐞": "ladybug",
        "🦄": "unicorn_face",
        "🐼": "panda_face",
        "🤖": "robot_face",
        "🤔": "thinking_face",
        "✍️": "writing_hand",
        "👋🏽": "wave",
        "🇳🇬": "flag-ng",
        "🤨": "face_with_raised_eyebrow",
        "👩‍🔬": "female-scientist",
        "👩🏽‍🔬": "female-scientist",
        "🇩🇪": "de",
    }
    assert {face: shortcode(face).strip(":") for face in names} == names


@pytest.mark.slow
def test_an_emoji_that_slack_has_no_name_for_is_an_image():
    newest = max(emoji.EMOJI_DATA, key=lambda face: emoji.EMOJI_DATA[face]["E"])
    shown = persona_arguments(Persona("analyst", "Analyst", newest))
    assert ("icon_emoji" in shown, f"{ord(newest[0]):x}" in shown["icon_url"]) == (False, True)


async def test_without_the_customize_scope_the_name_goes_in_front(slack):
    slack.scopes.remove("chat:write.customize")
    async with opened(slack) as adapter:
        await adapter.post(post_of(slack, adapter, "Hello."))
    assert [(s.name, "Analyst" in s.text) for s in slack.seen()] == [("", True)]
