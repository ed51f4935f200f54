import asyncio
import gc
from pathlib import Path

import pytest

from panelist.bot.cli import main


@pytest.fixture(scope="module")
def earlier_garbage_collected():
    """Without this, what earlier tests left unclosed may be reported on a command's stderr."""
    gc.collect()


@pytest.fixture
def panelist(model, capsys, earlier_garbage_collected):
    """Runs a command for the built-in team on the scripted model: (status, stdout, stderr)."""
    Path("panelist.toml").write_text(
        f'[defaults]\nmodel = "openai/scripted"\napi_base = "{model.url}"\nretries = 0\n'
    )
    model.script = lambda request: f"from {request.agent}"

    async def run(*arguments):
        status = await asyncio.to_thread(main, arguments)
        return (status, *capsys.readouterr())

    return run
