import pytest

from panelist.core.models.choice import Target, describe_team, targets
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


OWN_SERVER = {
    "model": "openai/ours",
    "api_base": "http://models.example/v1",
    "api_key_env": "OUR_KEY",
    "base_model": "openai/gpt-5.5",
    "context_window": 32_768,
    "params": {"seed": 7},
}


def targets_of(**agent):
    team = Team(agents=[{"name": "a", **agent}], defaults=OWN_SERVER)
    return targets(team.agents[0], team)


def test_an_agent_takes_the_teams_settings_as_far_as_they_can_be_true_of_its_model():
    [same] = targets_of(params={"top_k": 3})
    assert (same.base_model, same.params) == ("openai/gpt-5.5", {"seed": 7, "top_k": 3})
    [sibling] = targets_of(model="openai/other")
    assert (sibling.base_model, sibling.context_window) == (None, 32_768)
    [foreign] = targets_of(model="anthropic/claude-haiku-5-5")
    assert (foreign.context_window, foreign.params) == (None, {})
    assert foreign.api_base == OWN_SERVER["api_base"]


def test_an_agent_can_leave_the_teams_server():
    assert targets_of(model="openai/gpt-5.5", api_base="") == [Target("openai/gpt-5.5")]


def test_a_fallback_shares_the_address_only_at_the_same_provider():
    _, near, far = targets_of(fallback_models=["openai/spare", "groq/spare"])
    assert near == Target("openai/spare", OWN_SERVER["api_base"], "OUR_KEY", params={"seed": 7})
    assert far == Target("groq/spare")


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"params": {"max_tokens": 9}}, "use the key max_tokens"),
        ({"params": {"api_key": "x"}}, "api_key_env"),
        ({"price": {"input": 1}}, "output"),
        ({"price": {"input": -1, "output": 1}}, "greater than or equal to 0"),
        ({"reasoning": "lots"}, "'off', 'low', 'medium' or 'high'"),
    ],
)
def test_a_wrong_setting_is_refused(settings, advice):
    with pytest.raises(ValueError, match=advice):
        targets_of(**settings)
