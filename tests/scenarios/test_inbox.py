"""Hints, edits, notes, retries, named teams and listening, as people meet them on a platform."""

import json

from tests.scenarios.stage import AGENTS, SHARED, team_file
from tests.support import until

pytestmark = SHARED
TEAM = team_file(agents=f'{AGENTS}\n[teams.review]\nagents = ["writer", "critic"]\n')


async def test_a_misspelt_name_gets_a_hint_and_mending_it_gets_one_answer(chat):
    task = await chat.say("@anlyst is this right?", by="bob")
    await until(lambda: "Did you mean" in str([*chat.server.whispers, *chat.notices]))
    assert not chat.model.requests
    await chat.server.edit(task, "@analyst is this rihgt?")
    await chat.answered(1)
    await chat.server.edit(task, "@analyst is this right?")
    assert [name for name, _ in await chat.settled(by="bob")] == ["analyst"]


async def test_a_note_stays_in_its_channel(chat, shared):
    assert (await chat.slash("remember We launch on 9 May.", by="bob")).public
    await chat.slash("reset")
    for place, knows in ((chat, True), (shared.chat(), False)):
        await place.ask("@analyst when?")
        assert ("9 May" in json.dumps(chat.model.requests[-1].body)) == knows
        assert ("9 May" in (await place.slash("notes")).text) == knows


async def test_a_reaction_has_a_reply_written_again_in_its_place(chat):
    chat.model.script = lambda request: f"Take {len(chat.model.requests)}."
    await chat.ask("@analyst @writer go", 2)
    await chat.server.react(chat.replies[0].id, "🔁", by="bob")
    await until(lambda: chat.said == [("analyst", "Take 3."), ("writer", "Take 2.")])


async def test_a_named_team_by_mention_and_as_the_rooms_team(chat):
    assert await chat.ask("@review look", 2) == ["writer", "critic"]
    await chat.slash("team review")
    await chat.slash("listen all")
    assert sorted(await chat.ask("and this?", 2)) == ["critic", "writer"]
    assert not chat.model.by("analyst")
