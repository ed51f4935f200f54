"""Agents written with swarms' arguments."""

import warnings

import pytest

from panelist import Agent, ConfigError, GroupChat, InteractiveGroupChat
from panelist.adapters.python.agent import AGENT_KEYS
from panelist.adapters.python.swarms import SWARMS_KEYS


def team_agent(agent):
    return InteractiveGroupChat(agents=[agent]).team.agents[0]


def test_arguments_with_no_meaning_here_give_one_warning_and_the_agent_answers(model):
    with pytest.warns(UserWarning) as caught:
        agent = Agent(
            agent_name="analyst",
            streaming_on=True,
            print_on=False,
            output_type="final",
            random_models_on=True,
            max_loops=1,
        )
    [warning] = caught
    assert str(warning.message).endswith("in Panelist: streaming_on, random_models_on.")
    assert (agent.streaming_on, agent.autosave) == (True, None)
    assert "analyst: Point 1" in InteractiveGroupChat(agents=[agent]).run("@analyst hello")


def test_several_agents_with_the_same_arguments_share_one_warning():
    with warnings.catch_warnings(record=True, action="default") as caught:
        Agent("analyst", stream=True, speed_mode="fast")
        Agent("critic", stream=True, speed_mode="fast")
    assert len(caught) == 1


def test_arguments_with_a_meaning_here_are_honoured_without_a_warning(model):
    with warnings.catch_warnings(action="error"):
        agent = Agent(
            agent_name="analyst",
            system_prompt="Read numbers.",
            sop_list=["Check units.", "Round last."],
            llm_args={"seed": 7},
            frequency_penalty=0.5,
            retry_attempts=1,
            context_length=3000,
            verbose=False,
        )
    InteractiveGroupChat(agents=[agent]).run("@analyst hello")
    [request] = model.requests
    assert "Read numbers.\n\nCheck units.\n\nRound last." in request.system
    assert team_agent(agent).params == {"seed": 7, "frequency_penalty": 0.5}
    assert (team_agent(agent).retries, team_agent(agent).max_prompt_tokens) == (0, 3000)
    assert agent.system_prompt == "Read numbers."


@pytest.mark.parametrize(
    "make", [lambda agents: InteractiveGroupChat(agents=agents), lambda a: GroupChat(a, [], 2)]
)
def test_only_an_agent_with_print_on_prints_its_replies(model, capsys, make):
    model.script = lambda r: "\x1b[2JHello."
    make([Agent("loud", print_on=True), Agent("calm", print_on=False)]).run("@loud @calm go")
    assert capsys.readouterr().out == "loud: Hello.\n\n"


def test_mcp_urls_become_the_agents_servers():
    agent = Agent("analyst", mcp_url="https://example.com/mcp")
    team = InteractiveGroupChat(agents=[agent]).team
    assert [team.mcp[name].url for name in team.agents[0].tools] == ["https://example.com/mcp"]


def test_a_misspelt_name_or_a_bad_value_is_still_an_error():
    with pytest.raises(ConfigError, match="Did you mean streaming_on"):
        Agent("a", streeming_on=True)
    with pytest.raises(ConfigError, match="api_base"):
        Agent("a", llm_base_url="nowhere")


def test_a_subclass_keeps_its_own_attribute_of_such_a_name():
    class Clerk(Agent):
        def __init__(self):
            super().__init__("clerk")
            self.rules = ["its own"]

    assert (Clerk().rules, team_agent(Clerk()).prompt) == (["its own"], "")


def test_no_name_has_two_meanings():
    assert SWARMS_KEYS.isdisjoint(AGENT_KEYS)
