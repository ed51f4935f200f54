"""An agent's file is in the room exactly once, whatever happens to its upload or to its reply."""

import pytest

from tests.scenarios.stage import AGENTS, team_file
from tests.servers.model import Reply
from tests.support import until

pytestmark = pytest.mark.slow
TEAM = team_file("stream = false", f'{AGENTS}\n[[agents]]\nname = "clerk"\ntools = ["send_file"]\n')


def sending(text):
    send = Reply(calls=[("send_file", {"name": "план.md", "text": text})])
    return lambda request: f"Here is {text}." if request.tool_results else send


def files_in(chat):
    return [(message.name, *file) for message in chat.seen for file in message.files]


def spoil_the_upload(chat, fault):
    if chat.on_slack:
        chat.server.fail_next(fault, method="files.completeUploadExternal")
    else:
        for each in (None, fault):  # The reply's text goes first.
            chat.server.fail_next(each, on="POST /webhooks/*")


async def test_a_file_outlasts_faults_a_kill_and_a_retry(stage):
    await stage.start(TEAM)
    for fault in ("429", "500", "drop-stored", "hang-stored"):
        chat = stage.chat()
        spoil_the_upload(chat, fault)
        stage.model.script = sending("A")
        thread = chat.where(await chat.say("@clerk send the plan"))
        await until(lambda chat=chat: files_in(chat))
        if fault == "hang-stored":
            await stage.gateway.restart()
        await chat.settled(thread=thread)
        assert files_in(chat) == [("clerk", "план.md", b"A")], fault

    stage.model.script = sending("B")
    await chat.server.react(chat.replies[0].id, "🔁")
    await until(lambda: files_in(chat) == [("clerk", "план.md", b"B")])
    stage.model.script = sending("C")
    [file] = [message for message in chat.seen if message.files]
    await chat.settled(thread=thread)
    await chat.server.react(file.id, "🔁")
    await until(lambda: files_in(chat) == [("clerk", "план.md", b"C")])
    texts = [text for name, text in await chat.settled(thread=thread) if text]
    assert texts == ["Here is C."]
