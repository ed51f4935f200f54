"""The floor: a slack-bolt listener that calls litellm and posts. It stores nothing, remembers
nothing from one task to the next, and is acknowledged before it starts."""

import asyncio
import os
import re

from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.web.async_client import AsyncWebClient

from tests.benchmark.subjects import job as jobs
from tests.benchmark.subjects.bare_call import complete


async def main(job):
    slack = AsyncWebClient(os.environ["SLACK_BOT_TOKEN"], os.environ["PANELIST_SLACK_API_URL"])
    app = AsyncApp(client=slack)

    @app.event("message")
    async def answer(event, client):
        said = [event["text"]]
        for name in re.findall(r"@(\w+)", event["text"]):
            messages = [
                {"role": "system", "content": job["agents"][name]},
                {"role": "user", "content": "\n".join(said)},
            ]
            text = await complete(job["url"], messages=messages)
            await client.chat_postMessage(
                channel=event["channel"], thread_ts=event["ts"], text=text, username=name
            )
            said.append(f"{name}: {text}")

    await AsyncSocketModeHandler(app, os.environ["SLACK_APP_TOKEN"]).start_async()


if __name__ == "__main__":
    asyncio.run(main(jobs.read()))
