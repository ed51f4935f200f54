"""Judges what a person sees at the end. It never reads the gateway's database or log."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, fields

_MARK = re.compile(r"Answer (\d+) of (\w+), draft (\d+), paragraph (\d+):")
# Where a platform may not show the persona, the name is in front, in bold.
_SIGNED = re.compile(r"\*{1,2}(\w+):?\*{1,2}:?(?:\s+|$)")
# Hints and the lines that name tools are neither stored nor promised. Discord sends a private hint
# as a direct message.
_HINT = re.compile(r"Your message is waiting|\w+ has joined this thread")
_TOOLS_IN_USE = re.compile(r"(Tools: |-# )(\w+(:| uses) `\w+`(, |\n-# )?)+")


def paragraph(task, agent, draft, index, filler):
    """Every paragraph says whose it is, so that any message can be traced."""
    return f"Answer {task} of {agent}, draft {draft}, paragraph {index}: {filler}."


def file_of(task, agent):
    """The name and the bytes of the file that an agent sends for a task."""
    return f"report-{task}-{agent}.txt", f"The report of {agent} on task {task}.".encode()


def attributed(message):
    """Whom a reader takes the message to be from, and what it says. No name for the app."""
    signed = _SIGNED.match(message.text)
    if signed and message.name in ("", signed[1]):
        return signed[1], message.text[signed.end() :]
    return message.name, message.text


def tells_of_interruption(message):
    """A tool call that a kill cut off is not run again, and the room is told so."""
    return not message.name and message.text.startswith("A restart interrupted")


def unfinished(message):
    """Slack marks an open stream; on Discord a preview ends in a cursor."""
    return message.streaming or message.text.endswith("▌")


@dataclass(frozen=True)
class Asked:
    """A task as it was written on the platform."""

    number: int
    agents: tuple
    room: tuple
    """Channel and thread of the task."""
    place: tuple
    """Channel and thread where its replies belong."""
    by: str = "alice"
    """Empty for a schedule or a webhook, whose tasks have no order among themselves."""
    sends_files: bool = False


@dataclass
class Verdict:
    lost: list = field(default_factory=list)
    repeated: list = field(default_factory=list)
    out_of_order: list = field(default_factory=list)
    half_streamed: list = field(default_factory=list)
    """Still streaming, or not word for word one of the model's drafts."""
    misplaced: list = field(default_factory=list)
    """In the wrong channel or thread, or under the wrong name."""
    stray: list = field(default_factory=list)
    """Messages that are no part of any reply, notices included."""

    @property
    def faults(self):
        return {f.name: found for f in fields(self) if (found := getattr(self, f.name))}


def judge(asked, drafts, seen):
    """`asked` is in the order of sending, and each channel's `seen` in the order shown. `drafts`
    maps (task, agent) to every reply that the model began for that turn."""
    verdict = Verdict()
    turns = {(task.number, agent): task for task in asked for agent in task.agents}
    rank = {turn: index for index, turn in enumerate(turns)}
    files = {file_of(*turn): turn for turn, task in turns.items() if task.sends_files}
    shown, sent, latest = defaultdict(list), Counter(), {}
    for message in seen:
        name, text = attributed(message)
        if len(message.files) == 1 and (turn := files.get(tuple(message.files[0]))):
            sent[turn] += 1
            if name != turn[1] or (message.channel, message.thread) != turns[turn].place:
                verdict.misplaced.append(message)
            continue
        is_hint = message.channel == "dm" and _HINT.match(text)
        if not name and (is_hint or _TOOLS_IN_USE.fullmatch(text)):
            continue
        if tells_of_interruption(message):
            continue
        mark = _MARK.search(text)
        if not mark or (turn := (int(mark[1]), mark[2])) not in turns:
            verdict.stray.append(message)
            continue
        shown[turn].append((message, text))
        task, position = turns[turn], (rank[turn], int(mark[4]))
        if name != turn[1] or (message.channel, message.thread) != task.place:
            verdict.misplaced.append(message)
        # Threads run side by side, so the order holds within each place where replies show.
        scope = task.place if task.by else task.number
        if position < latest.get(scope, position):
            verdict.out_of_order.append(turn)
        latest[scope] = max(position, latest.get(scope, position))
    for turn in turns:
        _judge_turn(verdict, turn, shown[turn], drafts.get(turn, ()))
    verdict.lost += [(*turn, "file") for turn in files.values() if not sent[turn]]
    verdict.repeated += [(*turn, "file") for turn in files.values() if sent[turn] > 1]
    return verdict


def _judge_turn(verdict, turn, parts, drafts):
    whole = " ".join(text for _, text in parts)
    numbers = [mark[3] for mark in _MARK.findall(whole)]
    if not parts:
        verdict.lost.append(turn)
    elif len(set(numbers)) < len(numbers):
        verdict.repeated.append(turn)
    elif any(m.streaming for m, _ in parts) or whole.split() not in [d.split() for d in drafts]:
        verdict.half_streamed.append(turn)
