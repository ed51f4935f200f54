import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from panelist.core.models.choice import Target
from panelist.core.models.transcription import transcription_route
from panelist.core.models.types import Completion
from panelist.core.team import Agent


@pytest.mark.slow
async def test_a_recording_becomes_text_at_the_price_of_its_length(model):
    async def transcribe(request):
        form = await request.post()
        assert (form["model"], form["file"].file.read()) == ("whisper-1", b"OggS sound")
        usage = {"type": "duration", "seconds": 60}
        return web.json_response({"text": "Ship it.", "usage": usage})

    app = web.Application()
    app.router.add_post("/v1/audio/transcriptions", transcribe)
    async with Server(app) as server:
        target = Target("openai/whisper-1", str(server.make_url("/v1")))
        route, request, _ = await transcription_route(target, b"OggS sound", "clip.ogg")
        completion = Completion()
        await route.stream(Agent(name="a"), request, completion, lambda text: None)
    assert completion.text == "Ship it."
    assert route.price(completion.usage) == pytest.approx(0.006)
