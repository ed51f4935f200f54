"""A tool's name never depends on which servers are up, and the owner's names win."""

import pytest

from tests.core.tools.scripts import calling
from tests.servers.mcp_sessions import text


async def start(rig, desk, shop, *more_tools):
    agent = {"name": "analyst", "tools": ["desk", "shop", *more_tools]}
    await rig.start([agent], mcp={"desk": desk.settings, "shop": shop.settings})


async def test_each_of_two_tools_with_one_name_reaches_its_own_server(rig, desk, shop):
    await start(rig, desk, shop)
    calling(rig, [("look", {}), ("shop_look", {}), ("buy", {})])
    await rig.ask("@analyst go")
    assert rig.model.requests[0].tools == ["look", "shop_look", "shop_buy"]
    assert rig.replies == ["look of desk | look of shop | buy of shop"]


async def test_a_call_for_a_server_that_is_down_never_reaches_the_other(rig, desk, shop):
    desk.status = 503
    await start(rig, desk, shop)
    calling(rig, [("look", {})])
    await rig.ask("@analyst go")
    assert rig.model.requests[0].tools == ["shop_look", "shop_buy"]
    assert "no tool look" in rig.replies[0]
    assert shop.calls == []


@pytest.mark.parametrize("shop_status", [200, 503])
async def test_a_name_that_could_be_another_tools_gets_its_server_in_front(
    rig, desk, shop, shop_status
):
    def look() -> str:
        return "the function"

    desk.add("shop_buy")
    shop.status = shop_status
    await start(rig, desk, shop, look)
    await rig.ask("@analyst go")
    assert rig.model.requests[0].tools[:3] == ["look", "desk_look", "desk_shop_buy"]


async def test_long_names_stay_apart(rig, desk, shop):
    for ending in "ab":
        shop.add("x" * 63 + ending)
    await start(rig, desk, shop)
    await rig.ask("@analyst go")
    assert [len(name) for name in set(rig.model.requests[0].tools) if "xx" in name] == [64, 64]


async def test_a_server_with_the_name_of_a_built_in_tool_keeps_it(rig, desk):
    await rig.start([{"name": "analyst", "tools": "remember"}], mcp={"remember": desk.settings})
    await rig.ask("@analyst go")
    assert rig.model.requests[0].tools == ["look"]


async def test_a_server_that_goes_down_or_comes_up_changes_no_tool_within_a_turn(rig, desk, shop):
    def switch():
        desk.status, shop.status = 503, 200
        return text("switched")

    desk.add("switch", switch)
    shop.status = 503
    await start(rig, desk, shop)
    calling(rig, [("switch", {})], [("look", {})])
    await rig.ask("@analyst go")
    assert [request.tools for request in rig.model.requests] == [["look", "switch"]] * 3
    assert "the MCP server desk cannot be reached" in rig.replies[0]
