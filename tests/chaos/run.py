"""Plays a plan against one platform, and has the oracle judge the end."""

import asyncio
import logging
import random
import re
import time
from collections import Counter, defaultdict
from dataclasses import dataclass

from tests.chaos.forked import ForkedGateway
from tests.chaos.oracle import Asked, Verdict, judge, paragraph, unfinished
from tests.chaos.plan import AGENTS, CHANNELS, Plan
from tests.servers.discord import DiscordServer
from tests.servers.model import ModelServer, Reply
from tests.servers.slack import SlackServer

_log = logging.getLogger(__name__)

PLATFORMS = {
    "slack": SlackServer,
    "slack-http": lambda **switches: SlackServer(http=True, **switches),
    "discord": DiscordServer,
}
# Days of traffic are pressed into minutes, which the spending and flood limits exist to stop.
_TEAM = """
[defaults]
model = "openai/scripted"
api_base = "{url}"
max_messages = 40

[limits]
tasks_per_minute = inf
room_queue = inf
person_tokens = inf
room_tokens = inf
total_tokens = inf
""" + "".join(f'\n[[agents]]\nname = "{name}"\n' for name in AGENTS)
_WORDS = ("sales", "rose", "while", "costs", "fell", "in", "every", "region", "last", "quarter")
_MOST_BEHIND = 25
"""Tasks that may be unanswered when a life begins to send more."""
STALL_SECONDS = 90
"""With no progress for this long, what is missing is lost."""
_QUIET_SECONDS = 4
"""After the last reply, time for a late copy to show up."""


@dataclass
class Report:
    verdict: Verdict
    counts: Counter
    seconds: float
    log: str


async def run(platform, *, seed, tasks, kills, harsh=True, environment=(), folder=None):
    began, chaos = time.monotonic(), Chaos(Plan(seed, tasks, kills), seed)
    # The published rate limits would stretch the run over hours, so the plan injects the 429s.
    server = PLATFORMS[platform](harsh=harsh, rate_limits=False, latency=0.03)
    async with server, ModelServer(chaos.answer) as model:
        for channel in CHANNELS[2:]:
            server.add_channel(channel)
        variables = {**server.environment(), "OPENAI_API_KEY": "sk-scripted", **dict(environment)}
        async with ForkedGateway(_TEAM.format(url=model.url), variables, folder=folder) as gateway:
            verdict = await chaos.play(server, gateway)
            return Report(verdict, chaos.counts, time.monotonic() - began, gateway.log)


class Chaos:
    def __init__(self, plan, seed):
        self.plan, self.seed = plan, seed
        self.counts = Counter()
        self.asked, self.ids, self.drafts = [], {}, defaultdict(list)

    def answer(self, request):
        """No two drafts of a turn are alike, as with a real model."""
        if not request.agent:
            return "People asked questions, and the agents answered."
        number = int(re.findall(r"Question (\d+)", request.transcript)[-1])
        drafts = self.drafts[number, request.agent]
        draw = random.Random(f"{self.seed} {number} {request.agent} {len(drafts)}")
        count, words, pause = draw.choices(((1, 8, 0), (3, 20, 0.45), (7, 110, 0.1)), (14, 5, 1))[0]
        paragraphs = [
            paragraph(
                number, request.agent, len(drafts), i, " ".join(draw.choices(_WORDS, k=words))
            )
            for i in range(count)
        ]
        drafts.append("\n\n".join(paragraphs))
        return Reply([piece for text in paragraphs for piece in (f"{text}\n\n", pause)])

    async def play(self, server, gateway):
        self.server, self.gateway = server, gateway
        await self._do(self.plan.opening)
        await self._answered()
        await gateway.terminate()
        for life in self.plan.lives:
            await gateway.start(ready=life.moment != "start-up")
            await self._live(life)
            assert gateway.running, f"the gateway ended by itself:\n{gateway.log[-5000:]}"
            await gateway.kill()
            self.counts["kills"] += 1
            self.counts["kills that left a reply half-streamed"] += any(
                map(unfinished, self.seen())
            )
            _log.info("%s: %d kills, %d tasks", server.name, self.counts["kills"], len(self.asked))
            await self._do(life.while_down)
            self.counts["tasks sent while down"] += len(life.while_down)
        await gateway.start()
        await self._answered()
        await asyncio.sleep(_QUIET_SECONDS)
        seen = self.seen()
        self.counts["turns"] = sum(len(task.agents) for task in self.asked)
        self.counts["messages"] = len(seen)
        self.counts["messages with the name in front"] = sum(
            not message.name and message.channel != "dm" for message in seen
        )
        return self.verdict()

    def seen(self):
        return [message for channel in (*CHANNELS, "dm") for message in self.server.seen(channel)]

    def verdict(self):
        return judge(self.asked, self.drafts, self.seen())

    async def _live(self, life):
        if life.steps:
            await self._while(lambda: self._behind() > _MOST_BEHIND, STALL_SECONDS)
        await self._do(life.steps)
        if life.patient:
            await self._answered()
        elif life.moment.startswith("mid"):
            first, wanted = len(self.server.calls), life.moment
            if wanted == "mid-post":
                await self._do_one("hang-stored")
            if not await self._while(lambda: wanted not in self._moments(first), 5):
                self.counts[f"kills {wanted}"] += 1
        else:
            self.counts[f"kills at {life.moment}"] += 1
        await asyncio.sleep(life.delay)

    def _moments(self, first):
        """What the platform has been asked for since call number `first`."""
        for call in self.server.calls[first:]:
            if self.server.name == "slack":
                previews = call[0] in ("chat.startStream", "chat.appendStream")
                posts = call[0] in ("chat.startStream", "chat.postMessage")
            else:
                text = call.body.get("content", "") if isinstance(call.body, dict) else ""
                previews, posts = text.endswith("▌"), bool(text) and call.method == "POST"
            yield from ["mid-stream"] * previews + ["mid-post"] * posts

    def _behind(self):
        return sum((task.number, task.agents[-1]) not in self.drafts for task in self.asked)

    async def _while(self, condition, seconds):
        """Wait while the condition holds, for so long at most, and say whether it still does."""
        deadline = time.monotonic() + seconds
        while (holds := condition()) and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        return holds

    async def _answered(self):
        """Wait until every reply is complete, or nothing has changed for a long time."""
        before, changed_at = None, 0
        while True:
            verdict = self.verdict()
            if (missing := verdict.lost + verdict.half_streamed) != before:
                before, changed_at = missing, time.monotonic()
            if not missing or time.monotonic() - changed_at > STALL_SECONDS:
                return
            await asyncio.sleep(0.2 + len(self.asked) / 1000)

    async def _do(self, steps):
        for step in steps:
            await asyncio.sleep(step.pause)
            await self._do_one(step.action, step.task)

    async def _do_one(self, action, task=None):
        if action == "say":
            await self._say(task)
        elif action == "redeliver":
            await self.server.redeliver(self.ids.get(task.number) or self.ids[len(self.ids) - 1])
        elif action == "drop sockets":
            await self.server.drop_sockets()
        else:
            self.server.fail_next(action)
        self.counts["tasks" if action == "say" else action] += 1

    async def _say(self, task):
        thread = "" if task.under is None else self.ids[task.under]
        made = await self.server.say(task.text, by=task.by, channel=task.channel, thread=thread)
        self.ids[task.number] = made
        under_it = self.server.name == "slack" and task.channel != "dm"
        place = (task.channel, thread or (made if under_it else ""))
        self.asked.append(Asked(task.number, task.agents, (task.channel, thread), place))
