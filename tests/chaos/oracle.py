"""Judges what a person sees at the end. It never reads the gateway's database or log."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, fields

_MARK = re.compile(r"Answer (\d+) of (\w+), draft (\d+), paragraph (\d+):")
# Where a platform may not show the persona, the name is in front, in bold.
_SIGNED = re.compile(r"\*{1,2}(\w+):?\*{1,2}:?\s+")


def paragraph(task, agent, draft, index, filler):
    """Every paragraph says whose it is, so that any message can be traced."""
    return f"Answer {task} of {agent}, draft {draft}, paragraph {index}: {filler}."


def attributed(message):
    """Whom a reader takes the message to be from, and what it says. No name for the app."""
    signed = _SIGNED.match(message.text)
    if signed and message.name in ("", signed[1]):
        return signed[1], message.text[signed.end() :]
    return message.name, message.text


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
    shown, latest = defaultdict(list), {}
    for message in seen:
        name, text = attributed(message)
        mark = _MARK.search(text)
        if not mark or (turn := (int(mark[1]), mark[2])) not in turns:
            verdict.stray.append(message)
            continue
        shown[turn].append((message, text))
        task, position = turns[turn], (rank[turn], int(mark[4]))
        if name != turn[1] or (message.channel, message.thread) != task.place:
            verdict.misplaced.append(message)
        scopes = [("room", task.room), ("place", task.place)]
        if any(position < latest.get(scope, position) for scope in scopes):
            verdict.out_of_order.append(turn)
        latest.update({scope: max(position, latest.get(scope, position)) for scope in scopes})
    for turn in turns:
        _judge_turn(verdict, turn, shown[turn], drafts.get(turn, ()))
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
