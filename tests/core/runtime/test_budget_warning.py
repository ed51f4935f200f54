from panelist.core.chat.messages import Person
from tests.core.rig import BOB
from tests.servers.model import Reply
from tests.support import until


async def spend(rig, dollars, by=BOB):
    rig.model.script = lambda r: Reply(["Fine."], usage={"cost": dollars})
    await rig.ask("@analyst go", by=by)


async def test_each_admin_is_warned_once_a_month(rig, clock):
    clock.set("2030-01-10T12:00Z")
    limits = {"monthly_dollars": 2}
    await rig.start(limits=limits, access={"admins": ["U1", "U9"]})
    await spend(rig, 0.9)
    await spend(rig, 0.8)
    await until(lambda: len(rig.board.whispers) == 2)
    await rig.engine.close()  # this waits until the warnings are on record
    await rig.restart()
    await spend(rig, 0.1)
    clock.set("2030-02-10T12:00Z")
    await spend(rig, 1.7)
    await until(lambda: len(rig.board.whispers) >= 4)
    await rig.engine.close()
    assert [name for name, _ in rig.board.whispers] == ["U1", "U9", "U1", "U9"]
    assert "80% of this month's budget of $2.00" in rig.board.whispers[0][1]


async def test_the_platforms_own_admin_is_warned_on_asking(rig, clock):
    async def refresh_person(room, person):
        return Person(person.id, person.id, admin=person.id == "U1")

    rig.board.refresh_person = refresh_person
    await rig.start(limits={"monthly_dollars": 2})
    await spend(rig, 1.7)
    await spend(rig, 0.1, by=Person("U1", "Alice", admin=True))
    await until(lambda: rig.board.whispers)
    assert [name for name, _ in rig.board.whispers] == ["U1"]


async def test_the_owner_is_warned_in_the_terminal_and_the_browser(rig, clock):
    rig.board.local = True
    await rig.start(limits={"monthly_dollars": 2}, access={"admins": ["U9"]})
    await spend(rig, 1.7)
    await until(lambda: rig.board.whispers)
    assert [name for name, _ in rig.board.whispers] == [BOB.id]
