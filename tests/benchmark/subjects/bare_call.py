"""One streamed call, as litellm's manual writes it."""

import litellm

from tests.benchmark.workload import MODEL


async def complete(url, **request):
    chunks = await litellm.acompletion(
        model=f"openai/{MODEL}",
        api_base=url,
        stream=True,
        stream_options={"include_usage": True},
        **request,
    )
    return "".join([c.delta.content or "" async for chunk in chunks for c in chunk.choices])
