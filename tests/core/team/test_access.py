import pytest

from panelist.core.chat.messages import Person
from tests.core.rig import BOB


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
    assert key in (await rig.command("why", by=person)).text
    assert (await rig.store.db.query("SELECT count(*) FROM messages"))[0][0] == 0
