"""AutoGen: one long round-robin chat, or the quality study's short discussions."""

import asyncio

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import RoundRobinGroupChat, SelectorGroupChat
from autogen_ext.models.openai import OpenAIChatCompletionClient
from autogen_ext.models.replay import ReplayChatCompletionClient

from tests.benchmark import workload
from tests.benchmark.subjects import job as jobs


async def converse(job):
    client = OpenAIChatCompletionClient(model=workload.MODEL, base_url=job["url"])
    agents = [
        AssistantAgent(name, client, system_message=prompt, model_client_stream=job["stream"])
        for name, prompt in workload.AGENTS.items()
    ]
    chat = RoundRobinGroupChat(agents, max_turns=len(agents))
    return await jobs.converse(job, lambda text: chat.run(task=text))


async def discuss(job):
    # Without prefixes, names travel in a field that most chat templates drop.
    client = OpenAIChatCompletionClient(
        model=workload.MODEL, base_url=job["url"], add_name_prefixes=True, timeout=900
    )
    return [
        (await gather(client, puzzle), await hand_over(client, puzzle)) for puzzle in job["puzzles"]
    ]


def agent(fields, client):
    return AssistantAgent(
        fields["name"], client, description=fields["description"], system_message=fields["prompt"]
    )


async def gather(client, puzzle):
    agents = [agent(fields, client) for fields in puzzle["agents"][:2]]
    result = await RoundRobinGroupChat(agents, max_turns=len(agents)).run(task=puzzle["question"])
    return [(message.source, message.content) for message in result.messages[1:]]


async def hand_over(client, puzzle):
    """AutoGen's own way: after the first agent, a further model call picks one of the others."""
    first, *rest = puzzle["agents"]
    chat = SelectorGroupChat(
        [agent(first, client), *(agent(a, ReplayChatCompletionClient(["Here."])) for a in rest)],
        client,
        max_turns=2,
        # A `selector_func` for the opener would leave it among the candidates for the next turn.
        candidate_func=lambda said: [a["name"] for a in ([first] if len(said) == 1 else rest)],
    )
    return (await chat.run(task=puzzle["hand_over"])).messages[-1].source


if __name__ == "__main__":
    jobs.stay_on_loopback()
    job = jobs.read()
    jobs.report(asyncio.run(discuss(job) if "puzzles" in job else converse(job)))
