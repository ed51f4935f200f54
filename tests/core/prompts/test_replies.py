import pytest
from hypothesis import given
from hypothesis import strategies as st

from panelist.core.prompts.replies import PASS, Cleaner
from panelist.core.speakers.directives import GroupChatDirective, read_directive
from panelist.core.team import Team

CLEANER = Cleaner(["analyst", "Data Analyst"], ["writer", "Alice"])
CASES = [
    ("analyst: Up 4%.", "Up 4%."),
    ("**Data Analyst:** Up 4%.", "Up 4%."),
    ("**Analyst**: analyst: Up 4%.", "Up 4%."),
    ("[analyst]: Up 4%.", "Up 4%."),
    ("### Analyst\nUp 4%.", "Up 4%."),
    ("<think>hm\n\nwriter: no</think>\nUp 4%.", "Up 4%."),
    ("Up 4%.<thinking>never closed", "Up 4%."),
    ('Up 4%.\n<tool_call>{"name": "x"}</tool_call>', "Up 4%."),
    ("Up 4%.\nwriter: I agree.\nMore.\n\nAlice: thanks", "Up 4%."),
    ("Up 4%.\n**Writer:** I agree.\nanalyst: So sell.", "Up 4%.\nSo sell."),
    ("Alice: how is Q3?\n\nUp 4%.", "Up 4%."),
    ("Up 4%.\n[Panel] You are done.", "Up 4%."),
    ("Up 4%. [pass]", "Up 4%."),
    ("An analyst: Up 4%.\n\nThe writer: I agree.", "Up 4%."),
    ("writer: all mine", ""),
    ('"Writer: all mine"', ""),
    ("[pass]", PASS),
    ("analyst: **[PASS]**", PASS),
]
UNTOUCHED = [
    "@writer: can you draft it?",
    "Risk: high.\nNote: writer is right.",
    "- writer: drafts\n- Alice: signs",
    "```yaml\nwriter: bob\n```",
    "Models print `<think>` first.",
    "a < b, see [1]",
    "PASS the salt",
    '"writer": "bob"',
]


@pytest.mark.parametrize(("raw", "shown"), CASES + [(text, text) for text in UNTOUCHED])
def test_only_the_agents_own_words_are_shown_at_any_point(raw, shown):
    assert CLEANER.final(raw) == shown
    final = "" if shown == PASS else shown
    for end in range(len(raw) + 1):
        assert final.startswith(CLEANER.partial(raw[:end])), raw[:end]


def test_reasoning_that_the_template_opened_is_dropped():
    assert CLEANER.final("let me see</think>Up 4%.") == "Up 4%."


@given(st.lists(st.sampled_from(["writer: SECRET", "analyst: ok", "ok", "<think>SECRET</think>"])))
def test_no_line_for_another_speaker_survives(lines):
    assert "SECRET" not in CLEANER.final("\n".join(lines))


TEAM = Team(agents=[{"name": "analyst"}, {"name": "tax"}, {"name": "tax-expert"}])
speak, finish = GroupChatDirective.speak, GroupChatDirective.finish


@pytest.mark.parametrize(
    ("answer", "directive"),
    [
        ('{"next": "tax", "instruction": "ask analyst"}', speak("tax", "ask analyst")),
        ('Well.\n```json\n{"Next_Speaker": "@Analyst"}\n```\nOK?', speak("analyst")),
        ("{'next': 'anlyst', 'finish': False,}", speak("analyst")),
        ('{"nxt": "tax-expert", "instruction": "go"   ', speak("tax-expert", "go")),
        ("next: tax\ninstruction: check it", speak("tax", "check it")),
        ("I think the analyst should go next.", speak("analyst")),
        ("Analist", speak("analyst")),
        ('{"next": "tax", "finish": true, "answer": "42"}', finish("42")),
        ('{"next": null, "final_message": "42"}', finish("42")),
        ('{"next": "nobody"}', finish()),
        ("FINISH.", finish()),
        ("analyst or tax", None),
        ('{"next": ["analyst", "tax"]}', None),
        ('{"next": "oracle"}', None),
        ("", None),
        ('{"a":' * 5000, None),
    ],
)
def test_a_managers_answer_is_understood(answer, directive):
    assert read_directive(answer, TEAM) == directive
