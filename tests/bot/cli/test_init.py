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
        ("DISCORD_TOKEN", "xoxb-swapped-secret"),
        ("DISCORD_TOKEN", APP_ID),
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


@pytest.mark.parametrize(
    ("model", "variables"),
    [
        ("groq/llama-3.3-70b-versatile", ["GROQ_API_KEY"]),
        ("openrouter/openai/gpt-5.4-mini", ["OPENROUTER_API_KEY"]),
        ("local", []),
        pytest.param("xai/grok-4", ["XAI_API_KEY"], marks=pytest.mark.slow),
        pytest.param("gpt-4o-mini", ["OPENAI_API_KEY"], marks=pytest.mark.slow),
        pytest.param("sambanova/any", ["SAMBANOVA_API_KEY"], marks=pytest.mark.slow),
        pytest.param("ollama_chat/llama3.2", [], marks=pytest.mark.slow),
        pytest.param(
            "azure/mine",
            ["AZURE_API_BASE", "AZURE_API_VERSION", "AZURE_API_KEY"],
            marks=pytest.mark.slow,
        ),
    ],
)
def test_it_wants_the_variables_of_the_chosen_provider(capsys, model, variables):
    assert main(["init", "--platform", "none", "--model", model]) == 0
    assert re.findall(r"(?m)^(\w+)=$", ENV.read_text()) == variables
    assert (", ".join(variables) or "Next") in capsys.readouterr().out


@pytest.mark.parametrize(
    ("variable", "value", "said"),
    [
        ("SLACK_BOT_TOKEN", "xapp-1-secret", "belongs in SLACK_APP_TOKEN"),
        ("SLACK_APP_TOKEN", "xoxb-1-secret", "belongs in SLACK_BOT_TOKEN"),
        ("SLACK_BOT_TOKEN", "0123secret", "copy it from OAuth & Permissions"),
        ("DISCORD_TOKEN", "client-secret", "copy it from Bot > Reset Token"),
        ("OPENAI_API_KEY", "sk-ant-secret", "belongs in ANTHROPIC_API_KEY"),
        ("OPENAI_API_KEY", "gsk_secret", "belongs in GROQ_API_KEY"),
        ("OPENAI_API_KEY", "xoxb-1-secret", "belongs in SLACK_BOT_TOKEN"),
    ],
)
def test_a_swapped_or_invalid_token_is_not_saved(capsys, monkeypatch, variable, value, said):
    monkeypatch.setenv(variable, value)
    assert main(["init", "--model", "openai/gpt-4o-mini"]) == 0
    output = capsys.readouterr().out
    assert re.search(f"Not saved: {variable} .*{said}", output)
    assert re.search(f"Still to add .*{variable}", output)
    assert value not in ENV.read_text() + output
