"""The reference pages say what the models and the parser say."""

import re
import tomllib
from pathlib import Path

import pytest

from panelist.bot.cli.parser import build_parser
from panelist.bot.config.env_file import read_env_file
from panelist.bot.config.settings import VARIABLES
from panelist.bot.config.team_keys import TABLES, header, keys_of
from panelist.bot.gateway.metrics import Metrics
from panelist.core.team import Agent, Defaults, Team

ROOT = Path(__file__).parents[2]


def rows(page, heading):
    """First column to second column, for the tables under that heading."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    section = re.split(r"\n#+ ", text.split(f"# {heading}\n")[1])[0]
    return dict(re.findall(r"(?m)^\| `(\w+)` \|(.*?)\|", section))


def own_fields(model):
    elsewhere = {Team: TABLES, Agent: Defaults.model_fields}.get(model, ())
    return {name: field for name, field in keys_of(model).items() if name not in elsewhere}


SECTIONS = {f"`{header(name)}`": model for name, model in TABLES.items() if name != "manager"}


@pytest.mark.parametrize(("heading", "model"), {"Top level": Team, **SECTIONS}.items())
def test_every_key_is_listed_with_its_default(heading, model):
    listed, fields = rows("configuration.md", heading), own_fields(model)
    assert set(listed) == set(fields)
    for name, field in fields.items():
        cell, default = listed[name].strip(" `"), field.get_default(call_default_factory=True)
        if field.is_required():
            assert cell == "required"
        elif default in (None, "", {}):
            assert cell == "", name
        else:
            shown = tomllib.loads(f"value = {cell}")["value"]
            assert shown == (list(default) if isinstance(default, tuple) else default), name


def test_every_variable_is_listed():
    assert set(rows("configuration.md", "Variables")) == set(VARIABLES)


def test_the_example_names_every_variable_and_sets_none():
    example = ROOT / ".env.example"
    assert set(re.findall(r"(?m)^(?:# )?(\w+)=", example.read_text())) >= set(VARIABLES)
    assert read_env_file(example) == {}


def test_every_command_and_option_is_described():
    page = (ROOT / "docs/command-line.md").read_text(encoding="utf-8")
    commands = build_parser()._subparsers._group_actions[0].choices
    for name, parser in commands.items():
        assert f"`panelist {name}" in page
        options = set(re.findall(r"--[\w-]+", parser.format_help())) - {"--help"}
        assert {option for option in options if option not in page} == set(), name


def test_every_series_is_listed():
    series = {
        family.name + ("_total" if family.type == "counter" else "")
        for family in Metrics([]).registry.collect()
        if not family.name.startswith("panelist_process_")
    }
    assert set(rows("operating.md", "Metrics")) == series
