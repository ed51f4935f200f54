"""Looking people up decides who is a guest, and never reorders events."""

import asyncio

import pytest

from panelist.adapters.slack.directory import Directory
from panelist.core.chat.messages import Person
from panelist.core.team import Access
from tests.adapters.slack.harness import heard, listening, opened, room_of
from tests.servers.inbox import team_of
from tests.support import until


@pytest.mark.slow
async def test_slow_lookups_keep_the_order_and_the_three_seconds(slack, inbox):
    inbox.team = team_of("analyst", access=Access(guests=True, outsiders=True))
    async with listening(slack, inbox):
        known = await heard(slack, inbox, "first")
        slack.holds["users.info"] = asyncio.Event()
        people = ["bob", "alice", "carol", "dan", "alice", "erin"]
        ids = [await slack.say("hello", by=name) for name in people]
        await until(lambda: all(id in slack.delivery.acks for id in ids))

    assert [message.id for message in inbox.live] == [known.id, *ids]
    assert slack.delivery.unacknowledged == []
    assert inbox.live[1].author == Person(slack.id_of("bob"), slack.id_of("bob"))


@pytest.mark.parametrize("trouble", ["slow", "429", "500"])
@pytest.mark.slow
async def test_nobody_passes_for_a_member_while_their_lookup_fails(slack, inbox, trouble):
    slack.add_person("gus", is_restricted=True)
    async with listening(slack, inbox) as adapter:
        await heard(slack, inbox, "first")
        answers = slack.holds["users.info"] = asyncio.Event()
        if trouble != "slow":
            slack.fail_next(trouble, 4, method="users.info")
        ids = [await slack.say("hello", by=name) for name in ("gus", "alice")]
        command = asyncio.create_task(slack.slash("status", by="gus"))
        earlier = await adapter.earlier(room_of(slack), ids[-1], 10)
        await until(lambda: ids[0] in slack.delivery.unacknowledged)
        assert [message.text for message in earlier] == ["first"]
        assert (len(inbox.live), inbox.commands) == (1, [])
        answers.set()
        await until(lambda: inbox.commands and all(id in slack.delivery.acks for id in ids))
        await asyncio.gather(command, return_exceptions=True)

    assert [message.id for message in inbox.live[1:3]] == ids
    assert all(message.author.guest == (message.id == ids[0]) for message in inbox.live)
    assert inbox.commands[0][1].guest


async def test_a_known_person_costs_no_call(slack, inbox):
    inbox.team = team_of("analyst", autocomplete=False)
    async with listening(slack, inbox):
        await heard(slack, inbox, "one")
        slack.calls.clear()
        await heard(slack, inbox, "two")
    assert slack.calls == []


async def test_guests_and_outsiders(slack, inbox):
    slack.add_person("gus", is_restricted=True)
    slack.add_person("olga", team_id="T0OTHER", is_admin=True)
    async with listening(slack, inbox):
        gus = (await heard(slack, inbox, "hi", by="gus")).author
        olga = (await heard(slack, inbox, "hi", by="olga")).author
    assert (gus.guest, gus.outsider) == (True, False)
    assert (olga.outsider, olga.admin) == (True, False)


@pytest.mark.parametrize(
    ("channel", "wire", "guest", "outsider"),
    [
        ("general", {"team": None}, False, False),
        ("general", {"user_profile": {"is_restricted": True}}, True, False),
        ("shared", {}, False, False),
        ("shared", {"user_team": "T0OTHER"}, False, True),
        ("shared", {"team": None}, False, True),
    ],
)
async def test_without_a_lookup_the_event_decides(slack, inbox, channel, wire, guest, outsider):
    slack.scopes.remove("users:read")
    slack.add_channel("shared", shared=True)
    async with listening(slack, inbox):
        author = (await heard(slack, inbox, "hi", channel=channel, **wire)).author
    assert (author.guest, author.outsider, author.admin) == (guest, outsider, False)


async def test_a_person_has_the_user_groups_that_access_names(slack, inbox, monkeypatch):
    monkeypatch.setattr(Directory, "group_seconds", 0)
    bob = slack.id_of("bob")
    sre = slack.space.add_group("sre", "SRE", "U1", users=[bob])
    slack.space.add_group("unlisted", "Unlisted", "U1", users=[bob])
    inbox.team = team_of("analyst", access=Access(allow_people=sre["id"], admins="S0NONE"))
    async with listening(slack, inbox):
        assert (await heard(slack, inbox, "hi", by="bob")).author.groups == {sre["id"]}
        await slack.slash("status", by="bob")
        assert inbox.commands[0][1].groups == {sre["id"]}
        assert (await heard(slack, inbox, "hi", by="carol")).author.groups == set()
        sre["users"] = []
        assert (await heard(slack, inbox, "hi", by="bob")).author.groups == set()


async def test_a_person_is_refreshed_until_they_are_deactivated(slack):
    bob = Person(slack.id_of("bob"), "old name")
    async with opened(slack) as adapter:
        slack.space.users[bob.id]["is_restricted"] = True
        assert await adapter.refresh_person(room_of(slack), bob) == Person(
            bob.id, "bob", guest=True
        )
        slack.space.users[bob.id]["deleted"] = True
        assert await adapter.refresh_person(room_of(slack), bob) is None
