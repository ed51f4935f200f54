"""Files are downloaded from Slack's own hosts only, up to a limit."""

import pytest
from yarl import URL

from panelist.adapters.slack.files import credentials
from panelist.core.adapter import Refused
from tests.adapters.slack.harness import heard, listening
from tests.servers.slack import SlackServer

PNG = ("chart.png", "image/png", b"\x89PNG" + bytes(100))


@pytest.fixture
async def fetch(slack, inbox):
    async with listening(slack, inbox) as adapter:

        async def fetch(limit=1000, **how):
            [attachment] = (await heard(slack, inbox, "look", **how)).attachments
            return await adapter.download(attachment, limit)

        yield fetch


async def test_a_file_is_fetched_through_a_redirect_up_to_the_limit(fetch):
    assert await fetch(files=[PNG]) == PNG[2]
    with pytest.raises(Refused, match="larger than 50 bytes"):
        await fetch(50, files=[PNG])


async def test_a_stub_is_looked_up(slack, inbox, fetch):
    stub = {"id": slack.add_file(*PNG)["id"], "file_access": "check_file_info"}
    assert await fetch(attachments=[{"files": [stub]}]) == PNG[2]
    [file] = inbox.live[0].attachments
    assert (file.name, file.media_type, file.size) == (*PNG[:2], len(PNG[2]))


async def test_a_voice_clip_brings_slacks_transcript(connected, inbox):
    clip = connected.add_file("audio_message.m4a", "audio/mp4", b"sound")
    id = await connected.say("", channel="dm", subtype="file_share")
    for has_more in (False, True):
        preview = {"content": "Ship it on Friday.", "has_more": has_more}
        transcription = {"status": "complete", "locale": "en-US", "preview": preview}
        await connected.change(id, files=[{**clip, "transcription": transcription}])
    whole, cut = (message.attachments[0].transcript for message in inbox.changed_messages)
    assert whole == "Ship it on Friday."
    assert "only this start" in cut


async def test_the_sign_in_page_is_no_file_but_an_uploaded_page_is(slack, fetch, caplog):
    page = ("report.html", "text/html", b"<!DOCTYPE html><p>Q3")
    assert await fetch(files=[page]) == page[2]
    slack.scopes.remove("files:read")
    for file in (PNG, page):
        with pytest.raises(Refused, match="files:read"):
            await fetch(files=[file])
    assert "files:read" in caplog.text


async def test_no_request_goes_to_another_origin(slack, fetch):
    async with SlackServer() as elsewhere:
        address = f"{elsewhere.url}/api/auth.test"
        linked, redirected = slack.add_file(*PNG), slack.add_file(*PNG)
        linked["url_private_download"] = slack.space.files[redirected["id"]]["redirect"] = address
        for file in (linked, redirected):
            with pytest.raises(Refused, match="outside Slack"):
                await fetch(attachments=[{"files": [file]}])
    assert elsewhere.calls == []


def test_which_addresses_are_slacks_and_which_get_the_token():
    def verdict(address):
        try:
            return bool(credentials(URL(address), "https://slack.com/api/", "token"))
        except Refused:
            return None

    expected = {
        "https://files.slack.com/files-pri/a": True,
        "https://files.slack-gov.com/a": True,
        "https://a.slack-edge.com/a": False,
        "http://files.slack.com/a": None,
        "https://files.slack.com:8443/a": None,
        "https://files.slack.com.example/a": None,
        "https://notslack.com/a": None,
        "https://files.slack.com@a.example/a": None,
        "": None,
    }
    assert {address: verdict(address) for address in expected} == expected
