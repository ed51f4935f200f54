"""What a seed decides: every task, every fault, and the kind and delay of every kill."""

import random
from dataclasses import dataclass

AGENTS = ("analyst", "critic", "writer")
PEOPLE = ("alice", "bob", "carol", "dave", "erin", "frank")
CHANNELS = ("general", "random", "sales", "ops")
POST_FAULTS = ("429", "500", "500-stored", "drop-stored", "hang-stored")
EXTRAS = ("", "attachment", "tool", "file")
"""A task may come with an attachment, or have its agents call a tool or send a file."""
SCHEDULED, HOOKED = "digests", "deploys"
"""The channels of the tasks that schedules and webhooks start."""
MOMENTS = ("any time", "mid-stream", "mid-post", "start-up")


@dataclass(frozen=True)
class Task:
    number: int
    by: str
    channel: str
    agents: tuple
    under: int | None = None
    """The task in whose thread it is written."""
    extra: str = ""

    @property
    def text(self):
        return f"{' '.join(f'@{agent}' for agent in self.agents)} Question {self.number}"


@dataclass(frozen=True)
class Step:
    pause: float
    action: str
    """ "say", "webhook", "redeliver", "drop sockets", "fill the disk" or one of `POST_FAULTS`."""
    task: Task | None = None
    meanwhile: tuple = ()
    """The steps that are taken while the disk is full."""


@dataclass(frozen=True)
class Life:
    """From one start of the gateway to its death, and the outage that follows."""

    steps: tuple
    moment: str
    delay: float
    """From the moment to the kill."""
    while_down: tuple
    patient: bool
    """It lasts until all is answered, so that a post which hangs meets its timeout."""


class Plan:
    """`opening` is answered before any fault: Discord lists no direct messages for a bot, so one
    that the gateway has never heard of cannot be caught up."""

    def __init__(self, seed, tasks, kills):
        self._random = draw = random.Random(seed)
        self.tasks = []
        self.opening = (self._say(channel="dm"),)
        self.scheduled = [self._task("", SCHEDULED) for _ in range(tasks // 20)]
        moments = [draw.choices(MOMENTS, (4, 3, 3, 1))[0] for _ in range(kills - len(MOMENTS))]
        moments = draw.sample([*MOMENTS, *moments][:kills], kills)
        self.lives = []
        has_filled = False
        for index, moment in enumerate(moments):
            share = (tasks - len(self.tasks)) // (kills - index)
            down = share if moment == "start-up" else round(share * draw.uniform(0, 0.5))
            full = min(3, share - down) if index % 10 == 0 or not has_filled else 0
            has_filled |= full > 0
            up = share - down - full
            steps = self._tasks_and_faults(up // 2)
            if full:
                steps.append(Step(0, "fill the disk", meanwhile=self._tasks_alone(full)))
            steps += self._tasks_and_faults(up - up // 2)
            patient = index % 20 == 10 and bool(steps)
            if patient:
                steps.insert(0, Step(0, "hang-stored"))
            delay = draw.uniform(0, 0.05 if moment.startswith("mid") else 1)
            self.lives.append(Life(tuple(steps), moment, delay, self._tasks_alone(down), patient))

    def _tasks_alone(self, count):
        return tuple(self._say_or_call() for _ in range(count))

    def _tasks_and_faults(self, count):
        draw = self._random
        steps = list(self._tasks_alone(count))
        kinds = (*POST_FAULTS[:-1], "drop sockets", "redeliver")
        for action in draw.choices(kinds, k=round(count * 0.6)):
            task = draw.choice(self.tasks[-15:]) if action == "redeliver" else None
            steps.insert(draw.randrange(len(steps)), Step(draw.uniform(0, 0.05), action, task))
        return steps

    def _say_or_call(self):
        if self._random.random() < 0.1:
            # The trigger's task names the agent, since mentions in an event do nothing.
            task = self._task("", HOOKED, agents=AGENTS[:1])
            return Step(self._random.expovariate(8), "webhook", task)
        return self._say()

    def _task(self, by, channel, agents=None, under=None, extra=""):
        draw = self._random
        agents = agents or tuple(draw.sample(AGENTS, draw.choices((1, 2, 3), (5, 4, 1))[0]))
        self.tasks.append(Task(len(self.tasks), by, channel, agents, under, extra))
        return self.tasks[-1]

    def _say(self, channel=None):
        draw = self._random
        channel = channel or draw.choices((*CHANNELS, "dm"), (3, 2, 2, 2, 1))[0]
        tops = [t.number for t in self.tasks[-30:] if t.channel == channel and t.under is None]
        under = draw.choice(tops) if tops and channel != "dm" and draw.random() < 0.25 else None
        by = "alice" if channel == "dm" else draw.choice(PEOPLE)
        task = self._task(by, channel, under=under, extra=draw.choices(EXTRAS, (6, 1, 1, 1))[0])
        return Step(draw.expovariate(8), "say", task)
