"""Hints, edits, notes, summaries, retries, teams, listening and characters on each platform."""

import json

from tests.core.team.test_cards import V2, png
from tests.scenarios.stage import AGENTS, SHARED, team_file
from tests.servers.model import Reply
from tests.support import until

pytestmark = SHARED
TEAM = team_file(
    agents=f'{AGENTS}\n[teams.review]\nagents = ["writer", "critic"]\n',
    access='models = ["openai/my_model:3b"]',
)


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


async def test_a_typed_note_keeps_its_people_and_links(chat):
    bob = chat.server.mention("bob")
    await chat.say(f"@panel remember {bob} owns a_b and https://example.com/x?a=1&b=2")
    await chat.notice("saved note 1")
    await chat.ask("@analyst who?")
    assert (
        "bob owns a_b and https://example.com/x?a=1&b=2" in chat.model.requests[-1].system.lower()
    )


async def test_a_summary_reads_the_channels_threads_and_no_other_room(chat, shared):
    await shared.chat().ask("@analyst the merger is secret")
    await chat.server.say("the salary is secret", channel="dm", by="carol")
    first = await chat.say("Where do we launch?")
    await chat.say("In Lisbon, agreed.", thread=first, by="bob")
    await chat.ask("@writer noted?")
    await chat.slash("summary 7d")
    request = await until(lambda: [r for r in chat.model.requests if "three headings" in r.last])
    assert ("Lisbon" in request[0].transcript, "secret" in str(request[0].body)) == (True, False)


async def test_a_cut_reply_is_continued_where_it_stands(chat):
    chat.model.script = lambda request: Reply(["First half."], finish="length")
    task = await chat.say("@writer go")
    await chat.answered(1)
    chat.model.script = lambda request: "Second half."
    await chat.say("@panel continue", thread=chat.where(task))
    await chat.answered(2)
    assert chat.said[1] == ("writer", "Second half.")
    assert chat.replies[1].thread == chat.where(task)


async def test_a_rooms_model_is_typed_and_touches_no_other_room(chat, shared):
    await chat.say("@panel model openai/my_model:3b")
    await chat.notice("model to")
    for place in (chat, shared.chat()):
        await place.ask("@writer hi")
    assert [r.body["model"] for r in chat.model.by("writer")] == ["my_model:3b", "scripted"]


async def test_one_agent_joins_in_unasked_and_why_explains_it(chat):
    choices = ['{"next": "nobody"}', '{"next": "writer", "reason": "a draft is wanted"}']
    chat.model.script = lambda r: "A draft." if r.agent == "writer" else choices.pop(0)
    await chat.slash("listen relevant")
    await chat.say("nice weather")
    await until(lambda: len(choices) == 1)
    await chat.say("could someone draft the post?", by="bob")
    await chat.answered(1)
    assert (chat.said, chat.notices[1:]) == ([("writer", "A draft.")], [])
    assert "a draft is wanted" in (await chat.slash("why")).text


async def test_an_imported_character_greets_and_answers(chat):
    await chat.say("@panel agent import", files=[("sera.png", "image/png", png(chara=V2))])
    notice = await chat.notice("from a character card")
    assert ("avatar=URL" in notice) == chat.on_slack
    assert [m.name for m in chat.seen if "Welcome" in m.text] == ["Sera O'Neil"]
    await chat.say("@sera-oneil hello", by="bob")
    await until(lambda: "trusts bob" in str([r.system for r in chat.model.requests]).lower())
    await chat.slash("agent remove sera-oneil")
