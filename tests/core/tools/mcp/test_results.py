"""Every kind of content in a server's answer reaches the model or the room."""

from base64 import b64encode

import pytest

from tests.core.tools.scripts import calling, files_of, png
from tests.servers.mcp_sessions import text


async def result_of(rig, desk, result, **agent):
    desk.add("get", result)
    await rig.start([{"name": "analyst", "tools": "desk", **agent}], mcp={"desk": desk.settings})
    calling(rig, [("get", {})])
    turns = await rig.engine.ask(rig.message("@analyst go"))
    return rig.model.requests[-1].tool_results[0], await files_of(rig, turns)


@pytest.mark.parametrize(
    ("words", "structured", "shown"),
    [
        ("Found 12 orders", {"count": 12, "late": 1}, 'Found 12 orders\n{"count": 12, "late": 1}'),
        ('{"count":12}', {"count": 12}, '{"count":12}'),
        ("5 kg", {"result": "5 kg"}, "5 kg"),
        ("5", {"result": 5}, "5"),
        (None, {"city": "Köln"}, '{"city": "Köln"}'),
    ],
)
async def test_a_structured_result_is_added_if_it_says_more(rig, desk, words, structured, shown):
    content = text(words) if words else {"content": []}
    result, _ = await result_of(rig, desk, content | {"structuredContent": structured})
    assert result == shown


async def test_a_link_is_named_and_its_text_is_asked_of_the_same_server(rig, desk):
    desk.resources["wiki://refunds"] = "Refunds take nine days."
    links = [
        {"type": "resource_link", "uri": f"wiki://{name}", "name": name}
        for name in ("refunds", "gone")
    ]
    result, _ = await result_of(rig, desk, {"content": links})
    assert "Link to refunds (wiki://refunds)\nRefunds take nine days." in result
    assert "Link to gone (wiki://gone)\n(The server did not hand over" in result


@pytest.mark.parametrize("sees", [True, False])
async def test_pictures_and_files_are_kept_for_the_room(rig, desk, sees):
    report = {"uri": "file:///srv/q3%20report.pdf", "blob": b64encode(b"%PDF-1.4").decode()}
    content = [
        {"type": "image", "mimeType": "image/png", "data": b64encode(png()).decode()},
        {"type": "resource", "resource": report},
        {"type": "resource", "resource": {"uri": "wiki://a", "text": "Some text."}},
    ]
    result, files = await result_of(rig, desk, {"content": content}, vision=sees)
    assert {name: (file.media_type, file.data) for name, file in files.items()} == {
        "get.png": ("image/png", png()),
        "q3 report.pdf": ("application/pdf", b"%PDF-1.4"),
    }
    assert result.startswith("Some text.\n(q3 report.pdf will be posted")
    assert ("data:image/png" in str(rig.model.requests[-1].body)) == sees
