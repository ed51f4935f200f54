import os

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from tests.servers.model import ModelServer

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# Hypothesis also draws constants from the project's modules that happen to be imported, so its
# examples would depend on which tests ran before.
providers.is_local_module_file = lambda path: False

_OWNERS_SETTINGS = ("PANELIST_", "SLACK_", "DISCORD_")


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    """No test may reach a real provider or platform through its owner's variables."""
    for name in list(os.environ):
        if name.startswith(_OWNERS_SETTINGS) or name.upper().endswith(("_API_KEY", "_PROXY")):
            monkeypatch.delenv(name)


@pytest.fixture
def unusable_live_environment():
    """Stops any Python child that reads the process's live environment, which another thread may
    be changing. A copy of `os.environ` lacks what `putenv` sets."""
    os.putenv("PYTHONHASHSEED", "not a number")
    yield
    os.unsetenv("PYTHONHASHSEED")
    if "PYTHONHASHSEED" in os.environ:
        os.putenv("PYTHONHASHSEED", os.environ["PYTHONHASHSEED"])


@pytest.fixture
async def model(clean_environment, monkeypatch):
    """A scripted model. Name it `openai/ANYTHING`, with `api_base=model.url`."""
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789abcdef")
    async with ModelServer() as server:
        yield server
    assert server.faults == []
