"""Mentions of people, and tokens that must notify nobody."""

import pytest

from panelist.adapters.common.markup.dialect import GAP
from panelist.adapters.discord import markup as discord
from panelist.adapters.slack import markup as slack
from tests.adapters.common.markup.promises import check_parts, shown

both = pytest.mark.parametrize("platform", [slack, discord], ids=["slack", "discord"])


@both
def test_people_in_the_conversation_become_mentions(platform):
    assert shown(platform, "@ann, @Ann Lee and (@田中).") == "<@1001>, <@1002> and (<@1003>)."
    assert shown(platform, "Hi @Bo", {"Bo": "1", "bo": "2"}) == "Hi @Bo"
    assert shown(platform, "@here", {"here": "1"}) == f"@{GAP}here"


@both
@pytest.mark.parametrize("frame", ["{} hi", "`{}`", "```\n{}\n```", "[{}](https://example.com)"])
@pytest.mark.parametrize(
    "ping", ["@everyone", "@here", "@channel", "<!channel>", "<!subteam^S1|x>", "<@&7>", "<@7>"]
)
def test_a_ping_shows_and_notifies_nobody(platform, frame, ping):
    [part] = check_parts(platform, frame.format(ping))
    assert ping in part.text.replace(GAP, "").replace("&lt;", "<").replace("&gt;", ">").replace(
        "&amp;", "&"
    )


@both
@pytest.mark.parametrize(
    "hidden", ["&#64;everyone", r"\@here", "@&#104;ere", "[x](!channel)", "@[here](mailto:a@b.c)"]
)
def test_a_ping_cannot_hide_in_markup(platform, hidden):
    check_parts(platform, hidden)


@pytest.mark.slow
@both
def test_a_ping_cannot_be_joined_across_parts(platform):
    for length in [*range(1890, 1902), *range(3385, 3402)]:
        check_parts(platform, "x" * length + "@everyone" + "x" * 500)


@both
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("田中", "{}さん、お願い"),
        ("李明", "请{}看一下"),
        ("김철수", "{}님 안녕"),
        ("สมชาย", "ขอบคุณ{}ครับ"),
        ("Ann", "では{}さんに"),
    ],
)
def test_a_name_needs_no_spaces_in_a_script_that_has_none(platform, name, text):
    assert shown(platform, text.format(f"@{name}"), {name: "7"}) == text.format("<@7>")
