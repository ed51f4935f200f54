"""Fuzz the renderers: `python -m tests.fuzz.markup -max_total_time=120`. Needs atheris."""

import sys

import atheris

with atheris.instrument_imports(include=["panelist"]):
    from panelist.adapters.common.markup.standard import to_standard
    from tests.adapters.common.markup.promises import (
        check_parts,
        check_preview,
        check_words,
        discord,
        numbered,
        slack,
        words,
    )

from tests.adapters.common.markup.test_properties import SHAPES


def reply_from(data):
    """Read each byte as a character, a piece of Markdown, or a repeat that forces a cut."""
    text = ""
    for byte in data:
        if byte < 128:
            text += chr(byte or 32)
        elif byte not in (170, 171):
            text += SHAPES[byte % len(SHAPES)]
        else:
            text += text[-3:] * 900 if byte == 170 else text[-24:] * 130
    return numbered(text)[:4500]


def one_input(data):
    reply = reply_from(data)
    for platform in (slack, discord):
        parts = check_parts(platform, reply)
        # A word in a host's name comes out as Punycode.
        if not any("xn--" in part.text for part in parts):
            check_words(reply, parts)
    check_preview(reply)
    assert words(to_standard(reply)) >= words(reply)


if __name__ == "__main__":
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
