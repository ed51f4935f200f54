"""Schedules on a real gateway, on each platform and database."""

import pytest

from tests.scenarios.stage import team_file
from tests.support import until

pytestmark = pytest.mark.slow


async def test_schedules_from_the_file_and_from_chat_run_once_across_a_restart(stage, clock):
    clock.set("2030-01-07T08:00Z")
    chat = stage.chat()
    digest = f"""
[[schedules]]
name = "digest"
when = "0 9 * * mon"
channel = "{stage.server.id_of(chat.channel)}"
task = "@writer sum up last week"
"""
    await stage.start(team_file() + digest)

    async def listed(name):
        return name in (await chat.slash("schedules")).text

    def speakers():
        return [message.name for message in chat.seen if message.name]

    await until(lambda: listed("digest"))
    assert (await chat.slash("schedule today 10:00: @critic check it", by="bob")).public
    clock.set("2030-01-07T09:00Z")
    await until(speakers)
    await stage.gateway.terminate()
    clock.set("2030-01-07T10:30Z")
    await stage.gateway.start()
    await until(lambda: "critic" in speakers())
    assert speakers() == ["writer", "critic"]
    assert not await listed("check-it")
