"""People's roles, wherever they write."""

from panelist.core.chat.messages import Person
from tests.servers.inbox import team_of


async def test_a_listed_role_is_known_in_history_direct_messages_and_commands(rig, server):
    staff = server.give_role("bob", "staff")
    rig.inbox.team = team_of("analyst", access={"allow_people": staff})
    await server.say("missed, with no mention", by="bob")
    await rig.listen()
    await rig.heard("live", by="bob")
    await rig.heard("direct", by="bob", channel="dm")
    await server.slash("status", by="bob")
    people = [message.author for message in rig.inbox.messages] + [rig.inbox.commands[0][1]]
    assert [staff in person.groups for person in people] == [True] * 4
    assert staff not in (await rig.heard("direct", by="carol", channel="dm")).author.groups


async def test_a_person_is_looked_up_afresh(rig, server):
    worker, bob = await rig.open(), Person(server.id_of("bob"), "bob")
    staff = server.give_role("bob", "staff")
    assert staff in (await worker.refresh_person(rig.room(), bob)).groups
    server.world.departed.add(bob.id)
    assert await worker.refresh_person(rig.room(), bob) is None
