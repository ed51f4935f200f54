import base64
import io
import json
import threading
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from aiohttp import test_utils, web

from panelist import (
    Agent,
    AgentNotFoundError,
    ConfigError,
    GroupChatDirective,
    InteractiveGroupChat,
    InteractiveGroupChatError,
    InvalidTaskFormatError,
    NoMentionedAgentsError,
)
from tests.adapters.python.cast import picture, pictures_in, speakers
from tests.core.speakers.decide import panel


def test_the_addressed_agents_answer_in_order_and_each_reads_the_others(cast):
    chat = InteractiveGroupChat(agents=cast.named("baker", "miller", "farmer"))
    history = chat.run("@farmer and @baker, why is bread dear?")
    assert cast.order == ["farmer", "baker"]
    assert cast.shown == [
        "User: @farmer and @baker, why is bread dear?",
        "User: @farmer and @baker, why is bread dear?\nfarmer: point 1 by farmer",
    ]
    assert history.split("\n\n")[1:] == [
        "User: @farmer and @baker, why is bread dear?",
        "farmer: point 1 by farmer",
        "baker: point 2 by baker",
    ]


def test_a_later_task_sees_and_returns_the_earlier_ones(cast):
    chat = InteractiveGroupChat(agents=cast.named("baker", "miller"))
    first = chat.run("@baker one")
    assert chat.run("@miller two").startswith(first)
    assert cast.shown[1] == "User: @baker one\nbaker: point 1 by baker\nUser: @miller two"


def test_chats_share_neither_id_nor_history(cast):
    one, two = (InteractiveGroupChat(agents=[cast("baker")]) for _ in range(2))
    one.run("@baker a secret")
    assert "secret" not in two.run("@baker hello") + cast.shown[1]
    assert one.id != two.id


def test_model_agents_get_their_prompt_their_model_the_roster_and_the_protocol(model):
    agents = [
        Agent(agent_name="Pensions", system_prompt="You know pensions.", model_name="gpt-4"),
        Agent(agent_name="Duties", system_prompt="You know duties.", llm="gpt-3.5-turbo"),
        Agent(name="Clerk", description="Keeps the minutes"),
    ]
    chat = InteractiveGroupChat(
        id="desk-7", name="Money desk", description="Plain advice", agents=agents, interactive=True
    )
    assert model.requests == []
    history = chat.run("Can I retire?\n- age: 61\n\n@Pensions @duties @Clerk please advise.")
    first, second, third = model.requests
    assert speakers(model) == ["Pensions", "Duties", "Clerk"]
    assert [r.body["model"] for r in model.requests] == ["gpt-4", "gpt-3.5-turbo", "scripted"]
    assert "You know pensions." in first.system and "You know duties." not in first.system
    for expected in ("Money desk", "Plain advice", "- Duties", "Keeps the minutes", "synthesize"):
        assert expected in first.system
    assert "Point 1 from Pensions." in second.transcript
    assert "Pensions: Point 1 from Pensions.\nDuties: Point 2 from Duties." in third.transcript
    assert history.startswith("System: Money desk: Plain advice")
    assert "Pensions (You know pensions.)" in history
    assert (chat.id, agents[0].system_prompt) == ("desk-7", "You know pensions.")


def test_max_loops_repeats_the_pass_but_not_a_lone_agent(cast):
    chat = InteractiveGroupChat(agents=cast.named("a", "b", "c", "d"), max_loops=3)
    chat.run("@a @b @c @d go")
    assert cast.take_order() == ["a", "b", "c", "d"] * 3
    chat.run("@b go")
    assert cast.order == ["b"]


def test_max_turns_ends_a_discussion_and_the_history_says_so(cast):
    chat = InteractiveGroupChat(agents=cast.named("a", "b"), max_loops=9, max_turns=3)
    assert "System: The discussion reached its limit of 3 turns" in chat.run("@a @b go")
    assert cast.order == ["a", "b", "a"]
    chat.output_type = "final"
    assert chat.run("@a @b again") == "point 6 by a"


def test_any_callable_is_an_agent():
    async def slow(transcript):
        """Takes its time."""
        return "at last"

    def greet(word, transcript):
        return word

    class Oracle:
        async def __call__(self, transcript):
            return 42

    class Runner:
        name = "runner"

        def run(self, task):
            return "ran"

    agents = [slow, partial(greet, "hi"), Oracle(), Runner(), Agent("quick", llm=lambda _: "now")]
    chat = InteractiveGroupChat(agents=agents, output_type="list")
    replies = chat.run("@panel go")[2:]
    assert replies == ["slow: at last", "greet: hi", "Oracle: 42", "runner: ran", "quick: now"]
    assert chat.team.agents[0].description == "Takes its time."


