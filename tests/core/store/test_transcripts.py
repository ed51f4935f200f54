"""The queries that the web page is drawn from, with the uploads that it shows."""

from dataclasses import replace

from panelist.core.chat.messages import Attachment
from tests.core.rig import GENERAL


async def test_a_room_has_its_messages_replies_notices_and_files_in_order(rig, store):
    await rig.start()
    await rig.ask("@analyst first", id="m")
    await store.uploads.add(GENERAL, "m", Attachment("a.txt", "text/plain", 4, "up"), b"data")
    await rig.ask("@panel reset")
    await rig.settled()
    shown = await store.transcripts.latest(GENERAL, 10)
    assert [(one.kind, one.name) for one in shown] == [
        ("person", "Alice"),
        ("reply", "analyst"),
        ("person", "Alice"),
        ("notice", ""),
    ]
    assert shown[0].files == (("up", "a.txt"),)
    assert await store.transcripts.latest(GENERAL, 2) == shown[-2:]


async def test_rooms_are_listed_by_activity_and_found_by_all_the_words(rig, store):
    await rig.start()
    other = replace(GENERAL, channel="other")
    await rig.say("Ärger with 100% of apples")
    await rig.say("1000 apples!", room=other)

    async def found(search):
        return [title.room for title in await store.transcripts.titles("test", 10, search)]

    assert await found("") == await found("APPLES") == [other, GENERAL]
    assert await found("ärger apple") == await found("100%") == [GENERAL]
    assert (await found("apples!"), await found("_")) == ([other], [])
    assert (await store.transcripts.title(other)).text == "1000 apples!"


async def test_only_the_uploads_of_an_unsent_message_are_dropped(rig, store):
    await rig.start()
    await rig.say("sent", id="sent")
    files = {name: Attachment(name, "", 5, f"of-{name}") for name in ("sent", "unsent")}
    for message_id, file in files.items():
        await store.uploads.add(GENERAL, message_id, file, b"bytes")
        await store.uploads.drop_unsent(GENERAL, message_id)
    assert await store.uploads.of(GENERAL, "sent") == [files["sent"]]
    assert (await store.uploads.get("of-sent")).data == b"bytes"
    assert await store.uploads.get("of-unsent") is None


async def test_a_room_with_only_a_schedule_or_a_note_is_listed(rig, store):
    await rig.start()
    await rig.command("status", room=replace(GENERAL, channel="empty"))
    await rig.command("remember We ship on Friday", room=replace(GENERAL, channel="noted"))
    await rig.command("schedule every monday 9:00: @writer sum up")
    titles = {title.text for title in await store.transcripts.titles("test", 10)}
    assert titles == {"We ship on Friday", "@writer sum up"}
