"""What a reply on Discord repeats of its target goes when the target does."""

import pytest

from tests.scenarios.stage import only_on

pytestmark = pytest.mark.slow


@only_on("discord")
async def test_a_quote_goes_with_its_erased_or_deleted_target(stage):
    await stage.start()
    for by in ("bob", "carol"):
        chat = stage.chat()
        target = await chat.say("the walrus", by=by, files=[("a.txt", "text/plain", b"heron")])
        await chat.ask("@analyst is this true?", reply_to=target)
        assert f"In reply to {by}" in stage.model.requests[-1].transcript
        if by == "bob":
            await chat.slash(f"erase person {stage.server.id_of(by)} confirm")
        else:
            await stage.server.delete(target)
        await chat.ask("@writer and now?")
        transcript = stage.model.requests[-1].transcript
        assert "is this true?" in transcript
        assert [word for word in ("walrus", "heron") if word in transcript] == []
