"""SQLite needs nothing of the postgres extra."""

import subprocess

import pytest

from tests.servers.gateway import PANELIST, GatewayProcess
from tests.servers.slack import SlackServer
from tests.support import until

pytestmark = pytest.mark.slow


async def test_the_gateway_and_the_data_commands_never_import_it(model, tmp_path):
    traps = tmp_path / "traps"
    traps.mkdir()
    for name in ("psycopg", "psycopg_pool", "procrastinate"):
        (traps / f"{name}.py").write_text("import os; os._exit(70)")
    team = f'[[agents]]\nname = "analyst"\nmodel = "openai/scripted"\napi_base = "{model.url}"'
    trapped = {"PYTHONPATH": str(traps)}

    async with (
        SlackServer() as slack,
        GatewayProcess(team, slack.environment() | trapped, folder=tmp_path) as gateway,
    ):
        await slack.say("@analyst hello")
        await until(slack.seen)
        assert await gateway.terminate() == 0

    for line, status in [
        ("export", 0),
        ("backup copy.db", 0),
        ("restore copy.db --force", 0),
        (f"erase room {slack.id_of('general')} --yes", 0),
        ("migrate", 0),
        (f"migrate --to postgresql:///panelist?host={tmp_path}", 70),
    ]:
        done = subprocess.run([PANELIST, *line.split()], cwd=tmp_path, env=trapped)
        assert done.returncode == status, line
