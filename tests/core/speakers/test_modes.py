import asyncio
import json
import random

import pytest

from panelist.core.chat.messages import Room
from panelist.core.speakers.directives import GroupChatDirective
from tests.core.rig import BOB
from tests.servers.model import Reply

TEAM = ["analyst", "critic", "writer"]


def scripted(rig, **lines):
    """Each agent says its lines in order, then a fresh remark. `manager` is the manager's model."""

    def script(request):
        own = lines.get(request.agent or "manager")
        return own.pop(0) if own else f"Remark {len(rig.model.requests)} on revenue."

    rig.model.script = script


def seed_draws(monkeypatch, seed):
    """Libraries draw from the global generator too, at moments of their own."""
    monkeypatch.setattr("panelist.core.speakers.ordered.random", random.Random(seed))


def picks(name, instruction=""):
    return json.dumps({"next": name, "instruction": instruction, "finish": False})


async def test_the_second_agent_reads_the_first(rig):
    await rig.start([{"name": "analyst", "description": "Reads the numbers"}, "writer"])
    scripted(rig, analyst=["Q3 rose 12%."])
    assert await rig.ask("@analyst @writer what of Q3?") == ["analyst", "writer"]
    [shown] = rig.model.by("writer")
    assert shown.transcript == "Alice: @analyst @writer what of Q3?\nanalyst: Q3 rose 12%."
    assert "- analyst: Reads the numbers" in shown.system
    assert "@mention" not in shown.system


async def test_round_robin_keeps_the_order_mentioned_and_rotates_the_whole_team(rig):
    await rig.start()
    assert await rig.ask("@writer @analyst @writer go") == ["writer", "analyst"]
    assert await rig.ask("@panel go") == TEAM
    await rig.command("speaker random")
    await rig.command("speaker Round_Robin")
    await rig.restart()
    assert await rig.ask("@panel go") == ["critic", "writer", "analyst"]


async def test_random_shuffles_for_each_task(rig, monkeypatch):
    seed_draws(monkeypatch, 1)
    await rig.start(speaker="random")
    orders = {tuple(await rig.ask("@analyst @critic @writer go")) for _ in range(6)}
    assert len(orders) > 1
    assert all(sorted(order) == TEAM for order in orders)


async def test_priority_is_for_one_room_and_breaks_ties_by_mention(rig):
    await rig.start(["analyst", "critic", {"name": "writer", "priority": 2}])
    await rig.command("speaker priority")
    assert await rig.ask("@critic @analyst @writer go") == ["writer", "critic", "analyst"]
    await rig.command("priority analyst=3")
    assert await rig.ask("@critic @analyst @writer go") == ["analyst", "writer", "critic"]
    assert await rig.ask("@critic @analyst", room=Room("test", "W", "other")) == [
        "critic",
        "analyst",
    ]


async def test_weighted_priority_draws(rig, monkeypatch):
    seed_draws(monkeypatch, 2)
    agents = [{"name": n, "priority": p, "function": str.upper} for n, p in (("a", 3), ("b", 1))]
    await rig.start(agents, speaker="priority", weighted=True, defaults={"max_messages": 1})
    openers = [(await rig.ask("@b @a"))[0] for _ in range(28)]
    assert 28 > openers.count("a") > openers.count("b")


async def test_max_loops_repeats_the_pass_but_not_for_one_agent(rig):
    await rig.start(max_loops=2)
    assert await rig.ask("@analyst @critic go") == ["analyst", "critic"] * 2
    assert await rig.ask("@critic go") == ["critic"]


async def test_dynamic_follows_hand_overs_one_at_a_time(rig):
    await rig.start(speaker="dynamic")
    scripted(rig, analyst=["Margins fell. @writer and @critic, why?"], writer=["Pricing."])
    assert await rig.ask("@analyst go") == ["analyst", "writer", "critic"]
    assert "writer: Pricing." in rig.model.by("critic")[0].transcript
    assert "@critic, @writer" in rig.model.by("analyst")[0].system


async def test_dynamic_in_parallel_calls_all_at_once_and_posts_in_order(rig):
    await rig.start(speaker="dynamic", strategy="parallel")
    critic_asked = asyncio.Event()

    def script(request):
        if request.agent == "critic":
            critic_asked.set()
        slow = Reply([critic_asked, 0.05, "Slow."])
        return {"analyst": "@writer @critic?", "writer": slow, "critic": "Quick."}[request.agent]

    rig.model.script = script
    assert await rig.ask("@analyst go") == ["analyst", "writer", "critic"]
    assert "Slow." not in rig.model.by("critic")[0].transcript


