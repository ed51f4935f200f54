"""Every Python sample in the docs is run, and every TOML sample is loaded as a team file."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import pytest
from markdown_it import MarkdownIt

from panelist.bot.config.team_file import load_team
from tests.servers.slack import SlackServer
from tests.support import until

ROOT = Path(__file__).parent.parent
TYPED = "@panel say hello\nexit\n"
"""What a sample reads from stdin if it opens the terminal chat."""


def samples(*languages):
    return [
        pytest.param(token.content, id=f"{page.name}:{token.map[0] + 1}")
        for page in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")))
        for token in MarkdownIt().parse(page.read_text("utf-8"))
        if token.type == "fence" and token.info.partition(" ")[0].lower() in languages
    ]


class Script:
    """A sample that is running, in an empty folder of its own."""

    def __init__(self, runner, source, environment, scratch):
        files = {name: scratch / name for name in ("script", "input", "output", "folder")}
        files["script"].write_text(source, "utf-8")
        files["input"].write_text(TYPED)
        files["output"].touch()
        files["folder"].mkdir()
        job = {name: str(path) for name, path in files.items()} | {"environment": environment}
        print(json.dumps(job), file=runner.stdin, flush=True)
        self._output = files["output"]
        self._id = int(runner.stdout.readline())
        self.status = asyncio.ensure_future(
            asyncio.to_thread(lambda: int(runner.stdout.readline()))
        )

    @property
    def output(self):
        return self._output.read_text("utf-8")

    def signal(self, number):
        if not self.status.done():
            os.kill(self._id, number)

    async def reaches(self, condition):
        await until(lambda: condition() or self.status.done(), 120)
        assert condition(), self.output
        return condition()

    async def ends_well(self):
        await until(self.status.done, 120)
        assert self.status.result() == 0, self.output
        assert not re.search("Traceback|could not answer", self.output), self.output


@pytest.fixture(scope="module")
def runner():
    """The process that runs the samples. It inherits none of the developer's settings or keys."""
    kept = {k: v for k, v in os.environ.items() if k in ("PATH", "HOME", "LANG", "TMPDIR")}
    command = [sys.executable, "-u", "-P", str(ROOT / "tests/adapters/python/sample_runner.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=kept, text=True, **pipes) as process:
        yield process


@pytest.fixture
def started(runner, model, tmp_path):
    @asynccontextmanager
    async def start(source, **more):
        environment = {
            "PANELIST_MODEL": "openai/scripted",
            "OPENAI_API_BASE": model.url,
            "OPENAI_API_KEY": os.environ["OPENAI_API_KEY"],
        }
        script = Script(runner, source, environment | more, tmp_path)
        try:
            yield script
            await script.ends_well()
        finally:
            script.signal(signal.SIGKILL)
            await script.status

    return start


@pytest.mark.parametrize("source", samples("python", "py"))
@pytest.mark.slow
async def test_a_python_sample_runs(source, started, model):
    if re.search(r"\ba?serve\(", source):
        async with SlackServer() as slack, started(source, **slack.environment()) as script:
            await script.reaches(asyncio.ensure_future(slack.connected()).done)
            await slack.say(f"{slack.mention('app')} say hello")
            await script.reaches(lambda: [m for m in slack.seen() if m.name and not m.streaming])
            script.signal(signal.SIGTERM)
        return
    async with started(source) as script:
        if re.search(r"run_demo\(|start_interactive_session\(", source):
            await script.reaches(lambda: "Point 1 from" in script.output)
        if "demo_gradio(" in source:
            address = await script.reaches(lambda: re.search(r"http://\S+token=\S+", script.output))
            async with aiohttp.request("GET", address[0]) as page:
                assert page.status == 200
            script.signal(signal.SIGINT)


@pytest.mark.slow
async def test_a_sample_that_fails_is_noticed(started):
    with pytest.raises(AssertionError, match="ImportError"):
        async with started("from panelist import Nothing"):
            pass


@pytest.mark.parametrize("source", samples("toml"))
def test_a_toml_sample_is_a_team_file(source, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    path = tmp_path / "panelist.toml"
    path.write_text(source, "utf-8")
    assert load_team(path).agents
