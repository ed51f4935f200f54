"""What the tests of the embedded model share. They use the real SmolLM2-135M."""

import aiohttp
import psutil

SMALLEST = "local/smollm2-135m"


async def call(endpoint, path, body=None, key=None):
    """The status and the JSON of one request to the server."""
    url = endpoint.api_base.removesuffix("/v1") + path
    headers = {"Authorization": f"Bearer {key or endpoint.api_key}"}
    async with aiohttp.request("POST" if body else "GET", url, json=body, headers=headers) as reply:
        return reply.status, await reply.json()


async def complete(endpoint, question, persona="You are helpful."):
    messages = [{"role": "system", "content": persona}, {"role": "user", "content": question}]
    body = {"model": "any", "messages": messages, "temperature": 0, "max_tokens": 12}
    status, reply = await call(endpoint, "/v1/chat/completions", body)
    assert status == 200, reply
    return reply


async def assert_sane(endpoint):
    """A conversion that is wrong in any way gives gibberish."""
    reply = await complete(endpoint, "What is the capital of France?")
    assert "Paris" in reply["choices"][0]["message"]["content"]


def servers(parent=None):
    """The live server processes that this process, or `parent`, has started."""
    found = []
    for child in psutil.Process(parent).children():
        try:
            if "panelist.core.models.embedded.server" in child.cmdline():
                found.append(child)
        except psutil.NoSuchProcess:
            continue
    return found
