"""The adapter knows a channel's name and topic, and why it cannot work in one."""

import pytest

from panelist.core.chat.messages import Place
from tests.adapters.slack.harness import heard, listening, opened, room_of


async def test_a_channel_is_described_from_the_cache_until_its_topic_changes(slack, inbox):
    id = slack.add_channel("launch", kind="private_channel", topic="R&amp;D")
    room = room_of(slack, "1.2", "launch")
    async with listening(slack, inbox) as adapter:
        assert await adapter.describe(room) == Place("launch", "R&D")
        assert await adapter.describe(room_of(slack, channel="dm")) == Place()
        assert slack.called("conversations.info") == []
        slack.space.channels[id].topic = "May"
        await slack.say("set the topic", channel="launch", subtype="channel_topic")
        await heard(slack, inbox, "later", channel="launch")
        assert await adapter.describe(room) == Place("launch", "May")
        assert (await adapter.find_room(id), await adapter.find_room("123")) == (room.top, None)


@pytest.mark.parametrize(
    ("channel", "missing_scope", "fix"),
    [
        ({}, "groups:history", None),
        ({"member": False}, "", "/invite @panel"),
        ({"member": False, "kind": "private_channel"}, "", "/invite @panel"),
        ({"archived": True}, "", "Unarchive"),
        ({"kind": "private_channel"}, "groups:history", "`groups:history`"),
        ({}, "chat:write", "`chat:write`"),
    ],
)
async def test_access_problems_name_the_fix(slack, channel, missing_scope, fix):
    slack.add_channel("here", **channel)
    slack.scopes.discard(missing_scope)
    async with opened(slack) as adapter:
        problems = await adapter.access_problems(room_of(slack, channel="here"))
    assert [fix in problem for problem in problems] == ([True] if fix else [])
