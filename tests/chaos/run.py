"""Plays a plan against one platform, and has the oracle judge the end."""

import asyncio
import json
import logging
import time
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime

import aiohttp

from panelist.core.store import Store
from panelist.core.support.clock import SECOND, now
from tests.chaos.agents import TOOLS_MODULE, Agents, attachment_of, bookings
from tests.chaos.forked import ForkedGateway
from tests.chaos.oracle import Asked, Verdict, attributed, judge, tells_of_interruption, unfinished
from tests.chaos.outages import refusing_writes
from tests.chaos.plan import AGENTS, CHANNELS, HOOKED, SCHEDULED, Plan
from tests.scenarios import signing
from tests.servers.discord import DiscordServer
from tests.servers.model import ModelServer
from tests.servers.slack import SlackServer
from tests.support import until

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
tools = ["chaos_tools:book", "send_file"]

[limits]
tasks_per_minute = inf
room_queue = inf
person_tokens = inf
room_tokens = inf
total_tokens = inf

[[triggers]]
name = "deploys"
channel = "{hooked}"
secret_env = "HOOK_SECRET"
task = "@analyst review this"
tasks_per_minute = 1000
""" + "".join(f'\n[[agents]]\nname = "{name}"\n' for name in AGENTS)
_ORIGINS = {SCHEDULED: "schedule", HOOKED: "webhook"}
_FIRST_SCHEDULE_SECONDS = 20
"""The first schedules are due at the first full minute that is at least this far away."""
_FULL_SECONDS = 3
_MOST_BEHIND = 25
"""Tasks that may be unanswered when a life begins to send more."""
STALL_SECONDS = 120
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
    began = time.monotonic()
    plan = Plan(seed, tasks, kills)
    agents = Agents(plan.tasks, seed)
    # The published rate limits would stretch the run over hours, so the plan injects the 429s.
    server = PLATFORMS[platform](harsh=harsh, rate_limits=False, latency=0.03)
    async with server, ModelServer(agents.answer) as model:
        for channel in (*CHANNELS[2:], SCHEDULED, HOOKED):
            server.add_channel(channel)
        team = _TEAM.format(url=model.url, hooked=server.id_of(HOOKED))
        keys = {"OPENAI_API_KEY": "sk-scripted", "HOOK_SECRET": signing.SECRET}
        variables = {**server.environment(), **keys, **dict(environment)}
        gateway = ForkedGateway(team, variables, folder=folder)
        (gateway.folder / "chaos_tools.py").write_text(TOOLS_MODULE)
        async with gateway:
            chaos = Chaos(plan, agents, server, gateway)
            verdict = await chaos.play()
            return Report(verdict, chaos.counts, time.monotonic() - began, gateway.log)


def _schedules(plan, channel):
    """Give each scheduled task one minute of the year. They are spread over the run."""
    minutes = len(plan.lives) // 12 + 1
    tables = ""
    for index, task in enumerate(plan.scheduled):
        due = now() / SECOND + _FIRST_SCHEDULE_SECONDS + 60 + index % minutes * 60
        when = f"{datetime.fromtimestamp(due, UTC):%-M %-H %-d %-m} *"
        tables += f'[[schedules]]\nname = "s{index}"\nwhen = "{when}"\nchannel = "{channel}"\n'
        tables += f'task = "{task.text}"\n'
    return tables


class Chaos:
    def __init__(self, plan, agents, server, gateway):
        self.plan, self.agents, self.server, self.gateway = plan, agents, server, gateway
        self.counts = Counter()
        self.asked = []
        self.ids = {}
        self.undelivered_hooks = []
        self.not_caught_up = []

    async def play(self):
        server, gateway = self.server, self.gateway
        await self._do(self.plan.opening)
        await self._answered()
        if self.plan.scheduled:
            await self._add_schedules()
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
        await self._retry_webhooks()
        await self._repeat_webhooks()
        for task in self.plan.scheduled:
            self._expect(task)
        await self._answered()
        await asyncio.sleep(_QUIET_SECONDS)
        seen = self.seen()
        self.counts["turns"] = sum(len(task.agents) for task in self.asked)
        self.counts["messages"] = len(seen)
        self.counts["messages with the name in front"] = sum(
            not message.name and message.channel != "dm" and bool(attributed(message)[0])
            for message in seen
        )
        self.counts["most tasks of one channel at once"] = self.agents.most_at_once
        verdict = self.verdict()
        for number, agent, *_ in verdict.repeated:
            shown = [m for m in seen if f"Answer {number} of {agent}," in m.text]
            _log.warning("%s shows a turn twice: %s", server.name, shown)
        booked = bookings(gateway.folder)
        verdict.repeated += [(*turn, "tool") for turn, count in booked.items() if count > 1]
        verdict.lost += [(*turn, "tool") for turn in self.agents.told_booked - set(booked)]
        verdict.lost += [(*turn, "attachment") for turn in self.agents.unread]
        verdict.lost += self.not_caught_up
        verdict.out_of_order += self.agents.too_early
        self.counts["tool calls reported as interrupted"] = sum(map(tells_of_interruption, seen))
        self.counts["tool calls"] = booked.total()
        return verdict

    async def _add_schedules(self):
        """Wait until they are stored. No run is owed for a time before a schedule existed."""
        gateway, server = self.gateway, self.server
        tables = _schedules(self.plan, server.id_of(SCHEDULED))
        gateway.team_file.write_text(gateway.team_file.read_text() + tables)
        store = await Store.open(gateway.environment.get("PANELIST_DATABASE") or gateway.database)

        async def all_stored():
            stored = await store.schedules.from_team_file(server.name)
            return len(stored) == len(self.plan.scheduled)

        try:
            await until(all_stored)
        finally:
            await store.close()

    def seen(self):
        if self.server.name == "discord":
            # The server hides what it takes for a private hint, and may take a reply for one.
            self.server.whispered.clear()
        channels = (*CHANNELS, "dm", SCHEDULED, HOOKED)
        return [message for channel in channels for message in self.server.seen(channel)]

    def verdict(self):
        return judge(self.asked, self.agents.drafts, self.seen())

    async def _live(self, life):
        if life.moment != "start-up":
            await self._retry_webhooks()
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
        return sum((task.number, task.agents[-1]) not in self.agents.drafts for task in self.asked)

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
            if step.meanwhile:
                await self._fill_the_disk(step.meanwhile)
            else:
                await self._do_one(step.action, step.task)

    async def _do_one(self, action, task=None):
        if action == "say":
            await self._say(task)
            return
        if action == "webhook":
            self._expect(task)
            await self._call_webhook(task)
            return
        if action == "redeliver":
            await self._redeliver(task)
        elif action == "drop sockets":
            await self.server.drop_sockets()
        else:
            self.server.fail_next(action)
        self.counts[action] += 1

    async def _say(self, task):
        thread = "" if task.under is None else self.ids[task.under]
        files = [attachment_of(task.number)] if task.extra == "attachment" else []
        made = await self.server.say(
            task.text, by=task.by, channel=task.channel, thread=thread, files=files
        )
        self.ids[task.number] = made
        under_it = self.server.name == "slack" and task.channel != "dm"
        self._expect(task, thread, reply_thread=thread or (made if under_it else ""))

    def _expect(self, task, thread="", reply_thread=""):
        room, place = (task.channel, thread), (task.channel, reply_thread)
        self.asked.append(
            Asked(task.number, task.agents, room, place, task.by, task.extra == "file")
        )
        self.counts["tasks"] += 1
        if task.extra or not task.by:
            self.counts[f"tasks: {task.extra or _ORIGINS[task.channel]}"] += 1

    async def _call_webhook(self, task):
        """A call that fails is made again once the gateway is ready."""
        body = json.dumps({"text": f"Question {task.number}"}).encode()
        if task.number % 2:
            headers = signing.github(body)
        else:
            headers = signing.standard(body, id=f"msg_{task.number}")
        if self.gateway.running and self.gateway.url:
            url = f"{self.gateway.url}/hooks/deploys"
            async with aiohttp.request("POST", url, data=body, headers=headers) as response:
                if response.ok:
                    return
        self.undelivered_hooks.append(task)

    async def _retry_webhooks(self):
        for pause in (0, 1, 2):
            if self.undelivered_hooks:
                await asyncio.sleep(pause)
            tasks, self.undelivered_hooks = self.undelivered_hooks, []
            for task in tasks:
                await self._call_webhook(task)

    async def _repeat_webhooks(self):
        """A sender may repeat a call long afterwards, when many restarts lie between."""
        for task in self.plan.tasks:
            if task.channel == HOOKED:
                await self._call_webhook(task)
                self.counts["webhooks repeated at the end"] += 1

    async def _redeliver(self, task):
        if task.channel == HOOKED and any(asked.number == task.number for asked in self.asked):
            await self._call_webhook(task)
        else:
            await self.server.redeliver(self.ids.get(task.number) or self.ids[max(self.ids)])

    async def _fill_the_disk(self, steps):
        """What was written meanwhile must be answered afterwards, without a restart."""
        with refusing_writes(self.gateway):
            await self._do(steps)
            await asyncio.sleep(_FULL_SECONDS)
            assert (await self.gateway.get("/readyz"))[0] == 503
        self.counts["full disks"] += 1
        self.counts["tasks sent while the disk was full"] += len(steps)
        await self.gateway.ready()
        await self._retry_webhooks()
        await self._answered()
        self.not_caught_up += [(*turn, "until a restart") for turn in self.verdict().lost]
