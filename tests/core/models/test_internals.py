"""Each name in `internals` still exists in the installed litellm."""

from importlib import import_module

import pytest

from panelist.core.models import internals
from panelist.core.models.library import is_configured, load
from tests.servers.model import Reply

pytestmark = pytest.mark.slow

MESSAGES = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}]


async def call(model):
    litellm = await load()
    return await litellm.acompletion(
        model="openai/scripted",
        api_base=model.url,
        messages=MESSAGES,
        stream=True,
        stream_options={"include_usage": True},
        max_retries=0,
    )


@pytest.mark.parametrize("name", internals.FIRST_CALL_MODULES)
async def test_the_modules_of_the_first_call_exist(name):
    await load()
    assert import_module(name).__name__ == name


@pytest.mark.parametrize("name", internals.CALLBACK_LISTS)
async def test_the_callback_lists_exist(name):
    assert isinstance(getattr(await load(), name), list)


async def test_the_settings_exist_and_are_unset():
    litellm = await load()
    assert set(internals.SETTINGS) <= set(vars(litellm))
    assert not is_configured()


async def test_a_setting_sends_every_call_through_litellm(monkeypatch):
    monkeypatch.setattr(await load(), "headers", {"X-Team": "a"})
    assert is_configured()


async def test_a_stream_says_when_it_has_sent_its_usage(model):
    stream = await call(model)
    flags = [internals.has_sent_usage(stream) async for _ in stream]
    assert (flags[0], flags[-1]) == (False, True)


async def test_an_error_keeps_the_headers_of_the_response(model):
    model.script = lambda request: Reply(status=429, headers={"Retry-After": "7"})
    with pytest.raises((await load()).RateLimitError) as caught:
        await call(model)
    assert internals.response_headers(caught.value)["retry-after"] == "7"
