"""Settings that were pasted from another MCP client are read."""

import json

import pytest

from panelist.bot.config.team_file import load_team
from panelist.core.support.errors import ConfigError

AGENT = '[[agents]]\nname = "analyst"\ntools = ["files", "wiki"]\n'
SERVERS = {
    "files": {"type": "stdio", "command": "npx", "env": {"PORT": 80}, "cwd": "data", "timeout": 9},
    "wiki": {"type": "streamable-http", "serverUrl": "${WIKI_URL}"},
    "old": {"command": "old", "disabled": True},
}


def load(folder, servers, more=""):
    (folder / "mcp.json").write_text(servers, encoding="utf-8-sig")
    (folder / "panelist.toml").write_text(f'mcp_files = "mcp.json"\n{AGENT}{more}')
    return load_team(folder / "panelist.toml")


@pytest.mark.parametrize("key", ["mcpServers", "servers"])
def test_a_json_file_is_read_and_a_table_adds_to_it(tmp_path, caplog, key):
    team = load(tmp_path, json.dumps({key: SERVERS}), "[mcp.files]\nread_only = true\n")
    files, wiki = team.mcp["files"], team.mcp["wiki"]
    assert (files.env, files.cwd, files.read_only) == ({"PORT": "80"}, str(tmp_path / "data"), True)
    assert (wiki.type, wiki.url) == ("http", "${WIKI_URL}")
    assert "old" not in team.mcp
    assert "does not use timeout of files" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"mcpServers": {', r"mcp\.json is not JSON .*line 1"),
        ("[]", "needs the form"),
        ('{"mcpServers": {"wiki": {"url": "wiki.example.com"}}}', r"wiki\.url: give an address"),
        ('{"mcpServers": {"wiki": {"type": "sse", "command": "x"}}}', "needs url"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    with pytest.raises(ConfigError, match=cause):
        load(tmp_path, text)
