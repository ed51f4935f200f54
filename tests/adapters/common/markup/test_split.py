"""Where a long reply is cut."""

import pytest
import regex

from panelist.adapters.common.markup.split import ATTACHED
from panelist.adapters.discord import markup as discord
from panelist.adapters.slack import markup as slack
from tests.adapters.common.markup.promises import PEOPLE, check_parts, shown

both = pytest.mark.parametrize("platform", [slack, discord], ids=["slack", "discord"])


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


def test_a_discord_preview_closes_its_fence_and_waits_for_a_whole_name():
    assert discord.preview("Look:\n```py\nx = 1", {}) == "Look:\n\n```py\nx = 1\n```"
    assert discord.preview("Thanks @Ann", PEOPLE) == "Thanks"
