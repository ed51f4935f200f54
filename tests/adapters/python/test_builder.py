import pytest

from panelist import (
    Agent,
    AgentNotFoundError,
    ConfigError,
    GroupChatBuilder,
    GroupChatDirective,
    GroupChatManager,
    InteractiveGroupChat,
)
from tests.core.speakers.decide import panel


@pytest.fixture
def builder(cast):
    return (
        GroupChatBuilder.new()
        .participant("poet", cast("poet"))
        .participant_described("editor", "Cuts lines", cast("editor"))
    )


def said(result):
    return [(message.name, message.text) for message in result]


def test_round_robin_goes_on_to_max_rounds_in_every_run(builder, cast):
    chat = builder.round_robin().max_rounds(3).build()
    result = chat.run("A haiku")
    assert said(result) == [
        ("User", "A haiku"),
        ("poet", "point 1 by poet"),
        ("editor", "point 2 by editor"),
        ("poet", "point 3 by poet"),
    ]
    assert cast.shown[2] == "User: A haiku\npoet: point 1 by poet\neditor: point 2 by editor"
    assert (result.text, len(result)) == ("point 3 by poet", 4)
    assert str(result).startswith("User: A haiku\n\npoet: point 1")
    assert len(chat.run("Another")) == 4
    assert "point 3 by poet" in cast.shown[3]


def test_the_default_is_round_robin_under_a_cap(builder, cast):
    result = builder.build().run("A haiku")
    assert cast.order == ["poet", "editor"] * 5
    assert "limit of 10 turns" in result.notices[0]


def test_mentions_narrow_a_run(builder, cast):
    chat = builder.build()
    chat.run("@editor alone")
    assert cast.order == ["editor"]
    with pytest.raises(AgentNotFoundError):
        chat.run("@editr alone")


def test_participants_come_as_pairs_a_mapping_or_themselves(cast):
    builder = GroupChatBuilder().participants([("a", Agent("other")), cast("b")])
    assert builder.participants({"c": lambda _: "hi"}).build().team.names == ["a", "b", "c"]


def test_a_manager_function_is_told_the_state_and_closes_under_its_name(builder, cast):
    states = []

    def manager(state):
        states.append(state)
        if state.round_index == 0:
            return GroupChatDirective.speak("editor", "Set the theme")
        return "poet" if state.round_index == 1 else GroupChatDirective.finish("Print it")

    result = builder.manager_fn(manager).manager_name("publisher").build().run("A haiku")
    assert cast.order == ["editor", "poet"]
    assert "Set the theme" in cast.shown[0] and "Set the theme" not in cast.shown[1]
    assert said(result)[-1] == ("publisher", "Print it")
    assert states[1].task == "A haiku"
    assert states[1].participants == {"poet": "poet", "editor": "Cuts lines"}
    assert said(states[1].conversation) == [("User", "A haiku"), ("editor", "point 1 by editor")]


async def test_a_manager_class_may_be_async_and_cannot_pass_the_cap(builder, cast):
    class Tireless(GroupChatManager):
        async def select(self, state):
            return GroupChatDirective.speak("editor")

    await builder.manager(Tireless()).max_rounds(3).build().arun("A haiku")
    assert cast.order == ["editor"] * 3


def test_a_manager_model_reads_the_descriptions_and_answers_in_json(builder, cast, model):
    answers = iter(['```json\n{"next": "editor"}\n```', '{"finish": true, "answer": "Done"}'])
    model.script = lambda request: next(answers)
    result = builder.manager_agent(Agent("chief", prompt="Be strict.")).build().run("A haiku")
    assert said(result)[1:] == [("editor", "point 1 by editor"), ("chief", "Done")]
    assert "Be strict." in model.requests[0].system
    assert "- editor: Cuts lines" in model.requests[0].system
    assert "point 1 by editor" in model.requests[1].transcript


