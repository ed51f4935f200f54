import base64
import json
import re
from pathlib import Path
from urllib.parse import unquote

import pexpect
import pytest

from panelist.bot.cli import main
from panelist.bot.config.env_file import read_env_file
from panelist.bot.config.settings import load_settings
from panelist.bot.config.team_file import load_team
from tests.servers.gateway import PANELIST

APP_ID = "123456789012345678"
DISCORD = base64.b64encode(APP_ID.encode()).decode() + ".Gabcde.discord-secret"
ENV, TEAM = Path(".env"), Path("panelist.toml")


def manifest_in(output):
    return json.loads(unquote(re.search(r"manifest_json=(\S+)", output)[1]))


def test_with_no_answers_it_writes_files_that_load_and_prints_both_links(capsys):
    assert main(["init"]) == 0
    output = capsys.readouterr().out
    assert ENV.stat().st_mode & 0o777 == 0o600
    assert not load_settings().platforms
    assert load_team(TEAM).names == ["analyst", "critic", "writer"]
    assert manifest_in(output)["settings"]["socket_mode_enabled"] is True
    assert "discord.com/oauth2/authorize?client_id=APPLICATION_ID&" in output
    assert "SLACK_BOT_TOKEN, SLACK_APP_TOKEN, DISCORD_TOKEN" in output


def test_options_and_the_environment_answer_the_questions(capsys, monkeypatch):
    monkeypatch.setenv("DISCORD_TOKEN", DISCORD)
    model = "local/My Models\\#1.gguf"
    options = ["--template", "Code Review", "--model", model, "--slack-url", "https://p.example/"]
    assert main(["init", *options]) == 0
    output = capsys.readouterr().out
    assert read_env_file(ENV) == {"DISCORD_TOKEN": DISCORD, "PANELIST_MODEL": model}
    assert "SLACK_SIGNING_SECRET=" in ENV.read_text()
    assert "reviewer" in load_team(TEAM).names
    events = manifest_in(output)["settings"]["event_subscriptions"]
    assert events["request_url"] == "https://p.example/slack/events"
    assert f"client_id={APP_ID}&" in output
    assert DISCORD not in output


def test_it_never_overwrites_even_through_a_link(capsys):
    ENV.write_text("not even valid")
    TEAM.symlink_to("elsewhere.toml")
    assert main(["init", "--platform", "none"]) == 0
    assert ENV.read_text() == "not even valid"
    assert not Path("elsewhere.toml").exists()
    assert capsys.readouterr().out.count("already exists") == 2


@pytest.mark.parametrize("option", ["--slack-url", "--discord-app-id", "--model"])
def test_a_wrong_option_writes_nothing(option, capsys, folder):
    assert main(["init", option, "x\nPANELIST_HOST=0.0.0.0"]) == 2
    assert option in capsys.readouterr().err
    assert list(folder.iterdir()) == []


@pytest.mark.slow
def test_in_a_terminal_it_asks_and_does_not_echo_tokens():
    child = pexpect.spawn(PANELIST, ["init"], encoding="utf-8", timeout=60)
    shown = ""
    for question, answer in [
        ("Which team", "nonsense"),
        ("Which team", "finance"),
        ("Where will it work", "3"),
        ("Model", "openai/gpt-4o-mini"),
        ("OPENAI_API_KEY", "sk-typed-secret"),
        ("DISCORD_TOKEN", DISCORD),
    ]:
        child.expect(question + r".*: $")
        shown += child.before
        child.sendline(answer)
    shown += child.read()
    assert child.wait() == 0
    assert "-secret" not in shown
    assert f"client_id={APP_ID}&" in shown
    assert "cfo" in load_team(TEAM).names
    assert read_env_file(ENV) == {
        "PANELIST_MODEL": "openai/gpt-4o-mini",
        "OPENAI_API_KEY": "sk-typed-secret",
        "DISCORD_TOKEN": DISCORD,
    }
