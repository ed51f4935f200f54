"""The package as pip installs it, outside the checkout and with no extras."""

import shutil
import sys

import pytest

from tests.deploy.hosts import ASK, LOCAL_TEAM, PYTHON, assert_one_turn, checkout, run

pytestmark = pytest.mark.slow

# emoji-data-python installs a `tests` package, so only the list of our own files can rule ours out.
TOP_LEVEL = """
from importlib.metadata import files
from importlib.util import find_spec
assert not any(map(find_spec, ["core", "bot", "adapters", "psycopg", "procrastinate"]))
print(*{file.parts[0].partition("-")[0] for file in files("panelist")} - {".."})
"""


@pytest.mark.timeout(900)
async def test_a_wheel_and_a_git_url_each_answer_on_the_embedded_model(tmp_path):
    source, venv = checkout(tmp_path / "source"), tmp_path / "venv"
    # The wheel is built from the source archive, which proves that whole as well.
    await run(sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path / "dist", source)
    (wheel,) = tmp_path.glob("dist/*.whl")
    identity = ("-c", "user.name=alice", "-c", "user.email=alice@example.com")
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Release"]):
        await run("git", *identity, *arguments, cwd=source)
    (tmp_path / "panelist.toml").write_text(LOCAL_TEAM)
    await run(PYTHON, "-m", "venv", venv)

    for package in (wheel, f"git+{source.as_uri()}"):
        await run(venv / "bin/pip", "install", package)
        out, _ = await run(venv / "bin/python", "-c", TOP_LEVEL, cwd=tmp_path)
        assert out.split() == ["panelist"]
        out, _ = await run(venv / "bin/panelist", *ASK, cwd=tmp_path)
        assert_one_turn(out)
        await run(venv / "bin/pip", "uninstall", "--yes", "panelist")
    shutil.rmtree(venv)
