"""From the installed command to persona replies, with nothing forked or imported beforehand."""

import re

import pytest

from tests.scenarios.stage import Chat, staged
from tests.servers.gateway import GatewayProcess
from tests.support import until

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("setup", ["slack+sqlite", "slack-http+postgres", "discord+sqlite"])
async def test_two_agents_answer_and_a_channel_keeps_its_mode_and_history(setup):
    async with staged(setup, process=GatewayProcess, rate_limits=True) as stage:
        general, other, model = Chat(stage, "general"), Chat(stage, "random"), stage.model
        await stage.start()
        task = await general.say("@analyst @writer what do you make of Q3?")
        await general.answered(2)
        first, second = general.replies
        assert (first.name, second.name) == ("analyst", "writer")
        assert "" != first.avatar != second.avatar != ""
        assert first.thread == second.thread == general.where(task)
        assert "alice: @analyst @writer what do you make of Q3?" in model.requests[0].transcript
        assert f"analyst: {first.text}" in model.requests[1].transcript

        announced = await general.slash("speaker priority")
        assert announced.public
        assert "priority" in announced.text
        assert await general.ask("@analyst @writer and Q4?", 2) == ["writer", "analyst"]
        assert await other.ask("@analyst @writer and here?", 2) == ["analyst", "writer"]
        assert "Q3" not in model.requests[-1].transcript

        assert await stage.gateway.terminate() == 0
        await stage.gateway.start()
        assert await general.ask("@analyst @writer once more?", 2) == ["writer", "analyst"]
        assert "what do you make of Q3?" in model.requests[-2].transcript
        assert f"analyst: {first.text}" in model.requests[-2].transcript
        assert await other.ask("@analyst @writer and here?", 2) == ["analyst", "writer"]
        assert (len(general.replies), len(other.replies), len(model.requests)) == (6, 4, 10)
        assert stage.server.pings == []


async def test_the_real_local_model_answers_as_two_personas_on_both_platforms():
    team = """
        [defaults]
        temperature = 0
        max_tokens = 40

        [[agents]]
        name = "analyst"
        prompt = "You are a data analyst."

        [[agents]]
        name = "writer"
        prompt = "You are a writer."
    """
    async with staged("slack+sqlite") as slack, staged("discord+sqlite") as discord:
        variables = slack.server.environment() | discord.server.environment()
        variables["PANELIST_MODEL"] = "local/smollm2-135m"
        async with GatewayProcess(team, variables) as gateway:
            for chat in (Chat(slack, "general"), Chat(discord, "general")):
                task = await chat.say("@analyst @writer What is the capital of France?")
                await until(lambda chat=chat: len(chat.replies) == 2 or chat.notices, 240)
                assert (chat.notices, chat.speakers) == ([], ["analyst", "writer"])
                assert len({reply.avatar for reply in chat.replies}) == 2
                assert all(r.text.strip() and r.thread == chat.where(task) for r in chat.replies)
            metrics = (await gateway.get("/metrics"))[1]
        assert re.search("^panelist_tokens_total.*local/smollm2-135m", metrics, re.MULTILINE)
