"""What replies look like on each platform."""

import pytest
import regex

from panelist.adapters.common.markup.dialect import GAP
from panelist.adapters.common.markup.split import ATTACHED
from panelist.adapters.discord import markup as discord
from panelist.adapters.slack import markup as slack
from tests.adapters.common.markup.promises import PEOPLE, check_parts, check_stream

both = pytest.mark.parametrize("platform", [slack, discord], ids=["slack", "discord"])


def shown(platform, markdown, people=PEOPLE, name=""):
    [part] = platform.render(markdown, people, name)
    return part.text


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
        (r"2 \* 3", "2 * 3", r"2 \* 3"),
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
def test_people_in_the_conversation_become_mentions(platform):
    assert shown(platform, "@ann, @Ann Lee and (@田中).") == "<@1001>, <@1002> and (<@1003>)."
    assert shown(platform, "Hi @Bo", {"Bo": "1", "bo": "2"}) == "Hi @Bo"
    assert shown(platform, "@here", {"here": "1"}) == f"@{GAP}here"


def test_a_stream_mentions_people_outside_code():
    reply = "@Ann Lee, see `@Ann`:\n```\n@Ann\n```\n@Ann"
    assert check_stream(reply, range(len(reply))) == (
        "<@1002>, see `@Ann`:\n```\n@Ann\n```\n<@1001>"
    )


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
    assert ping in check_stream(frame.format(ping), range(40)).replace(GAP, "")


@both
@pytest.mark.parametrize(
    "hidden", ["&#64;everyone", r"\@here", "@&#104;ere", "[x](!channel)", "@[here](mailto:a@b.c)"]
)
def test_a_ping_cannot_hide_in_markup(platform, hidden):
    check_parts(platform, hidden)
    check_stream(hidden, range(len(hidden)))


@both
def test_a_ping_cannot_be_joined_across_parts(platform):
    for length in [*range(1890, 1902), *range(3385, 3402)]:
        check_parts(platform, "x" * length + "@everyone" + "x" * 500)


@both
@pytest.mark.parametrize("margin", ["", "   "])
def test_a_long_code_block_closes_and_reopens(platform, margin):
    code = [f"    total_{n} = compute({n}, **options)" for n in range(300)]
    block = "".join(f"{margin}{line}\n" for line in ["```python", *code, "```"])
    parts = check_parts(platform, ("1. " if margin else "") + f"Here it is.\n{block}Done")
    opener = "```python\n" if platform is discord else "```\n"
    assert len(parts) > 2
    assert all(part.text.startswith(opener) for part in parts[1:])
    lines = [line for part in parts for line in part.text.split("\n") if "```" not in line]
    assert [line for line in lines if line][1:] == [*code, "Done"]


@both
def test_paragraphs_stay_whole_and_a_heading_stays_with_its_text(platform):
    sections = [f"**Step {n}**\n\n" + f"Sentence {n}. " * 30 + "End." for n in range(20)]
    parts = check_parts(platform, "\n\n".join("#### " + section for section in sections))
    assert len(parts) > 2
    assert all(part.text.startswith("*") and part.text.endswith("End.") for part in parts)


@both
@pytest.mark.parametrize("grapheme", ["👩‍👩‍👧‍👦", "🇫🇷", "e\u0301", "한", "x"])
def test_no_character_is_cut_in_half(platform, grapheme):
    text = "a" + grapheme * (9000 // len(grapheme.encode()) * 2)
    texts = [part.text for part in check_parts(platform, text)]
    assert len(texts) > 1
    assert [g for text in texts for g in regex.findall(r"\X", text)] == regex.findall(r"\X", text)


def test_a_style_carries_across_a_cut():
    parts = check_parts(discord, "**" + "word " * 500 + "end**")
    assert [part.text.rstrip()[:6] + part.text.rstrip()[-2:] for part in parts] == ["**word**"] * 2


def test_a_table_cut_on_slack_goes_on_as_a_table():
    rows = "".join(f"| row{n} | {n * 7} |\n" for n in range(400))
    parts = check_parts(slack, "| Name | Value |\n|---|---|\n" + rows)
    assert len(parts) > 1
    assert all(part.text.startswith("```\n") and "|" not in part.text for part in parts)


@both
def test_a_very_long_reply_is_an_opening_and_a_file(platform):
    reply = "\n\n".join(f"Paragraph {n} " + "word " * 60 + "end." for n in range(100))
    [part] = check_parts(platform, reply)
    assert part.file == reply
    assert part.text.endswith(ATTACHED)
    assert reply.startswith(part.text.removesuffix(ATTACHED))
    assert "\n\n".join(part.text for part in platform.render(reply, {}, attach=False)) == reply


@both
def test_a_name_goes_in_front_of_each_part_and_moves_no_cut(platform):
    reply = "word " * 1000
    bold = "*critic*: " if platform is slack else "**critic**: "
    named = [part.text for part in platform.render(reply, {}, "critic")]
    assert named == [bold + part.text for part in platform.render(reply, {})]
    assert shown(platform, "```\nx\n```", name="critic") == bold.strip() + "\n```\nx\n```"
    assert "@everyone" not in shown(platform, "Hi", name="@everyone")


@both
def test_text_nested_beyond_the_parser_is_kept(platform):
    assert "deep" in shown(platform, "> " * 60 + "deep")


@both
def test_a_wide_header_over_short_rows_is_not_padded_out(platform):
    reply = "|a" * 150 + "\n" + "|-" * 150 + "\n" + "x\n" * 300 + "end"
    assert shown(platform, reply) == reply


def test_a_discord_preview_closes_its_fence_and_waits_for_a_whole_name():
    assert discord.preview("Look:\n```py\nx = 1", {}) == "Look:\n\n```py\nx = 1\n```"
    assert discord.preview("Thanks @Ann", PEOPLE) == "Thanks"


def test_a_slack_stream_keeps_up_with_the_text_until_its_paragraph_ends():
    reply = "\n\n".join(f"Paragraph {n} " + "word " * 60 + "end." for n in range(20))
    assert slack.streamable(reply[:2500], {}, final=False) == reply[:2500].rstrip()
    assert slack.streamable(reply, {}, final=False) == slack.render(reply, {})[0].text
