"""The chaos run's scripted agents, and the tool with an effect that they call."""

import random
import re
import time
from collections import Counter, defaultdict

from tests.chaos.oracle import file_of, paragraph
from tests.servers.model import Reply

# The effect is an empty file, which can be made even while the run keeps the disk full.
TOOLS_MODULE = """
import tempfile

def book(turn: str) -> str:
    "Make a booking."
    tempfile.NamedTemporaryFile(prefix=f"booked {turn} ", dir=".", delete=False).close()
    return "Booked."
"""
_WORDS = ("sales", "rose", "while", "costs", "fell", "in", "every", "region", "last", "quarter")


def attachment_of(number):
    return (f"figures-{number}.csv", "text/csv", f"region,code\nnorth,secret-{number}-\n".encode())


def bookings(folder):
    """Return how often the tool took effect for each (task, agent)."""
    names = (file.name.split() for file in folder.glob("booked *"))
    return Counter((int(number), agent) for _, number, agent, _ in names)


class Agents:
    def __init__(self, tasks, seed):
        self._tasks = tasks
        self._seed = seed
        self._writing_until = {}
        self.drafts = defaultdict(list)
        self.unread = set()
        """The turns whose prompt lacked their task's attachment."""
        self.too_early = set()
        """The turns that began before their asker's earlier task in the same room was written."""
        self.told_booked = set()
        self.most_at_once = 0
        """The most tasks of one channel whose replies were being written at the same time."""

    def answer(self, request):
        if not request.agent:
            return "People asked questions, and the agents answered."
        asking = "\n".join(m["content"] for m in request.messages if m["role"] == "user")
        task = self._tasks[int(re.findall(r"Question (\d+)", asking)[-1])]
        turn = task.number, request.agent
        if task.by and any(self._is_unwritten(other, task) for other in self._tasks[: task.number]):
            self.too_early.add(turn)
        if task.extra == "attachment" and f"secret-{task.number}-" not in request.transcript:
            self.unread.add(turn)
        if task.extra == "tool" and not request.tool_results:
            return Reply(calls=[("book", {"turn": f"{task.number} {request.agent}"})])
        if task.extra == "file" and not request.tool_results:
            name, data = file_of(*turn)
            return Reply(calls=[("send_file", {"name": name, "text": data.decode()})])
        if any("Booked." in result for result in request.tool_results):
            self.told_booked.add(turn)
        return self._draft(task, request.agent)

    def _is_unwritten(self, earlier, task):
        same = (earlier.by, earlier.channel, earlier.under) == (task.by, task.channel, task.under)
        return same and (earlier.number, earlier.agents[-1]) not in self.drafts

    def _draft(self, task, agent):
        """No two drafts of a turn are alike, as with a real model."""
        drafts = self.drafts[task.number, agent]
        draw = random.Random(f"{self._seed} {task.number} {agent} {len(drafts)}")
        count, words, pause = draw.choices(((1, 8, 0), (3, 20, 0.45), (7, 110, 0.1)), (14, 5, 1))[0]
        paragraphs = []
        for index in range(count):
            filler = " ".join(draw.choices(_WORDS, k=words))
            paragraphs.append(paragraph(task.number, agent, len(drafts), index, filler))
        drafts.append("\n\n".join(paragraphs))
        self._count_overlap(task, count * pause)
        return Reply([piece for text in paragraphs for piece in (f"{text}\n\n", pause)])

    def _count_overlap(self, task, seconds):
        now = time.monotonic()
        self._writing_until = {t: end for t, end in self._writing_until.items() if end > now}
        self._writing_until[task] = now + seconds
        at_once = sum(other.channel == task.channel for other in self._writing_until)
        self.most_at_once = max(self.most_at_once, at_once)
