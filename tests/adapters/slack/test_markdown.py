"""Replies keep every word, fit Slack's limits, ping nobody, and can be streamed."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from panelist.adapters.slack.markdown import continuation, render_reply, signed, streamable
from tests.adapters.common.markup.promises import PEOPLE, check_words, numbered
from tests.servers.slack.rules import check_markdown

_PING = re.compile(
    r"<!(?:channel|here|everyone|group|subteam)|<@(?!100[123]>)\w|@(?:everyone|here|channel)"
)
_PIECES = [
    *("W", "W ", " ", "\n", "\n\n", "**", "*", "_", "`", "\\", "&amp;", "2*3*4 ", "__init__.py "),
    *("\n# W\n", "\n- W", "\n> W", "\n```\n", "\n| W | W |\n| - | - |\n", "漢字。", "👩‍🔬"),
    *("@here", "<!channel>", "<@U1>", "@Ann", " @Ann Lee ", "<", "@"),
]
_TEXTS = st.lists(st.sampled_from(_PIECES), max_size=20).map("".join)


@pytest.mark.slow
@settings(max_examples=40)
@given(_TEXTS, st.sampled_from([1, 60, 200]), st.booleans())
def test_every_word_is_posted_within_the_limits_and_nobody_is_pinged(text, times, streamed):
    reply = numbered(text * times)
    parts = render_reply(reply, PEOPLE, streamed=streamed)
    check_words(reply, parts)
    for part in parts:
        assert len(part.text.encode()) <= 10_600 or (len(parts) == 1 and not streamed)
        assert not _PING.search(part.text)
        check_markdown(signed("Analyst", part.text))


@pytest.mark.slow
@settings(max_examples=40)
@given(_TEXTS, st.sampled_from([1, 1, 200]))
def test_a_stream_only_grows_into_the_first_part(text, times):
    reply, sent = numbered(text * times), ""
    for length in range(0, len(reply), len(reply) // (40 if times == 1 else 4) + 1):
        sent += continuation(sent, streamable(reply[:length], PEOPLE)) or ""
    more = continuation(sent, render_reply(reply, PEOPLE, streamed=True)[0].text)
    assert more is not None
    assert not _PING.search(sent + more)


@pytest.mark.parametrize("text", ["2*3*4", "__init__.py", "C:\\temp\\*.txt", "¯\\_(ツ)_/¯"])
def test_symbols_show_as_they_were_written(text):
    [part] = render_reply(f"See {text} now", {})
    assert MarkdownIt().renderInline(part.text) == f"See {text} now"


@pytest.mark.parametrize("sentence", ["Sales rose. ", "Продажи выросли. ", "売上は増えた。"])
def test_a_reply_that_fits_one_post_is_one_part_in_any_script(sentence):
    reply = (sentence * 2000)[:11_500].strip()
    assert [(part.text, part.file) for part in render_reply(reply, {})] == [(reply, "")]
    assert not any(part.file for part in render_reply(reply, {}, streamed=True))


def test_people_are_mentioned_except_in_code():
    [part] = render_reply("@Ann Lee, @田中さん and `@Ann`", PEOPLE)
    assert part.text == "<@1002>, <@1003>さん and `@Ann`"


def test_many_headings_are_split_but_comments_in_code_are_not():
    assert len(render_reply("# Title\n\nText.\n\n" * 40, {})) == 2
    assert len(render_reply("```\n" + "# comment\nx = 1\n" * 40 + "```", {})) == 1


def test_a_fence_that_is_cut_is_closed_and_reopened():
    parts = render_reply("```python\n" + "x = 1234567\n" * 1200 + "```", {})
    assert [part.text.count("```") for part in parts] == [2, 2]
    assert sum(part.text.count("x = 1234567") for part in parts) == 1200
