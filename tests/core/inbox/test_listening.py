import pytest

from panelist.core.chat.messages import Person, Room
from panelist.core.inbox.listening import read_names
from panelist.core.team import Team

TEAM = Team(
    agents=[{"name": "analyst", "display_name": "Data Analyst"}, {"name": "writer"}],
    teams={"review": {"agents": "writer"}},
)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Writer, draft it", ["writer"]),
        ("writer: go", ["writer"]),
        ("writer", ["writer"]),
        ("hey writer draft it", ["writer"]),
        ("OK writer - your turn", ["writer"]),
        ("analyst what do you think", ["analyst"]),
        ("**Data Analyst** can you check?", ["analyst"]),
        ("Any thoughts, writer?", ["writer"]),
        ("We ship today. Analyst and writer, get ready.", ["analyst", "writer"]),
        ("Thanks, writer!", ["writer"]),
        ("review, have a look", ["review"]),
        ("writer draft a tweet", ["writer"]),
        ("what do you think analyst?", ["analyst"]),
        ("did you ask the analyst?", []),
        ("analyst review is on Monday", []),
        ("The writer left.", []),
        ("Writer is a hard job", []),
        ("analyst can do that", []),
        ("writers, unite", []),
        ("hey writer's block is real", []),
        ("We need a designer, writer, and tester", []),
        ("> writer, draft it", []),
        ("`writer: go`", []),
        ("see writer.py, please", []),
    ],
)
def test_a_name_counts_only_where_it_addresses_someone(text, names):
    found = read_names(text, TEAM)
    assert [*found.agents, *found.teams] == names


async def test_each_room_listens_in_its_own_way(rig):
    await rig.start()
    other = Room("test", "W", "other")
    assert await rig.ask("writer, draft it") == []
    await rig.say("@panel listen names")
    assert await rig.ask("writer, draft it") == ["writer"]
    assert await rig.ask("the writer left") == []
    assert "by name" in (await rig.command("why")).text
    await rig.command("listen all", room=other)
    assert await rig.ask("good morning", room=other) == ["analyst", "critic", "writer"]
    assert await rig.ask("critic, and you?", room=other) == ["critic"]
    assert await rig.ask("beep", room=other, by=Person("B1", "bot", bot=True)) == []
    assert await rig.ask("good morning") == []
