"""Names and avatars."""

import pytest

from panelist.adapters.common.avatars import avatar_url
from panelist.core.chat.posts import Persona
from panelist.core.support.errors import ConfigError
from panelist.core.team import Agent, Team


@pytest.fixture(params=[True, False], ids=["harsh", "kind"])
def harsh(request):
    return request.param


async def test_a_refused_avatar_leaves_the_name(rig, server):
    await (await rig.open()).post(rig.post("one", Persona("a", "Ann", "https://?")))
    assert rig.shown() == [("Ann", "one")]


async def test_a_name_that_discord_may_refuse_shows_either_way(rig, server, harsh):
    await (await rig.open()).post(rig.post("one", Persona("sphere", "Sphere", "🦊")))
    assert rig.shown() == [("", "**Sphere**: one") if harsh else ("Sphere", "one")]


@pytest.mark.parametrize("name", ["Discord Helper", "CLYDE"])
async def test_a_known_bad_name_is_caught_at_start(rig, name):
    rig.inbox.team = Team(agents=[Agent(name="helper", display_name=name)])
    with pytest.raises(ConfigError, match=f"{name}.*helper another display_name"):
        await rig.open()


@pytest.mark.parametrize(
    ("avatar", "ending"),
    [
        ("❤️", "/2764.png"),
        (":bar_chart:", "/1f4ca.png"),
        (":+1:", "/1f44d.png"),
        ("👍🏽", "/1f44d-1f3fd.png"),
        ("🕵️‍♀️", "/1f575-fe0f-200d-2640-fe0f.png"),
        ("https://example.com/a.png", "https://example.com/a.png"),
    ],
)
def test_avatars(avatar, ending):
    assert avatar_url(avatar).endswith(ending)


def test_a_custom_emoji_has_no_image():
    assert avatar_url(":our-logo:") is None
