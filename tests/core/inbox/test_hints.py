import pytest

from tests.support import until


@pytest.mark.parametrize(
    ("text", "direct", "hint"),
    [
        ("@anlyst look at this", False, "Did you mean @analyst?"),
        ("what do you think, @Writter?", True, "Did you mean @writer?"),
        ("@panel @anlyst look", False, "Did you mean @analyst?"),
        ("@pannel look", False, "Did you mean @panel?"),
        ("@reveiw look", False, "Did you mean @review?"),
        ("@critic look", False, "no longer on the team"),
        ("@lawyer look", True, "The agents are @analyst, @writer."),
        ("@panel summarize", False, "`/panel summary`"),
        ("@panel Summarise.", False, "`/panel summary`"),
        ("@panel speakr debate", False, "`/panel speaker debate`"),
        ("@panel summarize 7d", False, "`/panel summary 7d`"),
        ("@panel lisen all", False, "`/panel listen all`"),
        ("@panel retyr", False, "`/panel retry`"),
        ("@panel remeber We ship in May", False, "`/panel remember We ship in May`"),
        ("@panel shedule every monday 9:00: sum up", False, "`/panel schedule every monday"),
        ("/statsu", True, "`/panel status`"),
    ],
)
async def test_a_near_miss_gets_a_private_hint_and_costs_nothing(rig, text, direct, hint):
    await rig.start(teams={"review": {"agents": ["critic", "writer"]}})
    await rig.command("agent remove critic")
    await rig.say(text, direct=direct)
    assert rig.receipt.outcome == "refused" and await rig.store.tasks.count_open() == 0
    await until(lambda: rig.board.whispers)
    assert hint in rig.board.whispers[0][1] and not rig.board.shown


@pytest.mark.parametrize(
    ("text", "direct", "outcome"),
    [
        ("@bob lunch?", False, "history"),
        ("/statsu", False, "history"),
        ("what does @property do?", True, "task"),
        ("/usr/bin is full", True, "task"),
        ("@panel what would @patel say?", False, "task"),
        ("@panel speak French", False, "task"),
        ("@panel hello", False, "task"),
        ("@panel summarize the thread", False, "task"),
        ("@panel member counts by country", False, "task"),
        ("@panel instruction manuals are long", False, "task"),
        ("@panel reschedule tomorrow 9:00: the call", False, "task"),
        ("@panel why?", False, "task"),
        ("@panel continue", False, "task"),
        ("@panel retry", False, "task"),
        ("@panel team", False, "task"),
        ("@panel model railways", False, "task"),
        ("@panel summary please", False, "task"),
        ("@panel forget it", False, "task"),
        ("@panel listen carefully", False, "task"),
        ("@panel remember the launch?", False, "task"),
        ("/Help", True, "command"),
    ],
)
async def test_what_only_resembles_a_near_miss(rig, text, direct, outcome):
    await rig.start()
    rig.engine.wind_down()
    await rig.say(text, direct=direct)
    assert rig.receipt.outcome == outcome


async def test_a_near_miss_beside_a_real_mention_does_not_stop_the_answer(rig):
    await rig.start()
    assert await rig.ask("@writer @anlyst @bob hi") == ["writer"]
    await until(lambda: rig.board.whispers)
    assert rig.board.whispers == [("Alice", "There is no agent @anlyst. Did you mean @analyst?")]


async def test_an_agent_that_left_the_team_file_gets_a_hint(rig):
    await rig.start(["lawyer", "writer"])
    await rig.ask("@lawyer hello")
    await rig.start(["writer"])
    await rig.say("@lawyer and now?")
    await until(lambda: rig.board.whispers)
    assert "no longer on the team" in rig.board.whispers[0][1]