async def test_dynamic_hears_an_addressed_agent_that_nobody_called(rig):
    await rig.start(speaker="dynamic")
    assert sorted(await rig.ask("@analyst @writer go")) == ["analyst", "writer"]


async def test_two_agents_that_always_hand_over_hit_the_cap_and_the_room_is_told(rig):
    await rig.start(speaker="dynamic", max_turns=4)
    other = {"analyst": "critic", "critic": "analyst"}
    rig.model.script = lambda r: f"Figure {len(rig.model.requests)} is off. @{other[r.agent]}"
    assert await rig.ask("@analyst go") == ["analyst", "critic"] * 2
    [notice] = rig.notices
    assert "limit of 4 turns" in notice


@pytest.mark.parametrize(("words", "turns"), [("Thank you so much,", 2), ("Revenue is flat.", 4)])
async def test_agents_that_only_thank_or_repeat_stop_early(rig, words, turns):
    await rig.start(speaker="dynamic", max_turns=20)
    other = {"analyst": "critic", "critic": "analyst"}
    rig.model.script = lambda r: f"{words} @{other[r.agent]}"
    assert len(await rig.ask("@analyst go")) == turns


async def test_the_cap_is_a_ceiling_not_a_quota(rig):
    await rig.start(max_turns=3)
    assert await rig.ask("@critic go") == ["critic"]
    assert await rig.ask("@panel go") == TEAM
    assert rig.notices == []


async def test_a_hand_over_against_an_edge_is_not_followed(rig):
    agents = [
        {"name": "analyst", "can_call": "critic"},
        {"name": "critic", "entry": False},
        "writer",
    ]
    await rig.start(agents, speaker="dynamic")
    scripted(rig, analyst=["Costs doubled. @writer @critic"])
    assert await rig.ask("@analyst go") == ["analyst", "critic"]
    await rig.say("@critic go", by=BOB)
    assert rig.receipt.outcome == "refused"
    assert "only from other agents" in rig.receipt.reason


async def test_debate(rig):
    await rig.start(speaker="debate")
    scripted(rig, analyst=["Buy.", "Still buy.", "Buy; critic dissents."], critic=["Sell.", "No."])
    assert await rig.ask("@analyst @critic well?") == ["analyst", "critic"] * 2 + ["analyst"]
    first, reply = rig.model.by("critic")
    assert "Buy." not in first.transcript
    assert "analyst: Buy." in reply.transcript
    closing = rig.model.by("analyst")[-1]
    assert "critic: No." in closing.transcript
    assert "dissent" in closing.last


async def test_a_debate_keeps_its_last_turn_for_the_conclusion(rig):
    await rig.start(speaker="debate", max_turns=5)
    assert await rig.ask("@panel well?") == [*TEAM, "analyst", "analyst"]
    assert "Close the debate" in rig.model.requests[-1].last


async def test_the_manager_instructs_then_closes(rig):
    agents = [{"name": "analyst", "prompt": "PRIVATE", "description": "Numbers"}, "writer"]
    await rig.start(agents, speaker="manager")
    closing = 'Sure!\n```json\n{"finish": true, "answer": "Ship it."}\n```'
    scripted(rig, manager=[picks("Writr", "Draft it"), closing])
    assert await rig.ask("@panel go") == ["writer", "manager"]
    assert rig.replies[-1] == "Ship it."
    assert rig.model.by("writer")[0].last.endswith("[Panel] Draft it")
    asked = rig.model.by("")[0]
    assert "analyst: Numbers" in asked.system
    assert "PRIVATE" not in asked.system
    assert "response_format" not in asked.body