def test_a_function_agent_can_manage_in_words(builder, cast):
    answers, questions = iter(["hmm", '{"next": "editor"}', "what?", "eh?", "done"]), []

    def chief(question):
        questions.append(question)
        return next(answers)

    builder.manager_agent(chief).build().run("A haiku")
    assert cast.order == ["editor", "poet"]
    assert "- editor: Cuts lines" in questions[0] and "User: A haiku" in questions[0]


def test_the_last_choice_of_manager_wins(builder, cast):
    builder.manager_fn(lambda state: None).round_robin().max_rounds(2).build().run("A haiku")
    assert cast.order == ["poet", "editor"]


def test_the_termination_condition_is_asked_before_each_turn(builder, cast):
    lengths = []

    def enough(messages):
        lengths.append(len(messages))
        return messages[-1].name == "editor"

    result = builder.termination_condition(enough).build().run("A haiku")
    assert (cast.order, lengths, result.notices) == (["poet", "editor"], [1, 2, 3], [])


def test_the_conversation_is_the_output_unless_it_is_made_intermediate(cast):
    def run(route):
        return route(GroupChatBuilder().participants(cast.named("a", "b")).max_rounds(2)).run("go")

    for result in (run(lambda b: b.build()), run(lambda b: b.output_from(["a"]).build())):
        assert [message.name for message in result.output] == ["User", "a", "b"]
        assert result.intermediate_output is None
    result = run(lambda b: b.intermediate_output_from(["b"]).build())
    assert (result.output, result.intermediate_output) == (None, result.messages)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda b: GroupChatBuilder(), "at least one participant"),
        (lambda b: b.participant("poet", Agent("x")), "two agents"),
        (lambda b: b.participant("a/b", Agent("x")), "cannot be mentioned"),
        (lambda b: b.participant("x", 5), "cannot take part"),
        (lambda b: b.max_rounds(0), "max_rounds"),
        (lambda b: b.manager("poet"), "is no manager"),
        (lambda b: b.termination_condition(5), "termination"),
        (lambda b: b.output_from(["poets"]), "Did you mean poet"),
        (lambda b: b.intermediate_output_from(["x"]), "no participant"),
        (lambda b: b.output_from(["poet"]).intermediate_output_from(["editor"]), "not both"),
    ],
)
def test_mistakes_are_raised_by_build(builder, spoil, words):
    spoilt = spoil(builder)
    with pytest.raises(ConfigError, match=words):
        spoilt.build()


def test_a_built_chat_takes_part_in_another_with_its_last_reply(builder, cast):
    desk = builder.name("desk").max_rounds(2).build()
    outer = GroupChatBuilder().participants([desk, cast("printer")]).max_rounds(3).build()
    result = outer.run("A haiku")
    assert cast.order == ["poet", "editor", "printer", "poet", "editor"]
    assert said(result)[1:3] == [("desk", "point 2 by editor"), ("printer", "point 3 by printer")]
    assert "point 1 by poet" not in cast.shown[2]
    assert cast.shown[3].count("A haiku") == 1 and "point 3 by printer" in cast.shown[3]


def test_a_nested_chat_carries_nothing_from_one_room_to_another(builder, cast):
    desk = builder.name("desk").max_rounds(1).build()
    InteractiveGroupChat(agents=[desk]).run("@desk a secret")
    InteractiveGroupChat(agents=[desk]).run("@desk hello")
    assert "secret" in cast.shown[0] and "secret" not in cast.shown[1]


def test_a_chat_that_decides_returns_its_decision(model):
    model.script = panel.script()
    builder = GroupChatBuilder().participants([Agent(name) for name in panel.EVIDENCE])
    result = builder.decide().build().run(panel.QUESTION)
    assert (result.decision.choice, set(result.decision.ruled_out)) == ("Rome", {"Oslo", "Lima"})
    assert "Decision: Rome" in result.text
    assert builder.round_robin().max_rounds(1).build().run("Hello").decision is None


def test_a_named_team_answers_without_the_others(cast):
    builder = GroupChatBuilder().participants(cast.named("a", "b", "c")).max_rounds(2)
    builder.team_settings({"teams": {"pair": {"agents": ["b", "c"]}}}).build().run("@pair go")
    assert cast.take_order() == ["b", "c"]
