from panelist.core.chat.messages import Person, Room
from tests.core.rig import BOB, GENERAL


def thread_of(message):
    return Room("test", "W", message.room.channel, message.id)


async def test_one_persons_thread_needs_no_mention(rig):
    await rig.start(reply_in="thread")
    thread = thread_of(await rig.say("@analyst @critic go"))
    await rig.settled()
    assert await rig.ask("and then?", room=thread) == ["critic"]
    assert await rig.ask("lunch, @Bob?", room=thread) == []
    assert await rig.ask("lunch?", room=thread, mentions_people=True) == []
    assert await rig.ask("me too", room=thread, by=BOB) == []
    assert await rig.ask("and now?", room=thread) == []
    assert "mentioned no agent" in (await rig.command("why", room=thread)).text


async def test_following_a_thread_can_be_switched_off(rig):
    await rig.start(reply_in="thread", follow_threads=False)
    thread = thread_of(await rig.say("@analyst go"))
    await rig.settled()
    assert await rig.ask("and then?", room=thread) == []


async def test_a_direct_message_goes_to_the_team_and_then_to_the_last_speaker(rig):
    await rig.start(reply_in="thread")
    assert await rig.ask("hello", direct=True) == ["analyst", "critic", "writer"]
    await rig.say("@critic you", direct=True)
    await rig.say("more", direct=True)
    await rig.settled()
    assert rig.speakers[3:] == ["critic", "critic"]
    assert {shown.room for shown in rig.board.shown} == {GENERAL}


async def test_a_reply_to_a_persona_addresses_it(rig):
    await rig.start()
    await rig.ask("@critic @writer go")
    assert await rig.ask("why?", by=BOB, reply_to=rig.board.shown[0].id) == ["critic"]


async def test_the_first_person_is_told_once_when_a_second_joins_their_thread(rig):
    await rig.start(reply_in="thread")
    thread = thread_of(await rig.say("@critic go"))
    await rig.settled()
    await rig.say("me too", room=thread, by=BOB)
    await rig.say("and more", room=thread, by=BOB)
    await rig.say("hello?", room=thread)
    await rig.engine.close()
    [(name, text)] = rig.board.whispers
    assert name == "Alice" and "Bob has joined" in text and "`@critic`" in text


async def test_other_bots_start_nothing_unless_listed_and_then_share_the_cap(rig):
    relay = Person("B1", "relay", bot=True)
    await rig.start(max_turns=3, access={"allow_bots": "B1"})
    assert await rig.ask("@analyst hi", by=Person("B2", "other", bot=True)) == []
    await rig.ask("@analyst hi")
    assert await rig.ask("no mention", by=relay, reply_to=rig.board.shown[0].id) == []
    for _ in range(6):
        await rig.ask("@analyst again", by=relay)
    assert (len(rig.speakers), len(rig.notices)) == (3, 1)
    assert await rig.ask("@analyst a person") == ["analyst"]
