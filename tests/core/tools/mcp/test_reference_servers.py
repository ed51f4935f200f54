"""Two of the MCP project's own servers, which are written in TypeScript."""

from pathlib import Path

import pytest

from tests.core.tools.scripts import calling, files_of, serving
from tests.servers.ports import free_port
from tests.support import require, until

pytestmark = pytest.mark.slow
TOOLS = Path(__file__).parents[4] / ".ci/tools"
NODE = str(TOOLS / "node24/bin/node")
ECHO = ("echo", {"message": "hello"})


def script_of(server):
    script = TOOLS / f"mcp/node_modules/.bin/mcp-server-{server}"
    require(script.exists(), "the reference MCP servers; run .ci/setup/mcp.sh")
    return str(script)


async def start(rig, server, **agent):
    await rig.start([{"name": "analyst", "tools": "ref", **agent}], mcp={"ref": server})


async def test_every_kind_of_result_is_used(rig):
    await start(rig, {"command": NODE, "args": [script_of("everything"), "stdio"]})
    calls = [
        ("get-tiny-image", {}),
        ("get-resource-links", {"count": 2}),
        ("get-structured-content", {"location": "Chicago"}),
    ]
    calling(rig, calls)
    turns = await rig.engine.ask(rig.message("@analyst go"))
    picture, links, weather = rig.model.requests[-1].tool_results
    assert (await files_of(rig, turns))["get-tiny-image.png"].data.startswith(b"\x89PNG")
    assert "will be posted" in picture
    assert "demo://resource/" in links
    assert "This is a plaintext resource" in links
    assert weather.count("temperature") == 1
    assert "The MCP server ref says" in rig.model.requests[0].system


@pytest.mark.parametrize(
    ("transport", "path", "named"),
    [("streamableHttp", "mcp", None), ("sse", "sse", "sse"), ("sse", "sse", None)],
)
async def test_a_remote_server_is_used_again_after_its_restart(rig, transport, path, named):
    port = free_port()
    await start(rig, {"url": f"http://127.0.0.1:{port}/{path}", "type": named})
    calling(rig, [ECHO])
    for _ in range(2):
        async with serving(port, NODE, script_of("everything"), transport, PORT=str(port)):
            await rig.ask("@analyst go")
    assert rig.replies == ["Echo: hello"] * 2


async def test_reading_is_free_and_writing_waits_for_approval(rig, tmp_path):
    old, new = tmp_path / "old.txt", tmp_path / "new.txt"
    old.write_text("Nine days.")
    server = {"command": NODE, "args": [script_of("filesystem"), str(tmp_path)]}
    await start(rig, server, approve="destructive")
    write = ("write_file", {"path": str(new), "content": "Ten days."})
    calling(rig, [("read_text_file", {"path": str(old)})], [write])
    await rig.say("@analyst go")
    [request] = await until(lambda: [shown for shown in rig.board.shown if shown.buttons])
    assert "write_file" in request.text
    assert not new.exists()
    await rig.command(request.buttons[0].command)
    await rig.settled()
    assert rig.replies[0].startswith("Nine days. | ")
    assert new.read_text() == "Ten days."


async def test_check_shows_why_the_server_refuses_a_wrong_folder(rig, tmp_path):
    await start(rig, {"command": NODE, "args": [script_of("filesystem"), str(tmp_path / "gone")]})
    finding = (await rig.engine.check())[-1]
    assert finding.level == "failure"
    assert str(tmp_path / "gone") in finding.detail
