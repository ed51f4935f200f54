import pytest

from panelist.core.speakers.directives import GroupChatDirective, read_directive
from panelist.core.team import Team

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
