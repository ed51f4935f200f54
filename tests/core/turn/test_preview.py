import pytest

from panelist.core.support.errors import ConfigError
from tests.core.rig import GENERAL


async def test_a_preview_is_the_request_that_the_agent_then_gets(rig, clock):
    clock.set("2030-01-07T09:00Z")
    await rig.start([{"name": "analyst", "can_call": ["writer"]}, "writer"])
    await rig.command("remember we deploy on Tuesdays")
    await rig.ask("@analyst hello")
    preview, sections = await rig.engine.prompt_for("Analyst", GENERAL)
    assert len(rig.model.requests) == 1
    assert "Tuesdays" in sections["notes"]
    await rig.ask("@analyst again")
    sent = rig.model.requests[1]
    assert list(preview.messages[:-1]) == sent.messages[:-1]
    assert preview.messages[-1]["content"] == "You: (the next message)"
    assert [tool.name for tool in preview.tools] == sent.tools != []


async def test_a_misspelt_agent_gets_a_hint(rig):
    await rig.start()
    with pytest.raises(ConfigError, match="Did you mean analyst"):
        await rig.engine.prompt_for("anlyst", GENERAL)
