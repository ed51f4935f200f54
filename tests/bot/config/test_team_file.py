import asyncio
import json
import logging
import re
from pathlib import Path
from unittest.mock import AsyncMock

import pytest

from panelist.bot.config.settings import Settings
from panelist.bot.config.team_file import TeamFile, load_team
from panelist.bot.config.templates import TEMPLATES, template
from panelist.core.support.errors import ConfigError
from tests.support import until

CLEAN = '''speaker = "priority"
max_turns = 4
weighted = true

[access]
allow_channels = ["C1", "C2"]

[[agents]]
name = "zoë"
display_name = "Zoë"
description = "Says “no”, “maybe” or ‘yes’"
prompt = """
It’s “fine”, she said.
x = True
"""
top_p = 0.5
'''
AGENT = '[[agents]]\nname = "a"\n'
SCHEDULE = '[[schedules]]\nname = "digest"\nwhen = "0 9 * * *"\nchannel = "C1"\ntask = "Sum up"\n'


def loaded(text, name="panelist.toml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_team(Path(name))


def keys(change):
    return re.sub(r"(?m)^(\w{2,}(?= =)|\[.*)", lambda found: change(found[0]), CLEAN)


SAME = {
    **{
        name: CLEAN.encode(name)
        for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
    },
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "capitals": keys(str.upper),
    "camel case": keys(lambda key: key.title().replace("_", "")),
    "hyphens": keys(lambda key: key.replace("_", "-")),
    "spaces in keys": keys(lambda key: key.replace("_", " ")),
    "pasted spaces": keys(lambda key: f"\u00a0\u200b{key}\u00a0"),
    "curly quotes": re.sub(r'"([\w]+)"', r"“\1”", CLEAN),
    "curly single quotes": re.sub(r'"([\w]+)"', r"‘\1’", CLEAN),
    "one curly quote": CLEAN.replace('"priority"', '"priority”'),
    "curly triples": CLEAN.replace('= """', "= “““").replace('"""', "”””"),
    "curly closing triple": CLEAN.replace('\n"""', "\n”””"),
    "Python's True": CLEAN.replace("true", "True"),
    "quoted numbers": CLEAN.replace("= 4", '= "4"').replace("0.5", '"0.5"'),
    "mode in capitals": CLEAN.replace('"priority"', '"Priority_Speaker"'),
}


@pytest.mark.parametrize("form", SAME)
def test_every_way_of_typing_the_file_reads_the_same(form):
    team = loaded(SAME[form])
    assert team == loaded(CLEAN)
    assert (team.speaker, team.max_turns, team.weighted) == ("priority", 4, True)
    assert team.agents[0].prompt == "It’s “fine”, she said.\nx = True\n"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("max_truns = 3", "max_truns: no such key. Did you mean max_turns?"),
        (AGENT + 'promt = "x"', "agent a: promt: no such key. Did you mean prompt?"),
        (AGENT + 'system_prompt = "x"', "Did you mean prompt?"),
        (AGENT + "max_token = 5", "Did you mean max_tokens?"),
        (AGENT + "max_turns = 3", "belongs at the top of the file"),
        ('model = "x"', "It belongs under [defaults]"),
        ('[[agent]]\nname = "a"', "Did you mean agents?"),
        ('[agents.a]\nprompt = "x"', "start each agent with [[agents]]"),
        ('[mcp.x]\ncomand = "y"', "mcp.x.comand: no such key. Did you mean command?"),
        ('[mcp.x]\nargs = "y"', "mcp.x: give either command or url"),
        ('[defaults]\napi_key = "sk-secret"', "Keys and tokens go in .env"),
        ('[defaults]\napi_key_env = "sk-secret"', "defaults.api_key_env: give the name of"),
        ("[defaults]\napi_key = sk-secret", "line 2: api_key: put text in double quotes"),
        ('[defaults]\napi_base = "localhost"', "starts with https://"),
        ("max_turns = 0", "max_turns: give 1 or more"),
        ('max_turns = "many"', "max_turns: give a whole number"),
        ("max_turns = 1\nMax-Turns = 2", "max_turns: given twice"),
        ("max_turns = 1\nmax_turns = 2\n", "line 2: max_turns: given twice"),
        ("max_turns =", "max_turns: has no value"),
        ("[limits]\ntotal_dollars = false", "limits.total_dollars: give a number"),
        ("[limits]\ntotal_dollars = 2,5", "with . for the decimal point"),
        ('speaker = "round-robbin"', "Did you mean round-robin?"),
        ("speaker: random", "not YAML"),
        ("// note", "start a comment with #"),
        ('reply_in = "dm"', "reply_in: use 'thread' or 'channel'"),
        ('instructions = "one\ntwo"', "line 1: instructions: its quotes do not pair up"),
        ('instructions = """one\ntwo\n', "close the quote"),
        ('shared_files = ["C:\\Users\\me"]', "a backslash starts an escape"),
        ('shared_files = ["gone.md"]', "shared_files: there is no 'gone.md'"),
        ('[[agents]]\nprompt = "x"', "agent number 1: name: is missing"),
        (AGENT + "temperature = 9", "agent a: temperature: give 2 or less"),
        (AGENT + 'tools = ["nowhere:f"]', "agent a: tools: cannot load nowhere:f"),
        (AGENT + AGENT, "two agents have the name 'a'"),
        (AGENT + 'files = ["gone/"]', "agent a: files: there is no 'gone'"),
        ('[[agents]]\ncard = "gone.png"', "agent number 1: card: cannot read"),
        ('[schedules]\nname = "x"', "start each schedule with [[schedules]]"),
        ('[[schedules]]\nname = "x"\ncron = "0 9 * * *"', "schedule x: cron: no such key. Did you"),
        (SCHEDULE.replace("0 9", "0 25"), "schedule digest: when: "),
        (SCHEDULE.replace("digest", "my digest"), "name: use up to 64 letters"),
        ('[[triggers]]\nname = "x"\nsecret = "sk-secret"', "secret_env names its variable"),
        ('[teams.review]\nagent = ["a"]', "teams.review.agent: no such key. Did you mean agents?"),
        (SCHEDULE.replace("Sum up", "@writter go"), "task: There is no agent @writter. Did you"),
        (SCHEDULE.replace("C1", "#general"), "channel: give the channel's id"),
        ("[teams.review]\nagents = []", "teams.review.agents: is empty"),
        ('[teams]\nagents = ["critic"]', "start each team with [teams.NAME]"),
        ("[defaults]\nprice = 0.5", "price = { input = 0.5, output = 2.0 }"),
        ('timezone = "new york"', "Did you mean America/New_York?"),
        ("agents = []", "remove it to get the built-in team"),
        (CLEAN.encode("utf-16")[:-1], "line 16: the text cannot be read; save the"),
        (b"max_turns = 1\n" + "stream = true".encode("utf-16-le"), "mixed encodings"),
    ],
)
def test_a_mistake_gets_one_line_with_the_file_the_key_and_the_fix(text, said):
    with pytest.raises(ConfigError) as raised:
        loaded(text)
    message = str(raised.value)
    assert message.startswith("panelist.toml")
    assert said in message
    assert "\n" not in message
    assert "sk-secret" not in message


