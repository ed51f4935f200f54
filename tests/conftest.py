import os

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from panelist.core.support.clock import set_source, system_time
from tests.servers.model import ModelServer
from tests.support import CLOCK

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

_SETTING_PREFIXES = ("PANELIST_", "SLACK_", "DISCORD_")


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    """Removes the developer's own settings, so that no test reaches a real service."""
    for name in list(os.environ):
        if name.startswith(_SETTING_PREFIXES) or name.upper().endswith(("_API_KEY", "_PROXY")):
            monkeypatch.delenv(name)


@pytest.fixture
def clock():
    """The time of day, to `set` or `advance`. Left alone, it does not pass 00:00 UTC in a test."""
    CLOCK.step_back_from_midnight()
    set_source(CLOCK.now)
    yield CLOCK
    set_source(system_time)
    CLOCK.reset()


@pytest.fixture
def unusable_live_environment():
    """Makes a Python child fail unless it is given a copy of `os.environ`.

    A child must not inherit the live environment, which another thread may be changing. The bad
    value is set with `putenv`, so it is in the live environment but not in a copy.
    """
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
