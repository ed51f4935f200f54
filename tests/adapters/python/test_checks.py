"""Bad input gets an error that names the mistake. Input that only looks bad is accepted."""

from pathlib import Path

import pytest

from panelist import (
    Agency,
    Agent,
    ConfigError,
    GroupChat,
    GroupChatBuilder,
    InteractiveGroupChat,
    random_speaker,
    round_robin_speaker,
)


def chat(*agents, **settings):
    return InteractiveGroupChat(agents=agents, **settings)


def builder(agent):
    return GroupChatBuilder().participants([agent])


MISTAKES = {
    "gives each server a name": lambda a: Agent("a", mcp="wiki"),
    r"agents is a list, .* not Agent": lambda a: InteractiveGroupChat(agents=Agent("a")),
    r"write agents=": lambda a: InteractiveGroupChat([a]),
    "5 cannot be attached": lambda a: chat(a).run("@a look", img=5),
    "b'PNG' cannot be attached": lambda a: chat(a).run("@a look", img=b"PNG"),
    "URL is malformed": lambda a: chat(a).run("@a look", img="http://[::1"),
    "b takes work only": lambda a: chat(a, Agent("b", entry=False)).run("@b hello"),
    "agents is a list, .* not <function": lambda a: GroupChat(a, []),
    r"give \[\] for none": lambda a: GroupChat([a], None),
    "admin_name is a name": lambda a: GroupChat([a], [], admin_name=None),
    '"role": NAME': lambda a: GroupChat([a], ["hello"]).run("Go"),
    '"content": TEXT': lambda a: GroupChat([a]).format_history([{"role": "a"}]),
    "Add it to the chat": lambda a: GroupChat([]).next_agent(a),
    "agents is a list": lambda a: GroupChatBuilder().participants(a),
    r"pair is \(name, agent\)": lambda a: GroupChatBuilder().participants([("a", "about", a)]),
    "'b' is no participant": lambda a: builder(a).output_from([Agent("b")]).build(),
    "the GroupChatState": lambda a: builder(a).manager_fn(lambda: None).build(),
    "the messages": lambda a: builder(a).termination_condition(lambda: True).build(),
    "take paths, not ''": lambda a: Agency([a], shared_files=""),
    "take paths, not 5": lambda a: Agency([a], settings_path=5),
    "Did you mean settings_path": lambda a: Agency([a], setting_path="a.db"),
    "Give it to an Agent": lambda a: Agency([a], instructions="Be brief."),
    "Did you mean recipient_agent": lambda a: Agency([a]).get_completion("Go", recipient=a),
    "is text, not list": lambda a: Agency([a]).get_completion("Go", additional_instructions=["x"]),
    "tool_choice is": lambda a: Agency([a]).get_completion("Go", tool_choice="SendMessage"),
    "a list of names": lambda a: random_speaker("analyst"),
    "whole number": lambda a: round_robin_speaker(["a"], "1"),
}


@pytest.mark.parametrize("words", MISTAKES)
def test_a_mistake_is_named_before_anyone_speaks(cast, words):
    with pytest.raises(ConfigError, match=words):
        MISTAKES[words](cast("a"))
    assert cast.order == []


def test_where_no_mention_is_needed_an_at_sign_is_just_text(cast):
    task = "Explain @property, and tell @maria"
    Agency([cast("boss")]).get_completion(task)
    builder(cast("poet")).build().run(task)
    assert cast.turns == [("boss", f"User: {task}"), ("poet", f"User: {task}")]


def test_an_agency_takes_the_usual_ways_to_say_none(cast):
    agency = Agency([cast("boss")], shared_instructions=None, settings_path=":memory:")
    assert agency.get_completion("Hello") == "point 1 by boss"
    assert list(Path().iterdir()) == []


def test_an_agent_named_user_has_a_final_answer(cast):
    assert chat(cast("User"), output_type="final").run("@User hello") == "point 1 by User"


def test_a_truncation_strategy_can_be_read_back_and_cleared():
    strategy = {"type": "last_messages", "last_messages": 2}
    agent = Agent("a", truncation_strategy=strategy)
    assert agent.truncation_strategy == strategy
    agent.truncation_strategy = {"type": "auto"}
    assert agent.max_messages is None


def test_a_manager_or_speaker_function_that_fails_is_reported(cast, caplog):
    def broken(given):
        raise KeyError("typo")

    builder(cast("a")).manager_fn(broken).build().run("Go")
    chat(cast("a"), speaker_function=broken).run("@a go")
    for role in ("manager", "speaker function"):
        assert f"The {role} failed, so the next agent speaks: KeyError: 'typo'" in caplog.text
