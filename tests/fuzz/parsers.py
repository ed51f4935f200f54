"""Fuzz mentions, commands, replies and managers' answers. Needs atheris:

python -m tests.fuzz.parsers -max_total_time=120
"""

import sys

import atheris

with atheris.instrument_imports(include=["panelist"]):
    from panelist.core.inbox.commands import typed_command
    from panelist.core.prompts.replies import PASS, Cleaner
    from panelist.core.speakers.directives import read_directive
    from panelist.core.support.secrets import storable
    from panelist.core.team import Team
    from panelist.core.team.mentions import read_mentions

TEAM = Team(agents=[{"name": "tax"}, {"name": "tax-expert", "display_name": "Big Four"}])
CLEANER = Cleaner(["tax"], ["tax-expert", "Alice"])
BEFORE_A_TEAMMATE = Cleaner(["tax"], ["tax-expert"], people=["Alice"], may_be_next=["tax-expert"])
PIECES = [
    *("@", "@tax", "@panel ", "tax", "tax-expert", "Big Four", "Alice", "＠", "分", "\ud83d"),
    *("speaker ", "priority ", "agent add ", "mute ", "erase ", "=", "stop", "\n", ": ", "**"),
    *("@panel schedule ", "every ", "monday ", "month ", "in ", "9:00", "* ", "tomorrow ", "may "),
    *("```", "<think>", "</think>", PASS, "[Panel]", '{"next": ', '"finish": true', "null", "}"),
    *("<tool_call>", "</tool_call>", "<|im_end|>", "。", "：", "\n\n"),
]


def one_input(data):
    text = "".join(chr(byte) if byte < 128 else PIECES[byte % len(PIECES)] for byte in data)
    agents = read_mentions(text, TEAM).agents
    assert set(agents) <= set(TEAM.names) and len(set(agents)) == len(agents)
    assert read_mentions(f"@tax {text}", TEAM).agents[0] == "tax"
    assert not read_mentions("> " + " ".join(text.splitlines()), TEAM).agents

    line = typed_command(text, TEAM)
    assert line is None or line in text

    final = CLEANER.final(text)
    final.encode()
    directive = read_directive(final, TEAM)
    assert directive is None or directive.agent_name in (None, *TEAM.names)
    CLEANER.partial(text).encode()
    BEFORE_A_TEAMMATE.partial(text).encode()
    assert final.startswith(BEFORE_A_TEAMMATE.final(text)) or BEFORE_A_TEAMMATE.final(text) == PASS
    text = storable(text)
    may_be_cleaned = any(part in text.lower() for part in ("<", "[", "tax", "assistant"))
    if not may_be_cleaned and not text.lstrip("\r\n").startswith("    "):
        assert final == text.strip()


if __name__ == "__main__":
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
