"""What the installation tests share. They install for real, so they need a package index."""

import asyncio
import json
import os
import shutil
import sys
from pathlib import Path

from tests.support import until

ROOT = Path(__file__).resolve().parents[2]
# Outside the tests' own venv, as a user's would be.
PYTHON = sys._base_executable
ASK = ("ask", "--json", "@analyst What is the capital of France?")
LOCAL_TEAM = """
[defaults]
model = "local/smollm2-135m"
temperature = 0
max_tokens = 24

[[agents]]
name = "analyst"
prompt = "You answer questions."
"""


def checkout(folder):
    """A copy of the working tree's sources, with nothing installed in it."""
    folder.mkdir(parents=True)
    for name in ("core", "adapters", "bot", "deploy"):
        skipped = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=skipped)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".dockerignore"):
        shutil.copy(ROOT / name, folder)
    return folder


def environment(**variables):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST", "PYTHON"))}
    # Compiling every library ahead of its use would triple the time and prove nothing.
    # Without PYTHONDONTWRITEBYTECODE, what is imported is compiled only once.
    return {**inherited, "PIP_COMPILE": "0", **{k: str(v) for k, v in variables.items()}}


async def run(*command, cwd=None, status=0, **variables):
    """Standard output and standard error of a command that must end with `status`."""
    process = await asyncio.create_subprocess_exec(
        *command,
        cwd=cwd,
        env=environment(**variables),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    out, err = (stream.decode() for stream in await process.communicate())
    assert process.returncode == status, f"{command}\n{out[-4000:]}\n{err[-4000:]}"
    return out, err


def assert_one_turn(out):
    (turn,) = map(json.loads, out.splitlines())
    assert turn["agent"] == "analyst"
    assert turn["text"].strip()


def scripted_team(model):
    return f"""
[[agents]]
name = "analyst"
prompt = "You answer questions."
model = "openai/scripted"
api_base = "{model.url}"
"""


async def assert_answers(slack, text):
    """The gateway replies to one more message."""
    before = len(slack.seen())
    await slack.say(f"@analyst {text}")
    await until(lambda: [seen for seen in slack.seen()[before:] if not seen.streaming])
    assert [seen.name for seen in slack.seen()[before:]] == ["analyst"]
