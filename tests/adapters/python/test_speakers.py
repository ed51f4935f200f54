import random
import threading
from collections import Counter

import pytest

from panelist import (
    InteractiveGroupChat,
    InvalidSpeakerFunctionError,
    priority_speaker,
    random_dynamic_speaker,
    random_speaker,
    round_robin_speaker,
)

NAMES = ["a", "b", "c"]


@pytest.fixture(autouse=True)
def seeded():
    random.seed(7)


@pytest.fixture
def chat(cast):
    return InteractiveGroupChat(agents=cast.named(*NAMES))


def orders(chat, cast, task, runs):
    found = []
    for _ in range(runs):
        chat.run(task)
        found.append("".join(cast.take_order()))
    return found


def test_round_robin_keeps_the_order_mentioned_and_rotates_the_whole_team(chat, cast):
    assert orders(chat, cast, "@c @a @c go", 2) == ["ca", "ca"]
    assert orders(chat, cast, "@panel go", 4) == ["abc", "bca", "cab", "abc"]
    assert chat.speaker_state == {"current_index": 1}


def test_round_robin_starts_from_a_given_index_and_keeps_it_through_a_switch(cast):
    chat = InteractiveGroupChat(agents=cast.named(*NAMES), speaker_state={"current_index": 2})
    chat.set_speaker_function(random_speaker)
    orders(chat, cast, "@panel go", 1)
    chat.set_speaker_function(round_robin_speaker)
    assert orders(chat, cast, "@panel go", 1) == ["cab"]


def test_random_shuffles_afresh_for_each_task(chat, cast):
    chat.set_speaker_function(random_speaker)
    seen = orders(chat, cast, "@a @b @c go", 12)
    assert {"".join(sorted(order)) for order in seen} == {"abc"}
    assert len(set(seen)) > 2


def test_priority_puts_the_highest_first_and_ties_in_the_order_mentioned(cast):
    state = {"priorities": {"C": 5, "stranger": 9}}
    chat = InteractiveGroupChat(
        agents=cast.named(*NAMES), speaker_function=priority_speaker, speaker_state=state
    )
    assert orders(chat, cast, "@b @a @c go", 3) == ["cba"] * 3
    chat.set_priorities({"a": 2, "stranger": 3})
    assert orders(chat, cast, "@b @a @c go", 1) == ["abc"]
    assert chat.speaker_state["priorities"] == {"a": 2, "stranger": 3}
    assert state == {"priorities": {"C": 5, "stranger": 9}}


def test_priority_takes_bare_weights_or_those_set_before(chat, cast):
    chat.set_priorities({"b": 2})
    chat.set_speaker_function(priority_speaker)
    assert orders(chat, cast, "@a @b go", 1) == ["ba"]
    chat.set_speaker_function(priority_speaker, {"c": 3, "a": 2})
    assert orders(chat, cast, "@b @a @c go", 1) == ["cab"]


def test_weighted_priority_is_a_draw(chat, cast):
    chat.set_speaker_function("priority-speaker", {"priorities": {"a": 3}, "weighted": True})
    assert set(orders(chat, cast, "@a @b go", 20)) == {"ab", "ba"}


def test_dynamic_follows_the_mentions_in_replies_one_at_a_time(cast):
    agents = [cast("gp", "Two views are needed: @lungs then @heart"), *cast.named("heart", "lungs")]
    chat = InteractiveGroupChat(agents=agents, speaker_function=random_dynamic_speaker)
    chat.run("@gp a patient is breathless")
    assert cast.order == ["gp", "lungs", "heart"]
    assert "point 2 by lungs" in cast.shown[2]


def test_dynamic_opens_at_random_and_still_hears_everyone_addressed(chat, cast):
    chat.set_speaker_function("random-dynamic-speaker")
    seen = orders(chat, cast, "@a @b @c go", 12)
    assert {order[0] for order in seen} == set(NAMES)
    assert {"".join(sorted(order)) for order in seen} == {"abc"}


def test_parallel_runs_those_mentioned_at_once_and_unseen_by_each_other(cast):
    both, shown = threading.Barrier(2, timeout=30), []

    def heart(transcript):
        shown.append(transcript)
        return f"heart waited as number {both.wait()}"

    def lungs(transcript):
        shown.append(transcript)
        return f"lungs waited as number {both.wait()}"

    agents = [cast("gp", "@heart @lungs your views?"), heart, lungs]
    chat = InteractiveGroupChat(agents=agents, speaker_function=random_dynamic_speaker)
    chat.set_dynamic_strategy("parallel")
    assert chat.run("@gp a patient is breathless").count("waited as number") == 2
    assert shown == ["User: @gp a patient is breathless\ngp: @heart @lungs your views?"] * 2


