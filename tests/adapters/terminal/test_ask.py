"""`panelist ask` in this process, with its output in a pipe."""

import io
import json
import re
from pathlib import Path

import pytest

from panelist import File
from panelist.adapters.terminal.adapter import terminal_room
from panelist.adapters.terminal.ask import ask
from panelist.adapters.terminal.conversation import Outcome
from panelist.core.engine import Engine
from panelist.core.store import Store
from panelist.core.team import Team
from tests.core.speakers.decide import panel
from tests.servers.model import Reply


def export() -> File:
    """Make the report."""
    return File("report.csv", b"EU,20\n")


@pytest.fixture
async def run(model, tmp_path, monkeypatch):
    """Runs a line in one room, and returns its outcome and its lines of JSON."""
    monkeypatch.chdir(tmp_path)
    store = await Store.open(":memory:")
    agents = [{"name": "analyst", "tools": [export]}, {"name": "critic"}, {"name": "writer"}]
    team = Team(defaults={"model": "openai/scripted", "api_base": model.url}, agents=agents)
    engine = Engine(store, team)

    async def run(text):
        out = io.StringIO()
        outcome = await ask(
            engine, terminal_room("r"), text, replies=out, as_json=True, prepare=engine.prepare
        )
        return outcome, [json.loads(line) for line in out.getvalue().splitlines()]

    yield run
    await engine.close(grace=0)
    await store.close()


async def test_an_agents_file_is_saved_and_named(run, model):
    model.script = lambda r: "Here it is." if r.tool_results else Reply(calls=[("export", {})])
    outcome, (reply, saved) = await run("@analyst export")
    assert (outcome, reply["text"], saved["agent"]) == (Outcome.DONE, "Here it is.", "analyst")
    assert Path(saved["file"]) == Path("panelist-files/report.csv")
    assert Path(saved["file"]).read_bytes() == b"EU,20\n"


@pytest.mark.parametrize("command", ["/retry", "/panel summary 7d"])
async def test_a_command_that_starts_a_discussion_is_waited_for(run, model, command):
    await run("@analyst go")
    model.script = lambda r: "Once more."
    outcome, lines = await run(command)
    assert (outcome, [line["text"] for line in lines]) == (Outcome.DONE, ["Once more."])


async def test_a_misspelt_command_is_refused_with_a_hint(run, model, capsys):
    assert await run("/statsu") == (Outcome.REFUSED, [])
    assert "Did you mean" in capsys.readouterr().err
    assert model.requests == []


@pytest.mark.parametrize("command", ["@panel decide", "/decide"])
async def test_only_the_last_line_has_the_decision(run, model, command):
    model.script = panel.script()
    outcome, lines = await run(f"{command} {panel.QUESTION}")
    assert outcome == Outcome.DONE
    assert ["decision" in line for line in lines] == [False, False, False, True]
    assert lines[-1]["decision"] == {"choice": "Rome", "votes": {"Oslo": 0, "Rome": 3, "Lima": 0}}


async def test_a_tie_has_a_null_choice(run, model):
    ballots = {"analyst": panel.ballot("Oslo"), "critic": panel.ballot("Rome")}
    model.script = panel.script(evidence="I know nothing.", ballot=ballots)
    await run("/speaker decide")
    _, lines = await run(f"@analyst @critic {panel.QUESTION}")
    assert lines[-1]["decision"] == {"choice": None, "votes": {"Oslo": 1, "Rome": 1, "Lima": 0}}


@pytest.mark.slow
async def test_a_task_that_does_not_fit_the_prompt_is_reported(run, capsys):
    outcome, lines = await run("@analyst read this\n" + "many words here " * 62_500)
    assert (outcome, len(lines)) == (Outcome.DONE, 1)
    assert "characters" in capsys.readouterr().err


async def test_a_vote_is_refused_before_any_call(run, model, capsys):
    outcome, lines = await run(f"/decide {panel.QUESTION}\nVote: 5m")
    assert "Vote:" in capsys.readouterr().err
    assert (lines, model.requests) == ([], [])
    assert outcome == Outcome.REFUSED


async def test_a_review_is_not_promised_and_the_outcome_can_be_recorded(run, model, capsys):
    model.script = panel.script()
    outcome, lines = await run(f"/decide {panel.QUESTION}\nReview: 30d")
    assert (outcome, lines[-1]["decision"]["choice"]) == (Outcome.DONE, "Rome")
    command = re.search(r"will not ask .*`(/outcome \w+) NUMBER`", capsys.readouterr().err)[1]
    await run(f"{command} 1")
    await run("/decisions")
    assert "Right in the end: Oslo" in capsys.readouterr().err


@pytest.mark.parametrize("text", ["@panel continue", "@panel retry"])
async def test_a_common_word_is_a_task_while_there_is_nothing_to_redo(run, text):
    outcome, lines = await run(text)
    assert (outcome, len(lines)) == (Outcome.DONE, 3)


async def test_a_misspelt_command_after_the_apps_name_costs_nothing(run, model, capsys):
    assert await run("@panel statsu") == (Outcome.REFUSED, [])
    assert ("Did you mean" in capsys.readouterr().err, model.requests) == (True, [])


async def test_a_schedule_comes_with_what_makes_it_run(run, capsys):
    assert await run("/schedule every monday 9:00: @writer sum up") == (Outcome.DONE, [])
    assert "panelist chat --room r" in capsys.readouterr().err
