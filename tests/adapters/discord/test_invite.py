"""The invite link."""

import subprocess
import sys
from urllib.parse import parse_qs, urlsplit

import discord
import pytest

from panelist.adapters.discord.invite import invite_link
from panelist.core.support.errors import ConfigError


async def test_the_invite_link(server):
    link = invite_link(server.token)
    assert link == invite_link(server.world.application_id)
    query = parse_qs(urlsplit(link).query)
    assert query["client_id"] == [server.world.application_id]
    assert discord.Permissions(int(query["permissions"][0])) == discord.Permissions(
        view_channel=True,
        send_messages=True,
        send_messages_in_threads=True,
        read_message_history=True,
        manage_webhooks=True,
        attach_files=True,
        add_reactions=True,
        create_public_threads=True,
        manage_roles=True,
    )


@pytest.mark.parametrize("token", ["", "xoxb-1-2", "é.b.c"])
def test_no_link_without_a_bot_token(token):
    with pytest.raises(ConfigError, match="not a bot token"):
        invite_link(token)


@pytest.mark.slow
def test_the_link_does_not_load_the_library():
    code = "import sys, panelist.adapters.discord.invite; sys.exit('discord' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
