import pytest

from panelist.core.models.library import load
from tests.support import until


@pytest.mark.slow
async def test_litellms_callbacks_still_hear_of_each_call(rig, monkeypatch):
    litellm, heard = await load(), []

    class Tracer(litellm.integrations.custom_logger.CustomLogger):
        async def async_log_success_event(self, kwargs, response_obj, start_time, end_time):
            heard.append(response_obj.choices[0].message.content)

    # litellm copies a callback from the first list into the others.
    for name in ("success_callback", "failure_callback", "input_callback"):
        monkeypatch.setattr(litellm, name, [])
    for name in ("_async_success_callback", "_async_failure_callback"):
        monkeypatch.setattr(litellm, name, [])
    monkeypatch.setattr(litellm, "callbacks", [Tracer()])
    await rig.start()
    await rig.ask("@analyst hello")
    assert await until(lambda: heard) == rig.replies