def test_names_that_the_owner_chose_keep_their_spelling():
    team = loaded('[MCP.My-Server]\nCommand = "x"\nEnv = { Some_Name = "1" }')
    assert team.mcp["My-Server"].env == {"Some_Name": "1"}


@pytest.mark.parametrize("table", ["mcpServers", "mcp_servers"])
def test_other_tools_name_for_the_mcp_table_is_read(table):
    assert loaded(f'[{table}.files]\ncommand = "x"').mcp["files"].command == "x"


def test_a_bare_discord_id_is_accepted():
    team = loaded("[access]\nallow_channels = 123456789012345678")
    assert team.access.allow_channels == ("123456789012345678",)


def test_modules_and_shared_files_are_found_beside_the_team_file(folder):
    (folder / "conf").mkdir()
    (folder / "conf/beside_team.py").write_text("def echo(text): return 'from conf'")
    (folder / "conf/notes.md").write_text("notes")
    text = f'shared_files = "notes.md"\n{AGENT}function = "beside_team:echo"'
    team = loaded(text, "conf/team.toml")
    assert team.agents[0].function("") == "from conf"
    assert team.shared_files == (folder / "conf/notes.md",)


def test_no_file_or_no_agents_means_the_built_in_team():
    assert TeamFile(Settings()).load().names == ["analyst", "critic", "writer"]
    team = loaded("max_turns = 2\n[defaults]\ntemperature = 0.1")
    assert (team.names, team.max_turns) == (["analyst", "critic", "writer"], 2)
    assert team.agents[0].temperature == 0.1


