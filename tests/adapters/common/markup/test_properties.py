"""Any Markdown stays within the limits, keeps its words and its fences, and pings nobody."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from panelist.adapters.discord import markup as discord
from panelist.adapters.slack import markup as slack
from tests.adapters.common.markup.promises import (
    check_parts,
    check_preview,
    check_words,
    numbered,
)

SHAPES = [
    *("W ", "W. ", "W W W W W W W W ", "\n", "\n\n", "\r\n", "    ", "\t", " "),
    *("**W W** ", "*W* ", "~~W~~ ", "`W W` ", "**", "*", "_", "`", "``", "\\", "|", "~~"),
    *("\n# W\n", "\n#### W\n", "\n===\n", "\n---\n", "\n- W", "\n  - W", "\n1. W", "\n> W", "> "),
    *("\n```\n", "\n```py\n", "\n~~~\n", "\n````\n", "\n   ```\n", "\n> ```\n", "```"),
    *("\n| W | W |\n|-|-|\n", "| W | W |\n", "| W | W | W |\n", "\n- [ ] W"),
    *("[W W](https://example.com/W) ", "![W](http://example.com/a.png 'W') ", "[W](W) "),
    *("\n[W]: https://example.com/W\n", "<https://example.com/W> ", "<b>W</b> ", "&amp;", "&"),
    *("@everyone ", "@here ", "@channel ", "<!channel> ", "<!subteam^S1|@W> ", "<@&77> ", "<@7>"),
    *("@", "<", "!", "here", "&#64;", "&lt;", "[W](!here)", "@Ann", " Lee", "@田中 ", "@ann lee "),
    *("2*3*W ", "__init__.py ", "C:\\W\\*.txt ", "**「W」**です", "\n>= W", "\n+ W", "||"),
    *("👩‍👩‍👧‍👦", "🇫🇷", "é", "e\u0301", "日本語。", "\u00a0"),
]
pytestmark = pytest.mark.slow
both = pytest.mark.parametrize("platform", [slack, discord], ids=["slack", "discord"])


@st.composite
def replies(draw):
    shapes = st.lists(st.sampled_from(SHAPES), min_size=1, max_size=12).map("".join)
    runs = draw(st.lists(st.tuples(shapes, st.sampled_from([1, 1, 3, 25, 90])), max_size=6))
    return numbered("".join(shape * times for shape, times in runs))[:12_000]


@both
@settings(max_examples=200)
@given(replies())
def test_every_word_of_any_reply_is_shown_within_the_limits(platform, reply):
    check_words(reply, check_parts(platform, reply))


@settings(max_examples=100)
@given(st.text(st.characters(), max_size=60), st.sampled_from([1, 200]))
def test_any_characters_can_be_sent(text, times):
    for platform in (slack, discord):
        check_parts(platform, text * times)
    check_preview(text * times)


@settings(max_examples=200)
@given(st.lists(st.sampled_from(SHAPES), max_size=12).map("".join))
def test_a_token_cut_anywhere_is_held_back(reply):
    for length in range(len(reply) + 1):
        check_preview(reply[:length])
