import pytest

from panelist import Agent
from tests.adapters.python.cast import Cast, model_on_a_thread


@pytest.fixture
def cast():
    return Cast()


@pytest.fixture
def model(clean_environment, monkeypatch):
    """The scripted model, as the default one. Its loop is its own, so a test may block."""
    with model_on_a_thread() as server:
        monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789abcdef")
        monkeypatch.setenv("OPENAI_API_BASE", server.url)
        monkeypatch.setenv("PANELIST_MODEL", "openai/scripted")
        yield server
    assert server.faults == []


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def staff():
    return [Agent(name=name, instructions=f"Act as {name}.") for name in ("Boss", "Coder", "Aide")]
