"""The release's command lines, variables and team files mean what they meant."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from panelist.bot.cli import main
from panelist.bot.cli.parser import build_parser
from panelist.bot.config.settings import load_settings
from panelist.bot.config.team_file import load_team
from tests.release import INPUTS, recorded
from tests.release.describe import differences, plain

SURFACE = recorded("surface.json")
VARIABLES = SURFACE["variables"]
EVERY_KEY = (INPUTS / "every_key.toml").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def folder(clean_environment, tmp_path, monkeypatch):
    """Work in an owner's folder, and undo what `.env` exports and the team file imports."""
    shutil.copytree(INPUTS, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = dict(os.environ)
    yield
    os.environ.clear()
    os.environ.update(before)


def respelt(text, spell):
    """Apply `spell` to the name at the start of each line that sets one."""
    return re.sub(r"(?m)^\w+(?= ?=)", lambda name: spell(name[0]), text)


def camel_case(name):
    return re.sub(r"_(\w)", lambda letter: letter[1].upper(), name)


SAVED_FORMS = {
    "UTF-8": lambda text: text.encode(),
    "UTF-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16 with a mark": lambda text: text.encode("utf-16"),
    "UTF-32 with a mark": lambda text: text.encode("utf-32"),
    "UTF-16 LE": lambda text: text.encode("utf-16-le"),
    "UTF-16 BE": lambda text: text.encode("utf-16-be"),
    "CR LF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "non-breaking spaces": lambda text: text.replace(" = ", "\xa0=\xa0").encode(),
    "curly quotes": lambda text: re.sub(r'(?m)= "(.*)"$', r"= “\1”", text).encode(),
    "upper case": lambda text: respelt(text, str.upper).encode(),
    "lower case": lambda text: respelt(text, str.lower).encode(),
    "hyphens": lambda text: respelt(text, lambda name: name.replace("_", "-")).encode(),
}
TEAM_FILE_FORMS = SAVED_FORMS | {
    "camel case": lambda text: respelt(text, camel_case).encode(),
    "spaces in keys": lambda text: respelt(text, lambda name: name.replace("_", " ")).encode(),
    "True": lambda text: text.replace("= true", "= True").replace("= false", "= False").encode(),
    "lists of one, bare": lambda text: re.sub(r"= \[([^,\n]*)\]", r"= \1", text).encode(),
}


def test_every_command_line_is_read_as_before():
    parser = build_parser()
    today = {line: vars(parser.parse_args(line.split())) for line in SURFACE["command lines"]}
    assert differences(SURFACE["command lines"], plain(today)) == []


def test_the_version_flag_names_the_program(capsys):
    with pytest.raises(SystemExit) as stopped:
        main(["--version"])
    assert stopped.value.code == 0
    assert re.fullmatch(r"panelist \d\S+\n", capsys.readouterr().out)


def loaded_variables():
    settings = load_settings()
    fields = {name: name.removeprefix("PANELIST_").lower() for name in VARIABLES}
    return plain({name: getattr(settings, field) for name, field in fields.items()})


def test_every_variable_keeps_its_default():
    assert loaded_variables() == {name: known["default"] for name, known in VARIABLES.items()}


def test_every_variable_is_read_from_the_environment():
    os.environ.update({name: known["sample"] for name, known in VARIABLES.items()})
    assert loaded_variables() == {name: known["read as"] for name, known in VARIABLES.items()}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_every_variable_is_read_from_the_env_file(form):
    text = "".join(f'{name} = "{known["sample"]}"\n' for name, known in VARIABLES.items())
    Path(".env").write_bytes(SAVED_FORMS[form](text))
    assert loaded_variables() == {name: known["read as"] for name, known in VARIABLES.items()}


def loaded_team(data):
    path = Path("panelist.toml")
    path.write_bytes(data)
    return plain(load_team(path))


@pytest.mark.parametrize("form", TEAM_FILE_FORMS)
def test_every_key_of_the_team_file_is_read(form):
    team = loaded_team(TEAM_FILE_FORMS[form](EVERY_KEY))
    assert differences(SURFACE["teams"]["every key"], team) == []


def test_every_key_of_the_team_file_keeps_its_default():
    team = loaded_team(b'[[agents]]\nname = "analyst"\n')
    assert differences(SURFACE["teams"]["defaults"], team) == []


@pytest.mark.parametrize(
    ("typed", "mode"),
    [
        ("Round Robin", "round-robin"),
        ("round_robin_speaker", "round-robin"),
        ("random-speaker", "random"),
        ("priority-speaker", "priority"),
        ("random-dynamic-speaker", "dynamic"),
        ("random-dynamic", "dynamic"),
        ("manager", "manager"),
        ("DEBATE", "debate"),
        ("owners_code:first", "first"),
    ],
)
def test_every_name_of_a_speaker_mode_is_read(typed, mode):
    assert loaded_team(f'speaker = "{typed}"'.encode())["speaker"] == mode


def test_the_comparison_allows_only_new_keys():
    released = {"agents": [{"name": "analyst", "retries": 2}]}
    assert differences(released, {"agents": [{"name": "analyst", "retries": 2, "new": 1}]}) == []
    assert differences(released, {"agents": [{"name": "critic"}]}) == [
        ".agents.0.name was 'analyst' and is 'critic'",
        ".agents.0.retries is gone",
    ]
