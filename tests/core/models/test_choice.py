from panelist.core.models.choice import describe_team, targets
from panelist.core.team import Team


def test_which_model_answers(monkeypatch):
    def model(agent=None, **defaults):
        team = Team(agents=[{"name": "a", **(agent or {})}], defaults=defaults)
        return targets(team.agents[0], team)[0].model

    assert model() == "local"
    assert "OPENAI_API_KEY" in describe_team(Team(agents=[{"name": "a"}]))[0]
    monkeypatch.setenv("ANTHROPIC_API_KEY", "x")
    assert model().startswith("anthropic/")
    assert model(model="team/model") == "team/model"
    monkeypatch.setenv("PANELIST_MODEL", "env/model")
    assert model(model="team/model") == "env/model"
    assert model({"model": "own/model"}) == "own/model"