def test_the_speaker_function_can_change_from_phase_to_phase(chat, cast):
    assert chat.get_available_speaker_functions() == [
        "round-robin-speaker",
        "random-speaker",
        "priority-speaker",
        "random-dynamic-speaker",
    ]
    chat.set_priorities({"c": 3, "b": 2})
    functions = (round_robin_speaker, random_speaker, priority_speaker, random_dynamic_speaker)
    seen = []
    for name, function in zip(chat.get_available_speaker_functions(), functions, strict=True):
        chat.set_speaker_function(name)
        assert (chat.get_current_speaker_function(), chat.speaker_function) == (name, function)
        history = chat.run("@a @b @c go")
        seen.append("".join(cast.take_order()))
    assert (seen[0], seen[2]) == ("abc", "cba")
    assert history.count(": point ") == 12


def by_topic(agents, **kwargs):
    wanted = "c" if "fire" in kwargs.get("context", "") else "b"
    return wanted if wanted in agents else agents[0]


def test_a_custom_function_orders_those_mentioned_and_picks_one_if_none_is(chat, cast):
    chat.set_speaker_function(by_topic)
    assert chat.get_current_speaker_function() == "custom"
    assert orders(chat, cast, "@a @b @c a fire", 1) == ["cab"]
    assert orders(chat, cast, "there is a fire", 1) == ["c"]
    assert orders(chat, cast, "all is calm", 1) == ["b"]


def test_a_custom_function_gets_the_history_and_keeps_its_state(cast):
    histories = []

    async def counting(agents, history, state, step):
        histories.append([(message.name, message.text) for message in history])
        state["at"] = state.get("at", 0) + step
        return round_robin_speaker(agents, state["at"])

    chat = InteractiveGroupChat(
        agents=cast.named(*NAMES), speaker_function=counting, speaker_state={"step": 2}
    )
    assert orders(chat, cast, "go", 2) == ["c", "b"]
    assert chat.speaker_state["at"] == 4
    assert histories[1] == [("User", "go"), ("c", "point 1 by c"), ("User", "go")]


def test_a_function_that_needs_a_real_task_is_accepted(chat, cast):
    chat.set_speaker_function(lambda agents, context: context.split()[0])
    assert orders(chat, cast, "c should know", 1) == ["c"]


@pytest.mark.parametrize("bad", [lambda agents, **_: 5, lambda: "a", "loudest-speaker", 5])
def test_a_bad_speaker_function_is_refused_and_changes_nothing(chat, bad):
    with pytest.raises(InvalidSpeakerFunctionError):
        InteractiveGroupChat(agents=chat.agents, speaker_function=bad)
    with pytest.raises(InvalidSpeakerFunctionError):
        chat.set_speaker_function(bad, {"x": 1})
    assert chat.get_current_speaker_function() == "round-robin-speaker"
    assert chat.speaker_state == {"current_index": 0}


def test_bad_weights_and_strategies_are_refused(chat):
    for weights in ({"a": -1}, {"a": "high"}, {"a": float("nan")}, ["a"]):
        with pytest.raises(ValueError, match="0 or more"):
            chat.set_priorities(weights)
    with pytest.raises(ValueError, match="sequential or parallel"):
        chat.set_dynamic_strategy("sideways")


def test_the_speaking_order_can_be_asked_for_any_names(chat, cast):
    assert chat._get_speaking_order(["x", "c", "a"]) == ["x", "c", "a"]
    chat.set_speaker_function(priority_speaker, {"a": 3, "x": 2})
    assert chat._get_speaking_order(["c", "x", "a"]) == ["a", "x", "c"]
    chat.set_speaker_function(by_topic)
    assert chat._get_speaking_order(NAMES) == ["b", "a", "c"]
    chat.set_speaker_function(random_speaker)
    assert sorted(chat._get_speaking_order(NAMES)) == NAMES
    assert cast.order == []


def test_called_directly_each_function_makes_one_pick():
    assert [round_robin_speaker(NAMES, index) for index in range(4)] == ["a", "b", "c", "a"]
    assert {random_speaker(NAMES) for _ in range(50)} == set(NAMES)
    draws = Counter(priority_speaker(["a", "b"], {"a": 3, "b": 1}) for _ in range(2000))
    assert 1400 < draws["a"] < 1600
    assert random_dynamic_speaker(NAMES, "ask @c and @b") == ["c", "b"]
    assert random_dynamic_speaker(NAMES, "ask @c and @b", strategy="sequential") == "c"
    assert random_dynamic_speaker(NAMES) in NAMES
    with pytest.raises(ValueError, match="nobody to pick"):
        random_speaker([])
