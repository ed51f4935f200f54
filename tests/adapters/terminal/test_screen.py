import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from panelist.adapters.terminal.screen import Screen, strip_escapes
from panelist.core.chat.posts import Persona

ANALYST = Persona("analyst", "Analyst", "📊")
HOSTILE = st.lists(st.sampled_from([*"\x1b\x9b\x9d\x07\r\x08[]\\;0m2Ja \n", "é"])).map("".join)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a\x1b[2J\x1b[1;31mb", "ab"),
        ("a\x1b]52;c;cm0gLXJm\x07b", "ab"),
        ("\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\", "link"),
        ("a\x9b2Jb\x1bcc", "abc"),
        ("true\rfalse\x08\x07", "truefalse"),
        ("a\x1b]0;never closed\nb", "a\nb"),
        ("a[0]\tb\n👩‍💻 עברית", "a[0]\tb\n👩‍💻 עברית"),
    ],
)
def test_a_terminal_is_given_nothing_to_obey(text, shown):
    assert strip_escapes(text) == shown


@given(HOSTILE)
def test_streaming_a_character_at_a_time_shows_the_same_as_posting_whole(text):
    streamed, whole = io.StringIO(), io.StringIO()
    screen = Screen(streamed, streamed)
    for end in range(len(text)):
        screen.grow("1", ANALYST, text[:end])
    screen.reply("1", ANALYST, text)
    Screen(whole, whole).reply("1", ANALYST, text)
    assert streamed.getvalue() == whole.getvalue()
    assert whole.getvalue().replace("\n", "").isprintable()


def test_a_reply_that_departs_from_its_preview_is_shown_again_in_full():
    out = io.StringIO()
    screen = Screen(out, out)
    screen.grow("1", ANALYST, "First try")
    screen.reply("1", ANALYST, "Second try")
    assert out.getvalue() == "Analyst: First try\n\nAnalyst: Second try\n\n"


def test_json_keeps_the_text_exactly_on_one_harmless_line():
    out, notices = io.StringIO(), io.StringIO()
    screen = Screen(out, notices, as_json=True)
    screen.reply("1", ANALYST, "é\n\x9b2J")
    screen.notice("late")
    assert json.loads(out.getvalue()) == {"agent": "analyst", "text": "é\n\x9b2J"}
    assert out.getvalue()[:-1].isprintable()
    assert notices.getvalue() == "late\n"


def test_a_narrow_encoding_loses_only_what_it_lacks():
    out = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    Screen(out, out).reply("1", ANALYST, "café")
    assert out.buffer.getvalue() == b"Analyst: caf?\n\n"
