from dataclasses import replace

import pytest

from panelist.core.chat.messages import Attachment
from tests.core.rig import BOB


async def edit(rig, message, text):
    await rig.engine.inbox.changed(replace(message, text=text))
    await rig.settled()


@pytest.mark.parametrize("first", ["is this right?", "@anlyst is this right?"])
async def test_a_mention_edited_into_an_unanswered_message_gets_one_answer(rig, first):
    await rig.start()
    message = await rig.say(first)
    await rig.say("something else", by=BOB)
    await edit(rig, message, "@analyst is this rihgt?")
    await edit(rig, message, "@analyst is this rihgt?")
    await edit(rig, message, "@analyst @writer is this right?")
    assert rig.speakers == ["analyst"]
    assert "is this rihgt?" in rig.model.requests[0].last


async def test_an_edit_starts_nothing_without_a_new_mention_or_after_a_reset(rig):
    await rig.start()
    await rig.command("mute critic")
    refused, plain = await rig.say("@critic see this"), await rig.say("plain")
    await rig.command("unmute critic")
    await edit(rig, refused, "@critic see this\n> a link's preview")
    await edit(rig, plain, "plain\n> @analyst in a preview")
    await rig.command("reset")
    await edit(rig, plain, "@writer plain")
    await edit(rig, rig.message("never stored"), "@writer now")
    assert rig.speakers == []


@pytest.mark.parametrize("read_before", [False, True])
async def test_a_transcript_that_comes_later_reaches_the_agents(rig, read_before):
    await rig.start()
    clip = Attachment("clip.m4a", "audio/mp4", 10, "F1")
    message = await rig.say("listen", attachments=(clip,))
    if read_before:
        await rig.ask("@critic well?")
    transcribed = replace(clip, transcript="We launch on 9 May.")
    await rig.engine.inbox.changed(replace(message, attachments=(transcribed,)))
    await rig.ask("@analyst when?")
    assert "We launch on 9 May." in rig.model.requests[-1].transcript


@pytest.mark.parametrize("first", ["@panel statsu", "@panel @anlyst look"])
async def test_mending_what_earned_a_hint_gets_one_answer(rig, first):
    await rig.start(["analyst"])
    message = await rig.say(first)
    await edit(rig, message, "@panel how are we doing?")
    await edit(rig, message, "@panel how are we doing now?")
    assert rig.speakers == ["analyst"]


@pytest.mark.parametrize("first", ["@panel speakr debate", "@pannel speaker debate"])
async def test_a_command_that_is_mended_by_an_edit_runs_once(rig, first):
    await rig.start()
    message = await rig.say(first)
    for text in ("@panel speaker debate", "@panel speaker debate", "@panel speaker random"):
        await edit(rig, message, text)
    assert [shown.text for shown in rig.board.shown] == ["Alice set the speaker mode to debate."]


async def test_an_answered_message_is_not_edited_into_a_command(rig):
    await rig.start(["analyst"])
    message = await rig.say("@panel reset the counter")
    await rig.settled()
    await edit(rig, message, "@panel reset")
    assert (rig.speakers, rig.notices) == (["analyst"], [])
