"""The room sees a reaction on the task, and a line that names the tools in use."""

from tests.adapters.slack.harness import ANALYST, opened, room_of


async def test_the_reaction_comes_and_goes_and_tools_are_named(slack):
    task = await slack.say("@analyst hi")
    room = room_of(slack, task)
    async with opened(slack) as adapter:
        await adapter.activity(room, task, None)
        for tool in ("", "search", "search", "", "<!channel>"):
            await adapter.activity(room, task, ANALYST, tool)
        assert slack.reactions == {(task, "eyes")}
        await adapter.idle(room, task)
    [line] = slack.seen()
    assert (line.name, line.thread) == ("", task)
    assert line.text == "Tools: Analyst: `search`, Analyst: `<!channel>`"
    assert (slack.reactions, slack.pings) == (set(), [])


async def test_another_process_takes_the_reaction_back(slack):
    task = await slack.say("@analyst hi")
    async with opened(slack) as ingress, opened(slack) as worker:
        await ingress.activity(room_of(slack), task, None)
        await worker.idle(room_of(slack), task)
    assert (len(slack.called("reactions.add")), slack.reactions) == (1, set())


async def test_reactions_stay_within_the_rate_limits(slack):
    async with opened(slack) as adapter:
        for _ in range(60):
            task = await slack.say("@analyst hi")
            await adapter.activity(room_of(slack), task, None)
            await adapter.idle(room_of(slack), task)
    assert slack.called("reactions.add")
    assert (slack.reactions, slack.refusals) == (set(), [])
