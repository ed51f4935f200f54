"""Records what the release gave to Slack, Discord and Prometheus: the apps' settings, the answers
to commands, the buttons, menus and forms, and the series."""

import asyncio
import json
import re
from pathlib import Path

from gateway import API_KEY, install_team, is_idle, series

from panelist.adapters.slack.manifest import manifest
from panelist.core.controls import USAGES
from tests.servers.discord import DiscordServer
from tests.servers.gateway import GatewayProcess
from tests.servers.model import ModelServer, Reply
from tests.servers.slack import SlackServer
from tests.support import until

# Each command line, with a word of its answer. They run in this order, in an empty channel.
COMMANDS = [
    ("help", "speaker"),
    ("agents", "critic"),
    ("status", "round-robin"),
    ("menu", "round-robin"),
    ("speaker", "round-robin"),
    ("speaker Random_Dynamic", "dynamic"),
    ("strategy", "sequential"),
    ("strategy parallel", "parallel"),
    ("priority analyst=3, critic=1", "analyst=3"),
    ("priority", "analyst=3"),
    ("mute critic", "Muted: critic"),
    ("only analyst, critic", "Muted: buyer"),
    ("unmute buyer", "analyst, critic, buyer"),
    ("instructions Answer in French.", "French"),
    ("instructions", "French"),
    ("instructions clear", "cleared"),
    ("budget 3", "3"),
    ("budget", "3"),
    ("budget default", "10"),
    ("usage", "tokens"),
    ("why", "discussion"),
    ("stop", "nothing to stop"),
    ("reset", "afresh"),
    ("approve 0123", "no tool call"),
    ("deny 0123", "no tool call"),
    ('agent add lawyer description="Knows law" prompt="Be exact." priority=2', "added"),
    ("agent edit lawyer display_name=Counsel avatar=🦉 model=openai/gpt-4o-mini", "changed"),
    ("agent remove lawyer", "removed"),
    ("erase person 12345", "confirm"),
    ("erase room", "confirm"),
]


def order_tea(request):
    return "Done." if request.tool_results else Reply(calls=[("order", {"item": "tea"})])


async def answers(server):
    found = []
    for line, word in COMMANDS:
        answer = await server.slash(line, channel="random")
        assert word in answer.text, (line, answer.text)
        found.append({"line": line, "word": word, "public": answer.public})
    return found


async def approval(server):
    """Have an agent ask for approval, and return that message and the id of the call."""
    await server.say("@buyer order tea")
    [request] = await until(
        lambda: [message for message in server.seen() if "Deny" in message.buttons]
    )
    return request, re.search(r"approve (\w+)", request.text)[1]


async def slack_controls(slack):
    controls = {}
    for line in ("menu", "erase room"):
        await slack.slash(line)
        controls[line] = slack.private["alice"]["blocks"]
    for line in ("agent add", "agent edit critic"):
        await slack.slash(line)
        controls[line] = slack.forms[-1]
    await slack.say("@panel agent add")
    await until(lambda: "Open the form" in str(slack.private["alice"]))
    controls["form button"] = slack.private["alice"]["blocks"]
    request, call = await approval(slack)
    controls["approval"] = slack.space.messages[request.id].wire["blocks"]
    await slack.press(request.id, "Approve")
    text = json.dumps(controls).replace(call, "CALL_ID").replace(slack.url, "SLACK_URL")
    return json.loads(text.replace(slack.id_of("general"), "CHANNEL_ID"))


async def discord_controls(discord):
    def buttons(label):
        return [
            row["components"]
            for channel in discord.world.channels.values()
            for message in channel.messages.values()
            for row in message["components"]
            if row["components"][0].get("label") == label
        ]

    controls = {line: (await discord.slash(line)).components for line in ("menu", "erase room")}
    for line in ("agent add", "agent edit critic"):
        controls[line] = (await discord.slash(line)).form
    await discord.say("@panel agent add")
    [controls["form button"]] = await until(lambda: buttons("Open the form"))
    request, call = await approval(discord)
    [controls["approval"]] = buttons("Approve")
    await discord.press(request.id, "Approve")
    return json.loads(json.dumps(controls).replace(call, "CALL_ID"))


async def record():
    lines = [line for line, _ in COMMANDS] + ["summary"]  # which has a test of its own
    assert all(any(line.startswith(usage.name) for line in lines) for usage in USAGES)
    async with (
        SlackServer(http=True, rate_limits=False) as slack,
        DiscordServer(rate_limits=False) as discord,
        ModelServer(order_tea) as model,
    ):
        gateway = GatewayProcess(None, slack.environment() | discord.environment() | API_KEY)
        install_team(gateway, model)
        async with gateway:
            commands = await answers(slack)
            assert await answers(discord) == commands
            controls = await slack_controls(slack), await discord_controls(discord)
            await until(lambda: is_idle(gateway))
            return {
                "commands": commands,
                "slack": {"manifest": manifest(), "controls": controls[0]},
                "discord": {
                    "permissions": discord.world.bot_role["permissions"],
                    "commands": discord.world.commands,
                    "controls": controls[1],
                },
                "series": await series(gateway),
                "readyz": json.loads((await gateway.get("/readyz"))[1]),
            }


if __name__ == "__main__":
    text = json.dumps(asyncio.run(record()), indent=1, ensure_ascii=False)
    (Path(__file__).with_name("recorded") / "apps.json").write_text(text + "\n", encoding="utf-8")