def test_a_named_file_must_exist():
    with pytest.raises(ConfigError, match=r"PANELIST_CONFIG: there is no file gone\.toml"):
        TeamFile(Settings(config="gone.toml")).load()


@pytest.mark.parametrize("name", TEMPLATES)
def test_each_template_is_a_whole_team(name):
    team = loaded(template(name))
    assert len(team.agents) >= 3
    assert all(agent.prompt and agent.description for agent in team.agents)


async def test_edits_are_applied_and_broken_ones_are_not(caplog):
    caplog.set_level(logging.INFO)
    team_file, applied, reports = TeamFile(Settings()), [], []
    team_file.load()

    async def apply(team):
        applied.append(team.names)

    watching = asyncio.create_task(
        team_file.watch(apply, AsyncMock(side_effect=reports.append), interval=0.01)
    )
    team_file.path.write_text(AGENT)
    await until(lambda: applied)
    team_file.path.write_text(AGENT + "promt = 1")
    await until(lambda: "keeping the old team: panelist.toml: agent a: promt" in caplog.text)
    team_file.path.write_text("")
    await until(lambda: "empty or gone" in caplog.text)
    team_file.path.write_text(AGENT.replace('"a"', '"b"'))
    await until(lambda: len(applied) == 2)
    watching.cancel()
    assert applied == [["a"], ["b"]]
    assert [report.rpartition(": ")[2][:11] for report in reports[:3]] == [
        "",
        "no such key",
        "the file is",
    ]


def test_the_new_tables_take_loose_spellings():
    team = loaded(
        '[[Triggers]]\nName = "x"\nChannel = "C1"\nFrom = "B1"\nTask = "Look"\n'
        '[Teams.Review]\nAgents = ["critic"]\n[Web]\nallow-hosts = ["wiki.internal"]'
    )
    assert team.triggers[0].senders == ("B1",)
    assert team.teams["Review"].agents == ("critic",)
    assert team.web.allow_hosts == ("wiki.internal",)


async def test_an_agents_files_and_card_are_beside_the_team_file_and_a_card_is_watched(folder):
    def write_card(description):
        card = {"spec": "chara_card_v2", "data": {"name": "Ada", "description": description}}
        (folder / "conf/ada.json").write_text(json.dumps(card))

    async def apply(team):
        applied.append(team.agents[0].prompt)

    (folder / "conf/sources").mkdir(parents=True)
    (folder / "conf/team.toml").write_text('[[agents]]\ncard = "ada.json"\nfiles = "sources/"')
    write_card("A pilot.")
    team_file, applied = TeamFile(Settings(config="conf/team.toml")), []
    [agent] = team_file.load().agents
    assert agent.files == (folder / "conf/sources",)
    assert "A pilot." in agent.prompt
    watching = asyncio.create_task(team_file.watch(apply, AsyncMock(), interval=0.01))
    write_card("A retired sailor.")
    await until(lambda: applied)
    watching.cancel()
    assert "A retired sailor." in applied[0]


def test_only_a_missing_team_file_gets_the_built_in_tools():
    assert TeamFile(Settings()).load().agents[0].tools == ("web_fetch", "remember")
    assert loaded("max_turns = 2").agents[0].tools == ()
