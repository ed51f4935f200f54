"""The study's tasks are fair, and its methods and table work, on a scripted model."""

import json

import pytest

from panelist.core.engine import Engine
from panelist.core.store import Store
from panelist.core.team import Team
from tests.benchmark.decisions import tasks
from tests.benchmark.decisions.answer_cache import CachedModels
from tests.benchmark.decisions.methods import Methods
from tests.benchmark.decisions.report import table
from tests.benchmark.processes import ROOT
from tests.benchmark.subjects.run_panelist import Nowhere


@pytest.mark.parametrize("half", tasks.SETTINGS)
def test_tasks_are_short_and_have_one_answer(half):
    for number in range(20):
        for kind in tasks.KINDS:
            task = tasks.generate(half, kind, number)
            assert task == tasks.generate(half, kind, number)
            assert len(f"{task.text} {' '.join(task.all_facts)}".split()) < 100
        task = tasks.generate(half, "rule-out", number)
        unflawed = [o for o in task.options if not any(o in fact for fact in task.all_facts)]
        assert unflawed == [task.answer]


def test_hiddenbench_gives_each_agent_one_hidden_fact(tmp_path):
    item = {
        "name": "bridge",
        "description": "Which way?",
        "shared_information": ["It rains."],
        "hidden_information": ["East is shut.", "North is shut."],
        "possible_answers": ["East", "North", "West"],
        "correct_answer": "West",
    }
    (tmp_path / "tasks.json").write_text(json.dumps([item]))
    [task] = tasks.hiddenbench(tmp_path / "tasks.json")
    assert task.facts == (("It rains.", "East is shut."), ("It rains.", "North is shut."))


@pytest.mark.parametrize("method", ["decide", "vote", "informed", "debate"])
async def test_a_method_gives_its_choice_and_pays_for_each_answer_once(model, tmp_path, method):
    task = tasks.generate("tuning", "rule-out", 0)
    model.script = lambda request: json.dumps({"choice": task.options[1]})
    store = await Store.open(":memory:")
    engine = Engine(store, Team(agents=[{"name": "nobody"}]), models=CachedModels(tmp_path))
    try:
        await engine.attach(Nowhere())
        methods = Methods(engine, {"model": "openai/scripted", "api_base": model.url})
        assert await getattr(methods, method)(task) == task.options[1]
        calls = len(model.requests)
        assert await methods.vote(task) == await methods.vote(task)
        assert len(model.requests) == calls + (0 if method == "vote" else 3)
    finally:
        await engine.close(grace=0)
        await store.close()


def test_the_table_compares_methods_on_the_same_tasks():
    results = [
        {"kind": "k", "method": method, "task": str(n), "right": right, "tokens": 10}
        for method, scores in (("decide", [1, 1, 1]), ("vote", [1, 0]))
        for n, right in enumerate(scores)
    ]
    assert "| k | vote | 1 of 2 | 9% to 91% | 10 | 1, 0 (1) |" in table(results)


def test_the_manual_shows_the_stored_results():
    lines = (ROOT / "docs/results/decisions.jsonl").read_text().splitlines()
    assert table(map(json.loads, lines)) in (ROOT / "docs/decisions.md").read_text("utf-8")
