import os
from pathlib import Path

import pytest

from panelist.bot.config.settings import load_settings
from panelist.bot.gateway.connections import connections_for
from panelist.core.support.errors import ConfigError
from panelist.core.support.secrets import redact

BOT, APP = "xoxb-1111-bot-secret", "xapp-1-2222-app-secret"
CLEAN = f"SLACK_BOT_TOKEN={BOT}\nSLACK_APP_TOKEN={APP}\nPANELIST_MODEL=openai/x\nPANELIST_PORT=81\n"


def loaded(text):
    Path(".env").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_settings()


def each_line(change):
    return "\n".join(change(*line.split("=")) for line in CLEAN.splitlines())


SAME = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")},
    "windows-1252": f"# Réglages de l'équipe\n{CLEAN}".encode("cp1252"),
    "utf-8-sig, then windows-1252": CLEAN.encode("utf-8-sig") + "# café".encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "double quotes": each_line(lambda k, v: f'{k}="{v}"'),
    "single quotes": each_line(lambda k, v: f"{k}='{v}'"),
    "curly quotes": each_line(lambda k, v: f"{k}=“{v}”"),
    "spaces": each_line(lambda k, v: f"  {k} = {v}  "),
    "pasted spaces": each_line(lambda k, v: f"{k}\u00a0=\u00a0{v}\u200b"),
    "export": each_line(lambda k, v: f"export {k}={v}"),
    "lower case": each_line(lambda k, v: f"{k.lower()}={v}"),
    "comments": each_line(lambda k, v: f"# about\n\n{k}={v} # note"),
    "blank with a comment": CLEAN + "PANELIST_PORT= # later\nSLACK_BOT_TOKEN=  # later",
    "filled in below the example": each_line(lambda k, v: f"{k}=\n{k}={v}\n{k}="),
}


@pytest.mark.parametrize("form", SAME)
def test_every_way_of_saving_the_file_reads_the_same(form):
    settings = loaded(SAME[form])
    assert (settings.slack_bot_token, settings.slack_app_token) == (BOT, APP)
    assert (settings.port, os.environ["PANELIST_MODEL"]) == (81, "openai/x")


def test_defaults():
    settings = load_settings()
    assert (settings.database, settings.host, settings.port) == ("panelist.db", "127.0.0.1", None)
    assert not settings.platforms


def test_the_environment_wins_unless_it_is_empty(monkeypatch):
    monkeypatch.setenv("PANELIST_PORT", '"99"\r')
    monkeypatch.setenv("PANELIST_MODEL", "")
    settings = loaded(CLEAN)
    assert (settings.port, settings.model) == (99, "openai/x")


def test_provider_keys_are_exported_and_hidden():
    settings = loaded(CLEAN + "MISTRAL_API_KEY=mistral-0123456789\n")
    assert os.environ["MISTRAL_API_KEY"] == "mistral-0123456789"
    assert redact(f"mistral-0123456789 {BOT}") == "[secret] [secret]"
    assert BOT not in repr(settings)


def test_a_repeated_name_takes_the_last_value_and_says_so(caplog):
    assert loaded(CLEAN + "\nPANELIST_PORT=82\n").port == 82
    assert "PANELIST_PORT on line 6 overrides line 4" in caplog.text


@pytest.mark.parametrize(
    ("line", "field", "value"),
    [
        ("PANELIST_DISCORD_SHARDS=1, 0 / 4", "discord_shards", ([0, 1], 4)),
        ("PANELIST_DATABASE=postgres://u@db/p", "database", "postgresql://u@db/p"),
        ("PANELIST_SLACK_API_URL=http://p/api", "slack_api_url", "http://p/api/"),
        ("PANELIST_DISCORD_API_URL=http://p/v10/", "discord_api_url", "http://p/v10"),
        ("PANELIST_LOG_LEVEL=DEBUG", "log_level", "debug"),
        ("DISCORD_TOKEN=Bot abc.def", "discord_token", "abc.def"),
    ],
)
def test_values_are_normalised(line, field, value):
    assert getattr(loaded(line), field) == value


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"SLACK_BOT_TOKEN={APP}\nSLACK_APP_TOKEN={BOT}", "belongs in SLACK_APP_TOKEN; swap"),
        (f"DISCORD_TOKEN={BOT}", ".env: DISCORD_TOKEN: holds an xoxb- token"),
        ("SLACK_BOT_TOKEN=xoxp-1-user-secret", "Bot User OAuth Token"),
        ("DISCORD_TOKEN=two-secret words", "copy it again"),
        ("PANELIST_MODLE=x", "PANELIST_MODLE is not a setting. Did you mean PANELIST_MODEL?"),
        ("PANELST_MODEL=x", "Did you mean PANELIST_MODEL?"),
        ("PANELIST_DB=x", "Did you mean PANELIST_DATABASE?"),
        ("DISCORD_BOT_TOKEN=a-secret", "Did you mean DISCORD_TOKEN?"),
        ("PANELIST_ZEBRA=x", "Use one of SLACK_BOT_TOKEN"),
        ("PANELIST_PORT=eighty", "PANELIST_PORT: give a whole number"),
        ("PANELIST_PORT=70000", "65535 or less"),
        ("PANELIST_PORT=tcp://10.0.0.1:80", "enableServiceLinks"),
        ("PANELIST_DISCORD_SHARDS=4/4", "like 0,1/4"),
        ("PANELIST_LOG_FORMAT=xml", "use 'text' or 'json'"),
        ("PANELIST_DATABASE=mysql://u:a-secret@h/d", "or a postgresql:// URL"),
        ("PANELIST_SLACK_API_URL=slack.com", "starts with https://"),
        (f"# mine\n\n{BOT}\n", ".env, line 3: write it as NAME=value"),
        (f'A=1\nSLACK_BOT_TOKEN="{BOT}\n', "line 2"),
        (f"SLACK_BOT_TOKEN: {BOT}", "line 1"),
        ("A=1\n# café".encode("utf-16")[:-1], "line 2: the text cannot be read"),
    ],
)
def test_a_mistake_gets_one_line_with_the_fix_and_no_secret(text, said):
    with pytest.raises(ConfigError) as raised:
        loaded(text)
    assert said in str(raised.value)
    assert "\n" not in str(raised.value)
    assert "-secret" not in str(raised.value)


def test_other_programs_variables_are_left_alone(monkeypatch):
    for name in ("PANELIST_SERVICE_HOST", "PANELIST_SERVICE_PORT", "PANELIST_PORT_3000_TCP"):
        monkeypatch.setenv(name, "10.0.0.1")
    monkeypatch.setenv("SLACK_TOKEN", "another-program")
    assert not loaded("POSTGRES_PASSWORD=x\nGITHUB_TOKEN=y\n").platforms


def test_a_misspelt_name_in_the_environment_is_refused(monkeypatch):
    monkeypatch.setenv("PANELIST_DATABSE", "x.db")
    with pytest.raises(ConfigError, match=r"environment: .* Did you mean PANELIST_DATABASE\?"):
        load_settings()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"SLACK_BOT_TOKEN={BOT}", "add SLACK_APP_TOKEN"),
        (f"SLACK_APP_TOKEN={APP}", "SLACK_APP_TOKEN is set but SLACK_BOT_TOKEN is not"),
        ("SLACK_SIGNING_SECRET=abc", "SLACK_SIGNING_SECRET is set but SLACK_BOT_TOKEN is not"),
    ],
)
def test_half_of_slacks_tokens(text, said):
    with pytest.raises(ConfigError, match=said):
        connections_for(loaded(text))
