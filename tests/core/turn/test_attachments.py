"""Attachments reach the model, or the room is told why not."""

import io

from PIL import Image

from panelist.core.chat.messages import Attachment


def attach(rig, name, data, size=None):
    if data is not None:
        rig.board.files[name] = data
    return Attachment(name, "", size or len(data or b""), name)


async def test_files_are_read_and_the_rest_get_a_notice_while_the_text_is_answered(rig):
    await rig.start()
    files = (
        attach(rig, "sales.csv", b"q,total\n3,42\n"),
        attach(rig, "app.zip", b"PK"),
        attach(rig, "huge.txt", b"", size=10**9),
        attach(rig, "locked.txt", None),
        attach(rig, "page.png", b"<html>Sign in</html>"),
    )
    assert await rig.ask("@analyst @writer total this", attachments=files) == ["analyst", "writer"]
    assert "(shared a file: sales.csv)\n  q,total\n  3,42" in rig.model.requests[1].transcript
    assert "Sign in" not in str(rig.model.requests[0].body)
    [notice] = rig.notices
    for cause in ("not supported", "limit is 10 MB", "would not hand it over", "`page.png`"):
        assert cause in notice


async def test_a_picture_goes_once_and_only_to_a_model_that_can_see(rig):
    await rig.start([{"name": "analyst", "model": "openai/gpt-4o-mini"}, "writer"])
    picture = io.BytesIO()
    Image.new("RGB", (8, 8)).save(picture, "PNG")
    await rig.say("look", attachments=(attach(rig, "chart.png", picture.getvalue()),))
    await rig.ask("@analyst @writer well?")
    await rig.ask("@analyst thanks")
    sent = ["data:image/" in str(request.body) for request in rig.model.requests]
    assert sent == [True, False, False]
    assert all("(shared a picture: chart.png)" in r.transcript for r in rig.model.requests)
