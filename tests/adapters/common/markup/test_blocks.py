"""How Markdown looks on each platform."""

import pytest

from panelist.adapters.common.markup.dialect import GAP
from panelist.adapters.discord import markup as discord
from panelist.adapters.slack import markup as slack
from tests.adapters.common.markup.promises import shown

both = pytest.mark.parametrize("platform", [slack, discord], ids=["slack", "discord"])


@pytest.mark.parametrize(
    ("markdown", "on_slack", "on_discord"),
    [
        ("**risk** and `**kwargs`", "*risk* and `**kwargs`", "**risk** and `**kwargs`"),
        ("_so_ ~~not~~ __this__", "_so_ ~not~ *this*", "*so* ~~not~~ **this**"),
        ("## Plan\ntext", "*Plan*\n\ntext", "## Plan\n\ntext"),
        ("#### **Deep**", "*Deep*", "**Deep**"),
        ("* a\n  * b\n* [x] c", "• a\n    ◦ b\n• ☑ c", "- a\n  - b\n- ☑ c"),
        ("1. a\n1. b", "1. a\n2. b", "1. a\n2. b"),
        ("> **a\n> b**", "> *a*\n> *b*", "> **a**\n> **b**"),
        (
            "[Q&A](https://example.com/?a=1&b=2)",
            "<https://example.com/?a=1&amp;b=2|Q&amp;A>",
            "[Q&A](https://example.com/?a=1&b=2)",
        ),
        (
            "![chart](https://example.com/a.png)",
            "<https://example.com/a.png|chart>",
            "[chart](https://example.com/a.png)",
        ),
        ("a < b && c", "a &lt; b &amp;&amp; c", "a < b && c"),
        (r"2 \* 3, \*a", "2 * 3, *a", r"2 * 3, \*a"),
        ("**重要**です", f"*重要*{GAP}です", "**重要**です"),
        ("```py\nif a<b:\n\t**c\n```", "```\nif a&lt;b:\n\t**c\n```", "```py\nif a<b:\n\t**c\n```"),
        ("~~~\nleft open", "```\nleft open\n```", "```\nleft open\n```"),
    ],
)
def test_markdown_becomes_the_platforms_own(markdown, on_slack, on_discord):
    assert shown(slack, markdown) == on_slack
    assert shown(discord, markdown) == on_discord


@both
@pytest.mark.parametrize(
    "text",
    [
        "Revenue rose 4% (see Q3), which is good!",
        "snake_case and 2 * 3 * 4",
        "one\ntwo\n\nthree",
        "https://example.com/_a_/b",
        "[^1]: https://example.com/source",
        "[notes](notes.md)",
        "ann@example.com wrote @scope/package",
        "```\n@Ann\n```",
        "`@Ann` and @Anna and @nobody",
    ],
)
def test_text_that_needs_no_change_gets_none(platform, text):
    assert shown(platform, text) == text


@both
def test_a_narrow_table_is_a_grid(platform):
    table = "| Item | Cost | Note |\n|---|--:|---|\n| 茶 | 5 | **ok** |\n| Cake | 12 | a | b |"
    assert shown(platform, table).split("\n") == [
        "```",
        "Item  Cost  Note",
        "----  ----  -----",
        "茶       5  ok",
        "Cake    12  a | b",
        "```",
    ]


def test_a_wide_table_is_a_list_of_rows():
    why = "a long reason " * 6 + "indeed"
    table = f"| Plan | Why |\n|-|-|\n| A | {why} |\n| B | `none` |"
    assert shown(slack, table) == f"*Plan: A*\n• Why: {why}\n\n*Plan: B*\n• Why: `none`"


@both
def test_text_nested_beyond_the_parser_is_kept(platform):
    assert "deep" in shown(platform, "> " * 60 + "deep")


@both
def test_a_wide_header_over_short_rows_is_not_padded_out(platform):
    reply = "|a" * 150 + "\n" + "|-" * 150 + "\n" + "x\n" * 300 + "end"
    assert shown(platform, reply) == reply