async def test_the_manager_gets_a_schema_where_the_model_takes_one(rig):
    await rig.start(speaker="manager", manager={"model": "openai/gpt-4o-mini"})
    scripted(rig, manager=[picks("critic"), "finish"])
    assert await rig.ask("@panel go") == ["critic"]
    schema = rig.model.by("")[0].body["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["next"]["enum"] == [*TEAM, "nobody"]


async def test_a_useless_manager_is_retried_once_and_then_replaced(rig):
    await rig.start(speaker="manager")
    scripted(rig, manager=["TERMINATE", "analyst or critic", picks("oracle"), "hmm"])
    assert await rig.ask("@writer go") == ["writer"]
    assert len(rig.model.by("")) == 4
    assert "fell back to the next addressed agent" in (await rig.command("why")).text


async def test_custom_speakers_and_managers_are_modes(rig):
    def last_first(agents, context, state, **kwargs):
        state["asked"] = [*state.get("asked", []), context]
        return agents[-1]

    def twice(state):
        done = state.round_index == 2
        return GroupChatDirective.finish("Enough.") if done else "critic"

    await rig.start(speakers={"last-first": last_first}, managers={"twice": twice})
    await rig.command("speaker Last First")
    assert await rig.ask("@analyst @writer") == ["writer", "analyst"]
    settings = (await rig.store.rooms.get(rig.message("").room)).settings
    assert settings["state:last-first"] == {"asked": ["@analyst @writer"] * 2}
    await rig.command("speaker twice")
    assert await rig.ask("@analyst") == ["critic", "critic", "manager"]


@pytest.mark.parametrize("broken", [lambda agents: 1 / 0, lambda agents: "stranger"])
async def test_a_broken_speaker_function_falls_back_to_the_order_mentioned(rig, broken):
    await rig.start(speakers={"broken": broken}, speaker="broken")
    assert await rig.ask("@writer @analyst") == ["writer", "analyst"]
    assert "the speaker function" in (await rig.command("why")).text


@pytest.mark.parametrize("fields", [{"agent_name": 1}, {"instruction": 1}, {"final_message": 1}])
async def test_a_directive_that_is_not_text_is_named_and_falls_back(rig, fields):
    await rig.start(managers={"odd": lambda state: GroupChatDirective(**fields)}, speaker="odd")
    assert await rig.ask("@writer @analyst") == ["writer", "analyst"]
    assert f"{next(iter(fields))} is text, not int" in (await rig.command("why")).text


async def test_a_directive_may_have_none_for_its_instruction(rig):
    def once(state):
        return None if state.round_index else GroupChatDirective.speak("critic", None)

    await rig.start(managers={"once": once}, speaker="once")
    assert (await rig.ask("@writer"), rig.notices) == (["critic"], [])


async def test_a_stop_phrase_and_a_termination_function_end_it(rig):
    await rig.start(stop_phrase="APPROVED", termination=lambda said: said[-1].text == "Halt.")
    scripted(rig, analyst=["Approved, go on.", "Fine."], critic=["Halt."])
    assert await rig.ask("@analyst @critic @writer") == ["analyst"]
    assert await rig.ask("@analyst @critic @writer") == ["analyst", "critic"]


async def test_a_pass_shows_nothing_even_when_streamed_in_pieces(rig):
    rig.board.preview_interval = 0
    await rig.start()
    scripted(rig, critic=[Reply(["[pa", 0.1, "ss]", 0.1])])
    assert await rig.ask("@critic @writer") == ["writer"]
    assert not any("[" in preview for preview in rig.board.previews)
    assert "pass" not in rig.model.by("writer")[0].transcript


@pytest.mark.parametrize("seed", range(18))
async def test_any_replies_end_within_the_cap_and_on_the_edges(rig, seed):
    rng = random.Random(seed)
    names = ["a", "b", "c", "d"]
    edges = {name: rng.sample(names, rng.randint(0, 3)) for name in names}
    entry = {name: name == "a" or rng.random() < 0.5 for name in names}
    mode = ["round-robin", "random", "priority", "dynamic", "manager", "debate"][seed % 6]
    cap = rng.randint(1, 7)
    await rig.start(
        [{"name": name, "can_call": edges[name], "entry": entry[name]} for name in names],
        speaker=mode,
        strategy=rng.choice(["sequential", "parallel"]),
        max_turns=cap,
        max_loops=rng.randint(1, 9),
    )

    def script(request):
        anyone = rng.choice([*names, "stranger"])
        if not request.agent:
            return picks(anyone)
        if request.tools and rng.random() < 0.3:
            return Reply(calls=[("SendMessage", {"recipient": anyone, "message": "Well?"})])
        words = f"Figure {rng.random()} @{anyone} @{rng.choice(names)}"
        return rng.choice([words, words, words, "[pass]", Reply(status=401)])

    rig.model.script = script
    turns = [t for t in await rig.engine.ask(rig.message("@panel go")) if t.kind != "notice"]
    assert 1 <= len(turns) <= cap
    for index, turn in enumerate(turns):
        if turn.caller:
            assert turn.agent in edges[turn.caller]
        else:
            assert entry[turn.agent] or any(turn.agent in edges[t.agent] for t in turns[:index])
