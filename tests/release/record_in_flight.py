"""Kills the released gateway with work under way in many channels, and records its database and
the messages that Slack then holds. Each channel is named after the state that it is left in."""

import asyncio
import json
import re
import sqlite3
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from gateway import API_KEY, install_team, tool_calls

from tests.servers.gateway import GatewayProcess
from tests.servers.model import ModelServer, Reply
from tests.servers.slack import SlackServer
from tests.support import until

RECORDED = Path(__file__).with_name("recorded")
TOPICS = ("sales rose", "churn worries me", "hiring lags", "prices fell", "Europe is late", "ship")
LONG_REPLY = " ".join(f"Figure {number} holds." for number in range(500))
DEBATES = ("debate-replying", "debate-closing", "debate-closed", "debate-closer-failed")
TASKS = {
    **dict.fromkeys(DEBATES, "@analyst @critic shall we ship?"),
    "approval": "@buyer buy tea",
    "tool-running": "@buyer ship tea",
    "consult": "@buyer ask around",
    "queued": "@analyst think hard",
    "half-streamed": "@analyst think aloud",
    "capped": "@analyst begin",
    "half-posted": "@analyst @critic report",
}


class Script:
    """Plays each channel up to the moment that is to be recorded."""

    def __init__(self):
        self.calls = Counter()
        self.held = set()

    async def __call__(self, request):
        channel = re.search(r"\[([a-z-]+)\]", request.transcript)[1]
        self.calls[channel] += 1
        number = self.calls[channel]
        usual = f"Old: {TOPICS[number - 1]}."
        match channel, number, request.agent:
            case (
                ("debate-replying", 3 | 4, "critic")
                | ("debate-closing", 5, _)
                | ("debate-closer-failed", 6, _)
                | ("consult", 2, _)
                | ("queued", 1, _)
            ):
                self.held.add(channel)
                await asyncio.Future()
            case "debate-closed", 5, _:
                return f"{usual} (pause)"
            case "debate-closer-failed", 5, _:
                return Reply(status=401)
            case "approval", 1, _:
                return Reply(calls=[("price", {"item": "tea"}), ("order", {"item": "tea"})])
            case "tool-running", 1, _:
                return Reply(calls=[("ship", {"item": "tea"})])
            case "consult", 1, _:
                return Reply(calls=[("SendMessage", {"recipient": "critic", "message": "Sound?"})])
            case "half-streamed", 1, _:
                return Reply(["Old: this sentence is complete. " * 4, asyncio.Event()])
            case "capped", _, agent:
                other = "critic" if agent == "analyst" else "analyst"
                return f"{usual} What follows from it, @{other}?"
            case "half-posted", 1, _:
                return LONG_REPLY
        return usual


class StallingSlack(SlackServer):
    """It stores the second part of the long reply, and never answers that request."""

    async def _run(self, request, method, args):
        answer = await super()._run(request, method, args)
        in_that_channel = args.get("channel") == self.id_of("half-posted")
        if method == "chat.postMessage" and in_that_channel and len(self.seen("half-posted")) == 2:
            await asyncio.Future()
        return answer


def finished_posts(slack, channel):
    return [message for message in slack.seen(channel) if not message.streaming]


async def play(slack, script, gateway):
    for channel in DEBATES:
        await slack.slash("speaker debate", channel=channel)
    await slack.slash("speaker dynamic", channel="capped")
    for channel, task in TASKS.items():
        # Slack streams only in threads.
        thread = await slack.say("notes", channel=channel) if channel == "half-streamed" else ""
        await slack.say(f"{task} [{channel}]", channel=channel, thread=thread)
    await until(lambda: len(script.held) == 5)
    await slack.slash("summary", channel="queued")
    await slack.say("@critic and then this", channel="queued")
    await until(lambda: any("limit of 6" in message.text for message in slack.seen("capped")))
    await slack.say("@analyst go on (pause)", channel="capped", by="monitor", bot=True)
    await until(lambda: tool_calls(gateway).count("paused") == 2)
    posts = {"debate-replying": 4, "debate-closing": 5, "debate-closed": 6, "half-posted": 2}
    await until(lambda: all(len(finished_posts(slack, c)) == n for c, n in posts.items()))
    await until(lambda: any(message.streaming for message in slack.seen("half-streamed")))
    await asyncio.sleep(2)  # for the gateway to store what Slack has answered


async def record():
    script = Script()
    async with StallingSlack(rate_limits=False) as slack, ModelServer(script) as model:
        for channel in TASKS:
            slack.add_channel(channel)
        monitor = slack.add_person("monitor", is_bot=True)
        gateway = GatewayProcess(None, slack.environment() | API_KEY)
        install_team(gateway, model, monitor, 'termination = "owners_code:pause_between_turns"\n')
        async with gateway:
            await play(slack, script, gateway)
            await gateway.kill()
            assert sorted(set(tool_calls(gateway))) == ["paused", "price tea", "ship tea"]
            (RECORDED / "in_flight.sqlite").unlink(missing_ok=True)
            with closing(sqlite3.connect(gateway.database)) as database:
                database.execute("VACUUM INTO ?", [str(RECORDED / "in_flight.sqlite")])
        return {
            "killed at": time.time(),
            "people": {name: slack.id_of(name) for name in ("alice", "monitor")},
            "channels": {name: slack.id_of(name) for name in TASKS},
            "messages": [
                {"channel": m.channel, "ours": m.ours, "streaming": m.streaming, "wire": m.wire}
                for m in slack.space.messages.values()
            ],
        }


if __name__ == "__main__":
    text = json.dumps(asyncio.run(record()), indent=1, ensure_ascii=False)
    (RECORDED / "in_flight.json").write_text(text + "\n", encoding="utf-8")