@pytest.mark.parametrize("error", [ValueError("no flour"), SystemExit(1), KeyboardInterrupt()])
def test_an_agent_that_fails_leaves_a_notice_and_the_next_goes_on(cast, error):
    def broken(transcript):
        raise error

    chat = InteractiveGroupChat(agents=[broken, cast("baker")], output_type="list")
    notice, reply = chat.run("@broken @baker go")[2:]
    assert notice.startswith("System: broken could not answer")
    assert type(error).__name__ in notice
    assert (reply, cast.shown) == ("baker: point 1 by baker", ["User: @broken @baker go"])


def test_the_agents_can_be_changed_between_tasks(cast):
    chat = InteractiveGroupChat(agents=[cast("baker")])
    chat.run("@baker one")
    chat.agents.append(cast("miller"))
    chat._update_agent_prompts()
    chat._setup_conversation_context()
    history = chat.run("@miller two")
    assert "point 1 by baker" in cast.shown[1]
    assert history.count("System:") == 1 and "- miller" in history


@pytest.mark.parametrize(
    ("task", "error", "words"),
    [
        ("@bakr hello", AgentNotFoundError, "Did you mean @baker"),
        ("Good morning all", NoMentionedAgentsError, "@baker"),
        ("write to jo@baker.com about `@baker`", NoMentionedAgentsError, "@baker"),
        ("", NoMentionedAgentsError, "@baker"),
        ("@one@two", InvalidTaskFormatError, "one @"),
        (None, InvalidTaskFormatError, "NoneType"),
    ],
)
def test_a_bad_task_is_refused_and_leaves_no_trace(cast, task, error, words):
    chat = InteractiveGroupChat(agents=[cast("baker")], output_type="list")
    with pytest.raises(error, match=words):
        chat.run(task)
    assert issubclass(error, InteractiveGroupChatError)
    assert len(chat.run("@baker hello")) == 3
    assert cast.shown == ["User: @baker hello"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"agents": []}, "at least one agent"),
        ({"max_loops": 0}, "max_loops"),
        ({"max_turns": 0}, "max_turns"),
        ({"output_type": "jsn"}, "Did you mean json"),
        ({"agents": [Agent("a"), Agent("A")]}, "two agents"),
        ({"agents": [lambda transcript: ""]}, "a lambda has no name"),
        ({"agents": ["baker"]}, "cannot take part"),
        ({"speaker_state": {"seen": set()}}, "JSON"),
        ({"speaker_state": {"strategy": "both"}}, "sequential or parallel"),
    ],
)
def test_a_bad_chat_is_refused_when_it_is_made(arguments, words):
    with pytest.raises(ValueError, match=words):
        InteractiveGroupChat(**{"agents": [Agent("a")], **arguments})


def test_mentions_are_extracted_under_the_agents_own_names():
    chat = InteractiveGroupChat(agents=[Agent("TaxDesk"), Agent("pay-roll")])
    assert chat._extract_mentions("@pay-roll, @taxdesk, @TaxDesk, @x") == ["pay-roll", "TaxDesk"]
    assert chat._extract_mentions("") == []
    chat._validate_initialization()


def test_every_output_type_holds_the_same_history(cast):
    reply = 'a <b> & "c"\né'

    def run(output_type):
        return InteractiveGroupChat(agents=[cast("a", reply)], output_type=output_type).run("@a go")

    def pairs(records):
        assert all(record["timestamp"] for record in records)
        return [(record["role"], record["content"]) for record in records[1:]]

    said = [("User", "@a go"), ("a", reply)]
    assert run("string") == run("str") == run("all") == "\n\n".join(run("list"))
    assert run("list")[1:] == ["User: @a go", f"a: {reply}"]
    assert pairs(run("dict")) == pairs(run("dictionary")) == said
    assert pairs(json.loads(run("json"))) == pairs(yaml.safe_load(run("yaml"))) == said
    tree = ElementTree.fromstring(run("xml"))
    assert pairs([{field.tag: field.text for field in message} for message in tree]) == said
    assert run("final") == run("last") == run("str-all-except-first") == reply
    assert (run("list-final"), run("dict-final")) == ([reply], (reply, reply))
    assert [record["role"] for record in run("dict-all-except-first")] == ["a"]


@asynccontextmanager
async def picture_host():
    async def handle(request):
        return web.Response(body=picture(), content_type="image/png")

    app = web.Application()
    app.router.add_get("/plot", handle)
    async with test_utils.TestServer(app) as server:
        yield str(server.make_url(""))


