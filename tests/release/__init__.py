"""These tests hold every later version to what version 0.1.0 (commit e5ba2e4) offered and stored.

An addition passes. A removal or an incompatible change fails: fix the code, not the recording.

The files in `recorded/` were written by the released code, and are never edited. Each `record_*.py`
script writes some of them. It imports the release's own modules and test servers, so it runs
from a checkout of that commit, with that checkout's environment:

    cd RELEASE && PYTHONPATH=. .venv/bin/python PATH/TO/tests/release/record_surface.py

The files in `inputs/` are what an owner wrote for the release. Both sides read them.
"""

import json
from pathlib import Path

INPUTS = Path(__file__).with_name("inputs")
RECORDED = Path(__file__).with_name("recorded")


def recorded(name, **placeholders):
    """Load a recording, with each placeholder, such as CHANNEL_ID, replaced by its value."""
    text = (RECORDED / name).read_text(encoding="utf-8")
    for placeholder, value in placeholders.items():
        text = text.replace(placeholder, value)
    return json.loads(text)
