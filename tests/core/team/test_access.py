from dataclasses import replace

import pytest

from panelist.core.chat.messages import Person, Room
from tests.core.rig import BOB, GENERAL


@pytest.mark.parametrize(
    ("access", "person", "key"),
    [
        ({}, Person("U7", "G", guest=True), "access.guests"),
        ({}, Person("U7", "O", outsider=True), "access.outsiders"),
        ({"deny_people": "U2", "allow_people": "U2"}, BOB, "access.deny_people"),
        ({"allow_people": "U1"}, BOB, "access.allow_people"),
        ({"allow_channels": "other"}, BOB, "access.allow_channels"),
        ({"deny_channels": "general"}, BOB, "access.deny_channels"),
        ({"allow_workspaces": 123}, BOB, "access.allow_workspaces"),
        ({"deny_workspaces": "W"}, BOB, "access.deny_workspaces"),
    ],
)
async def test_what_is_barred_is_neither_answered_nor_stored(rig, access, person, key):
    await rig.start(access=access)
    await rig.say("@analyst hi", by=person)
    assert rig.receipt.outcome == "refused"
    assert key in rig.receipt.reason
    told = (await rig.command("why", by=person)).text
    assert told.startswith("The team cannot answer") and key not in told
    assert key in (await rig.command("why", by=replace(person, admin=True))).text
    assert (await rig.store.db.query("SELECT count(*) FROM messages"))[0][0] == 0


async def test_roles_and_groups_count_like_people(rig):
    await rig.start(access={"allow_people": "R1", "admins": "R2", "deny_people": "R3"})
    member, admin, barred = (
        replace(BOB, groups=frozenset(groups)) for groups in (["R1"], ["R2"], ["R1", "R3"])
    )
    assert await rig.ask("@analyst hi", by=member) == ["analyst"]
    assert (await rig.command("budget 1", by=member)).failed
    assert not (await rig.command("budget 1", by=admin)).failed
    assert (await rig.command("status", by=barred)).failed
    assert (await rig.command("status", by=BOB)).failed


@pytest.mark.parametrize(("key", "inside"), [("allow_channels", True), ("deny_channels", False)])
async def test_a_category_stands_for_its_channels(rig, key, inside):
    rig.board.parents_of = lambda room: ["category"] if room.channel == "general" else []
    await rig.start(access={key: "category"})
    for room, admitted in ((GENERAL, inside), (Room("test", "W", "other"), not inside)):
        assert rig.engine.inbox.admits(room) == admitted
        await rig.say("@analyst hi", room=room)
        assert (rig.receipt.outcome == "task") == admitted