async def test_pictures_reach_the_model_from_a_path_a_url_and_a_data_url(model):
    Path("plot.png").write_bytes(picture())
    inline = f"data:image/png;base64,{base64.b64encode(picture()).decode()}"
    chat = InteractiveGroupChat(agents=[Agent("seer"), Agent("blind", model="gpt-3.5-turbo")])
    async with picture_host() as host:
        await chat.arun("@seer @blind look", img="plot.png", imgs=[inline, f"{host}/plot"])
        with pytest.raises(ConfigError, match=r"cannot download gone \(404\)"):
            await chat.arun("@seer look", img=f"{host}/gone")
    await chat.arun("@seer thanks")
    seer, blind, later = model.requests
    assert [url[:11] for url in pictures_in(seer)] == ["data:image/"] * 3
    assert pictures_in(blind) == []
    assert len(pictures_in(later)) == 3  # A follow-up is shown the pictures again.
    assert "plot.png" in blind.transcript


def test_a_missing_picture_is_named(cast):
    chat = InteractiveGroupChat(agents=[cast("seer")])
    with pytest.raises(ConfigError, match=r"cannot read plot\.png \(No such file"):
        chat.run("@seer look", img="plot.png")
    assert cast.order == []


def test_a_manager_picks_for_a_task_with_no_mention(cast):
    def manager(state):
        return GroupChatDirective.finish() if state.round_index else "miller"

    InteractiveGroupChat(agents=cast.named("baker", "miller"), manager=manager).run("Who grinds?")
    assert cast.order == ["miller"]


def test_a_manager_model_picks_for_a_task_with_no_mention(cast, model):
    answers = iter(['{"next": "miller"}', '{"finish": true}'])
    model.script = lambda request: next(answers)
    chat = InteractiveGroupChat(agents=cast.named("baker", "miller"), speaker_function="manager")
    chat.run("Who grinds?")
    assert cast.order == ["miller"]


def test_the_terminal_session_shares_the_chats_history_and_choices(cast, monkeypatch, capsys):
    chat = InteractiveGroupChat(agents=cast.named("baker", "miller"), interactive=True)
    chat.run("@baker before")
    lines = ["?", "@nobody hi", "@miller during", "speaker", "2", "/panel priority miller=4"]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join([*lines, "quit", "@baker never\n"])))
    chat.start_interactive_session()
    screen = capsys.readouterr().out
    for expected in ("@baker", "exit or quit", "There is no agent @nobody", "point 2 by miller"):
        assert expected in screen
    assert "before" in cast.shown[1]
    assert chat.get_current_speaker_function() == "random-speaker"
    assert chat.speaker_state["priorities"] == {"miller": 4}
    chat.set_speaker_function("round-robin-speaker")
    history = chat.run("@baker @miller after")
    assert cast.order == ["baker", "miller", "baker", "miller"]
    assert "User: @miller during\n\nmiller: point 2 by miller" in history


def test_the_terminal_session_needs_interactive(cast):
    with pytest.raises(InteractiveGroupChatError, match="interactive=True"):
        InteractiveGroupChat(agents=[cast("baker")]).start_interactive_session()


def test_tasks_from_many_threads_take_turns(cast):
    chat = InteractiveGroupChat(agents=cast.named("a", "b"))
    threads = [threading.Thread(target=chat.run, args=(f"@a @b {n}",)) for n in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert cast.order == ["a", "b"] * 8


def test_decide_mode_leaves_the_latest_runs_decision(model):
    model.script = panel.script()
    agents = [Agent(name) for name in panel.EVIDENCE]
    chat = InteractiveGroupChat(agents=agents, speaker_function="decide", output_type="final")
    assert "Decision: Rome" in chat.run(panel.QUESTION)
    assert (chat.decision.choice, chat.decision.votes["Rome"]) == ("Rome", 3)
    chat.set_speaker_function("round-robin")
    chat.run("@analyst thanks")
    assert chat.decision is None


@pytest.mark.parametrize(
    ("line", "said", "decided"),
    [("Review: 30d", "asked to review", True), ("Vote: 5m", "nobody can vote", False)],
)
def test_a_review_or_a_vote_that_cannot_happen_is_logged(model, caplog, line, said, decided):
    model.script = panel.script()
    agents = [Agent(name) for name in panel.EVIDENCE]
    chat = InteractiveGroupChat(agents=agents, speaker_function="decide", output_type="final")
    chat.run(f"{panel.QUESTION}\n{line}")
    assert said in caplog.text
    assert (chat.decision is not None) == decided


def test_a_named_team_answers_in_its_own_mode(model):
    model.script = panel.script()
    settings = {"teams": {"board": {"agents": ["critic", "writer"], "speaker": "decide"}}}
    agents = [Agent(name) for name in panel.EVIDENCE]
    chat = InteractiveGroupChat(agents=agents, team_settings=settings)
    chat.run(f"@board {panel.QUESTION}")
    assert [ballot.agent for ballot in chat.decision.ballots] == ["critic", "writer"]
