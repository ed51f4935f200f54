"""Which results of earlier tool calls an agent sees."""

import pytest

from panelist.core.chat.messages import Room
from panelist.core.support.errors import ConfigError
from tests.servers.model import Reply


def orders() -> str:
    """List the orders."""
    return "order 7741 is late. " + "More detail. " * 1000


async def after_a_call(rig, call, **analyst):
    """The analyst makes the call, and says nothing of its result."""

    def script(request):
        if "look it up" in request.last and request.agent == "analyst":
            return Reply(calls=[call])
        return "the walrus is in" if request.agent == "critic" else "Done."

    await rig.start([{"name": "analyst", "tools": [orders], **analyst}, "critic", "writer"])
    rig.model.script = script
    await rig.ask("@analyst look it up")
    rig.model.script = lambda request: "Fine."


async def prompt_of(rig, agent, **how):
    await rig.ask(f"@{agent} and now?", **how)
    return str(rig.model.requests[-1].messages)


async def test_an_agent_sees_its_own_results_shortened_and_a_teammate_does_not(rig):
    await after_a_call(rig, ("orders", {}))
    own = await prompt_of(rig, "analyst")
    assert "order 7741 is late" in own
    assert own.count("More detail.") < 200
    assert "7741" not in await prompt_of(rig, "writer")


async def test_a_shared_result_reaches_teammates_in_that_room_until_a_reset(rig):
    await after_a_call(rig, ("orders", {}), share_results="orders")
    assert "order 7741 is late" in await prompt_of(rig, "writer")
    assert "7741" not in await prompt_of(rig, "analyst", room=Room("test", "W", "other"))
    await rig.command("reset")
    assert "7741" not in await prompt_of(rig, "analyst")


async def test_a_consult_is_never_shared(rig):
    consult = ("SendMessage", {"recipient": "critic", "message": "Is it?"})
    await after_a_call(rig, consult, can_call="critic", share_results="SendMessage")
    assert "walrus" in await prompt_of(rig, "analyst")
    assert "walrus" not in await prompt_of(rig, "writer")


async def test_a_misspelt_name_in_share_results_stops_the_start(rig):
    with pytest.raises(ConfigError, match=r"share_results: .*Did you mean orders"):
        await rig.start([{"name": "analyst", "tools": [orders], "share_results": "order"}])
