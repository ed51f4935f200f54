"""The owner's Python functions as tools."""

from pathlib import Path

from PIL import Image

from panelist import File
from tests.core.tools.scripts import calling, files_of, price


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


async def test_a_function_can_return_files_and_pictures_beside_its_text(rig):
    def report() -> list:
        return ["Two files.", {"rows": 1}, File("q3.csv", "a\n1\n"), Image.new("RGB", (8, 8))]

    await rig.start([{"name": "analyst", "tools": [report], "vision": True}])
    calling(rig, [("report", {})])
    turns = await rig.engine.ask(rig.message("@analyst go"))
    files = await files_of(rig, turns)
    assert {name: file.media_type for name, file in files.items()} == {
        "q3.csv": "text/csv",
        "report.png": "image/png",
    }
    assert rig.model.requests[-1].tool_results[0].startswith('Two files.\n{"rows":1}\n(q3.csv will')
    assert "data:image/png" in str(rig.model.requests[-1].body)


async def test_a_returned_path_is_only_text(rig, tmp_path):
    def find() -> Path:
        return tmp_path

    await rig.start([{"name": "analyst", "tools": [find]}])
    calling(rig, [("find", {})])
    assert await files_of(rig, await rig.engine.ask(rig.message("@analyst go"))) == {}
    assert rig.model.requests[-1].tool_results == [f'"{tmp_path}"']


async def test_a_file_that_cannot_be_posted_is_named_to_the_agent(rig):
    def export() -> list:
        return [File("big.bin", bytes(10_000_001)), File("none.txt", "")]

    await rig.start([{"name": "analyst", "tools": [export]}])
    calling(rig, [("export", {})])
    assert await files_of(rig, await rig.engine.ask(rig.message("@analyst go"))) == {}
    assert "big.bin cannot be posted: it is larger than 10 MB" in rig.replies[0]
    assert "none.txt cannot be posted: it is empty" in rig.replies[0]
