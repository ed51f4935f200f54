"""What a seed decides: every task, every fault, and the kind and delay of every kill."""

import random
from dataclasses import dataclass

AGENTS = ("analyst", "critic", "writer")
PEOPLE = ("alice", "bob", "carol")
CHANNELS = ("general", "random", "sales", "ops")
POST_FAULTS = ("429", "500", "500-stored", "drop-stored", "hang-stored")
MOMENTS = ("any time", "mid-stream", "mid-post", "start-up")


@dataclass(frozen=True)
class Task:
    number: int
    by: str
    channel: str
    agents: tuple
    under: int | None = None
    """The task in whose thread it is written."""

    @property
    def text(self):
        return f"{' '.join(f'@{agent}' for agent in self.agents)} Question {self.number}"


@dataclass(frozen=True)
class Step:
    pause: float
    action: str
    """ "say", "redeliver", "drop sockets", or one of `POST_FAULTS`."""
    task: Task | None = None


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
        moments = [draw.choices(MOMENTS, (4, 3, 3, 1))[0] for _ in range(kills - len(MOMENTS))]
        moments = draw.sample([*MOMENTS, *moments][:kills], kills)
        self.lives = []
        for index, moment in enumerate(moments):
            share = (tasks - len(self.tasks)) // (kills - index)
            down = share if moment == "start-up" else round(share * draw.uniform(0, 0.5))
            steps = [self._say() for _ in range(share - down)]
            for action in self._faults(len(steps)):
                task = draw.choice(self.tasks[-15:]) if action == "redeliver" else None
                steps.insert(draw.randrange(len(steps)), Step(draw.uniform(0, 0.05), action, task))
            patient = index % 20 == 10 and bool(steps)
            if patient:
                steps.insert(0, Step(0, "hang-stored"))
            delay = draw.uniform(0, 0.05 if moment.startswith("mid") else 1)
            outage = tuple(self._say() for _ in range(down))
            self.lives.append(Life(tuple(steps), moment, delay, outage, patient))

    def _faults(self, tasks):
        draw = self._random
        kinds = (*POST_FAULTS[:-1], "drop sockets", "redeliver")
        return [draw.choice(kinds) for _ in range(round(tasks * 0.6))]

    def _say(self, channel=None):
        draw = self._random
        channel = channel or draw.choices((*CHANNELS, "dm"), (3, 2, 2, 2, 1))[0]
        tops = [t.number for t in self.tasks[-30:] if t.channel == channel and t.under is None]
        under = draw.choice(tops) if tops and channel != "dm" and draw.random() < 0.25 else None
        agents = tuple(draw.sample(AGENTS, draw.choices((1, 2, 3), (5, 4, 1))[0]))
        by = "alice" if channel == "dm" else draw.choice(PEOPLE)
        self.tasks.append(task := Task(len(self.tasks), by, channel, agents, under))
        return Step(draw.expovariate(8), "say", task)
