"""Records the release's Python API, command lines, variables and team-file keys."""

import argparse
import json
import os
import re
import tempfile
from pathlib import Path

import describe

import panelist
from panelist.adapters.python.agent import AGENT_KEYS
from panelist.bot.cli import build_parser
from panelist.bot.settings import Settings, variable
from panelist.bot.teamfile import load_team
from panelist.bot.teamkeys import TABLES
from panelist.core.team import Team

HERE = Path(__file__).absolute().parent
SAMPLES = {
    "SLACK_BOT_TOKEN": "xoxb-sample-0123456789",
    "SLACK_APP_TOKEN": "xapp-sample-0123456789",
    "SLACK_SIGNING_SECRET": "sample-signing-secret",
    "DISCORD_TOKEN": "sample.discord.token",
    "PANELIST_CONFIG": "team.toml",
    "PANELIST_DATABASE": "postgres://db.example.com/panelist",
    "PANELIST_MODEL": "local/smollm2-135m",
    "PANELIST_CACHE": "models",
    "PANELIST_HOST": "localhost",
    "PANELIST_PORT": "3001",
    "PANELIST_SLACK_API_URL": "https://slack.example.com/api",
    "PANELIST_DISCORD_API_URL": "https://discord.example.com/api/v10/",
    "PANELIST_DISCORD_SHARDS": "0,1/4",
    "PANELIST_ROLE": "Worker",
    "PANELIST_LOG_FORMAT": "json",
    "PANELIST_LOG_LEVEL": "WARNING",
}
LOOSE_COMMAND_LINES = [
    ["ask", "two", "words"],
    ["init", "--template", "Code_Review", "--platform", "Slack"],
    ["export", "--format", "md"],
    ["export", "--format", "JSON"],
    ["erase", "Room", "7"],
]


def command_lines():
    """Yield each command alone, and then with each flag and each of that flag's choices."""
    yield []
    commands = build_parser()._subparsers._group_actions[0].choices
    for name, parser in commands.items():
        actions = [a for a in parser._actions if not isinstance(a, argparse._HelpAction)]
        positionals = [action for action in actions if not action.option_strings]
        start = [name, *((action.choices or ["7"])[-1] for action in positionals)]
        yield start
        for action in actions:
            for flag in action.option_strings:
                if action.nargs == 0:
                    yield [*start, flag]
                else:
                    yield from ([*start, flag, value] for value in action.choices or ["8"])
    yield from LOOSE_COMMAND_LINES


def parsed(line):
    values = vars(build_parser().parse_args(line))
    values.pop("handler", None)
    return describe.plain(values)


def variables():
    defaults = describe.plain(Settings())
    os.environ.update(SAMPLES)
    read = describe.plain(Settings())
    return {
        variable(field): {
            "default": defaults[field],
            "sample": SAMPLES[variable(field)],
            "read as": read[field],
        }
        for field in Settings.model_fields
    }


def teams():
    every_key = HERE / "inputs" / "every_key.toml"
    words = set(re.findall(r"(?m)^\[*(\w+)", every_key.read_text(encoding="utf-8")))
    for table in (Team, *TABLES.values()):
        assert words >= set(table.model_fields), set(table.model_fields) - words
    with tempfile.TemporaryDirectory() as folder:
        smallest = Path(folder, "panelist.toml")
        smallest.write_text('[[agents]]\nname = "analyst"\n')
        return {
            "every key": describe.plain(load_team(every_key)),
            "defaults": describe.plain(load_team(smallest)),
        }


if __name__ == "__main__":
    agent = panelist.Agent("analyst")
    surface = {
        "python": describe.python_api(),
        "agent settings": describe.plain({key: getattr(agent, key) for key in AGENT_KEYS}),
        "command lines": {" ".join(line): parsed(line) for line in command_lines()},
        "teams": teams(),
        "variables": variables(),
    }
    text = json.dumps(surface, indent=1, ensure_ascii=False)
    (HERE / "recorded" / "surface.json").write_text(text + "\n", encoding="utf-8")
