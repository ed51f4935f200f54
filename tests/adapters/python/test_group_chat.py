import pytest

from panelist import Agent, GroupChat, PanelistError
from tests.adapters.python.cast import speakers
from tests.servers.model import Reply


@pytest.fixture
def chat():
    agents = [Agent(name="Host", description="Asks"), Agent(name="Poet"), Agent(name="Critic")]
    return GroupChat(agents, [], max_round=5)


def test_agents_are_found_by_name_and_by_place(chat):
    host, poet, critic = chat.agents
    assert (chat.agent_names, chat.admin_name) == (["Host", "Poet", "Critic"], "Admin")
    assert chat.agent_by_name("poet") is poet
    assert (chat.next_agent(host), chat.next_agent(critic)) == (poet, host)
    with pytest.raises(ValueError, match="Did you mean Poet"):
        chat.agent_by_name("Poets")


def test_the_two_lists_are_the_callers_own():
    agents, messages = [Agent(name="P"), Agent(name="Q")], []
    chat = GroupChat(agents, messages, max_round=3, admin_name="P")
    agents.append(Agent(name="R"))
    messages += [{"role": "P", "content": "Ready?"}, {"role": "Q", "content": "Ready."}]
    assert chat.agent_names == chat.team.names == ["P", "Q", "R"]
    assert chat.format_history(chat.messages) == "P: Ready?\nQ: Ready."
    chat.reset()
    assert chat.messages == messages == []


def test_the_selector_reads_the_roles_and_the_history_and_names_the_speaker(chat, model):
    host, poet, critic = chat.agents
    chat.messages.append({"role": "Host", "content": "Was it any good?"})
    model.script = lambda request: "I would ask **critic** now."
    assert chat.select_speaker(last_speaker=host, selector=poet) is critic
    [request] = model.requests
    assert request.agent == "Poet"
    assert chat._participant_roles() == "Host: Asks\nPoet\nCritic"
    assert chat._participant_roles() in chat.select_speaker_msg()
    for expected in ("Host: Asks", "Host: Was it any good?", "Host spoke last"):
        assert expected in request.transcript
    assert len(chat.messages) == 1


@pytest.mark.parametrize(
    ("answer", "calls"), [("Host or Critic", 2), ("Zed", 2), (Reply(status=401), 1)]
)
async def test_without_a_usable_answer_the_next_in_the_list_speaks(chat, model, answer, calls):
    host, poet, _ = chat.agents
    model.script = lambda request: answer
    assert await chat.aselect_speaker(host, poet) is poet
    assert len(model.requests) == calls


def test_selecting_among_two_warns(cast):
    chat = GroupChat(cast.named("p", "q"), [])
    with pytest.warns(UserWarning, match="fewer than 3"):
        assert chat.select_speaker(chat.agents[0], lambda question: "p") is chat.agents[0]


def test_a_run_goes_round_to_max_round_from_the_messages_so_far(model):
    chat = GroupChat([Agent(name="P"), Agent(name="Q")], max_round=3, admin_name="Chair")
    chat.messages += [{"role": "Chair", "content": "Hello"}, {"role": "P", "content": "Present"}]
    assert [m["role"] for m in chat.run("Begin")] == ["Chair", "P", "Chair", "P", "Q", "P"]
    assert speakers(model) == ["P", "Q", "P"]
    first = model.requests[0]
    assert [message["role"] for message in first.messages[1:]] == ["user", "assistant", "user"]
    assert first.transcript == "Chair: Hello\nPresent\nChair: Begin"
    chat.reset()
    chat.run("Anew")
    assert model.requests[3].transcript == "Chair: Anew"


def test_a_run_can_follow_a_selector(cast):
    picks = iter(["r", "p", "finish"])
    GroupChat(cast.named("p", "q", "r")).run("Begin", selector=lambda question: next(picks))
    assert cast.order == ["r", "p"]


def test_a_run_that_nobody_could_answer_raises_and_adds_nothing(chat, model):
    model.script = lambda request: Reply(status=401)
    with pytest.raises(PanelistError, match="Host could not answer"):
        chat.run("Begin")
    assert chat.messages == []
