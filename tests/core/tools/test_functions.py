"""The owner's Python functions as tools."""

from tests.core.tools.scripts import calling, price


async def test_a_typed_function_is_described_checked_and_its_failure_is_a_result(rig):
    await rig.start([{"name": "analyst", "tools": [price]}, "writer"])
    wrong = [
        ("price", {"count": "x"}),
        ("price", {"item": "gin"}),
        ("price", "{oops"),
        ("nope", {}),
    ]
    calling(rig, [("price", {"item": "tea", "count": "2"})], wrong)
    await rig.ask("@analyst @writer go")
    declared = rig.model.requests[0].body["tools"][0]["function"]
    assert (declared["description"], declared["parameters"]["required"]) == (
        price.__doc__,
        ["item"],
    )
    total, invalid, raised, garbled, unknown = rig.replies[0].split(" | ")
    assert total == '{"total":6}'
    assert "item: Field required" in invalid and "count: Input should be" in invalid
    assert raised == "Error: KeyError: 'gin'"
    assert "JSON object" in garbled and "no tool nope" in unknown
    assert rig.model.by("writer")[0].tools == []
    assert ("analyst", "price") in rig.board.signs
    assert "called `price`" in (await rig.command("why")).text
