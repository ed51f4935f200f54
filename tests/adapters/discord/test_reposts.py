"""Messages that a proxy bot posts again under another name."""

import pytest

from tests.servers.discord.people import PLURALKIT
from tests.support import until


@pytest.mark.parametrize(
    ("original", "copy", "application_id", "reposted"),
    [
        ("hello", "@analyst what of Q3?", PLURALKIT, True),
        ("K: @analyst what of Q3?", "@analyst what of Q3?", "77", True),
        ("is the build ok?", "ok", None, False),
        ("hello", "", None, False),
    ],
)
async def test_a_repost_is_marked(rig, server, original, copy, application_id, reposted):
    await rig.listen()
    await server.say(original)
    await server.repost(copy, "Kit", application_id=application_id)
    await until(lambda: len(rig.inbox.messages) == 2)
    assert [message.reposted for message in rig.inbox.messages] == [False, reposted]
