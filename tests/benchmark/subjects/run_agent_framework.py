"""Microsoft's Agent Framework: one group chat, run again for each task."""

import asyncio

from agent_framework import Agent
from agent_framework_openai import OpenAIChatCompletionClient
from agent_framework_orchestrations import GroupChatBuilder

from tests.benchmark import workload
from tests.benchmark.subjects import job as jobs

NAMES = list(workload.AGENTS)


def next_speaker(state):
    last = state.conversation[-1].author_name
    return NAMES[NAMES.index(last) + 1] if last in NAMES else NAMES[0]


async def main(job):
    client = OpenAIChatCompletionClient(model=workload.MODEL, base_url=job["url"])
    chat = GroupChatBuilder(
        participants=[
            Agent(client=client, name=name, instructions=prompt)
            for name, prompt in workload.AGENTS.items()
        ],
        selection_func=next_speaker,
        # `max_rounds` is not reset between runs, so it cannot end each task.
        termination_condition=lambda messages: messages[-1].author_name == NAMES[-1],
    ).build()

    async def say(text):
        if job["stream"]:
            async for _ in chat.run(text, stream=True):
                pass
        else:
            await chat.run(text)

    jobs.report(await jobs.converse(job, say))


if __name__ == "__main__":
    jobs.stay_on_loopback()
    asyncio.run(main(jobs.read()))
