"""The team that a chat builds from its participants and its `team_settings`."""

import pytest

from panelist import Agency, ConfigError, GroupChat, GroupChatBuilder, InteractiveGroupChat

CHATS = {
    "interactive": lambda agent, keys: InteractiveGroupChat(agents=[agent], team_settings=keys),
    "agency": lambda agent, keys: Agency([agent], team_settings=keys),
    "group": lambda agent, keys: GroupChat([agent], team_settings=keys),
    "built": lambda agent, keys: (
        GroupChatBuilder().participants([agent]).team_settings(keys).build()
    ),
}


@pytest.mark.parametrize("make", CHATS.values(), ids=CHATS)
def test_every_chat_takes_further_keys_of_the_team_file(make, cast):
    team = make(cast("clerk"), {"stop_phrase": "DONE", "limits": {"tool_steps": 2}}).team
    assert (team.stop_phrase, team.limits.tool_steps) == ("DONE", 2)


def test_a_table_is_merged_with_what_the_chat_sets(cast):
    chain = cast.named(*"abcdef")
    team = Agency([chain[0], chain], team_settings={"limits": {"tool_steps": 2}}).team
    assert (team.limits.consult_depth, team.limits.tool_steps) == (5, 2)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"stop_frase": "x"}, "Did you mean stop_phrase"),
        ({"speaker": "random"}, "the chat's own arguments"),
        ({"limits": {"tool_steps": 0}}, "limits.tool_steps"),
        ("timezone", "is a dict"),
    ],
)
def test_a_mistake_in_them_is_named(cast, keys, words):
    with pytest.raises(ConfigError, match=words):
        InteractiveGroupChat(agents=[cast("clerk")], team_settings=keys)
