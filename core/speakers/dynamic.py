"""Dynamic mode: agents hand over to each other by @mention."""

import random
from itertools import groupby

from panelist.core.speakers.stalls import stalled
from panelist.core.speakers.view import Choice, State, View
from panelist.core.team.mentions import read_mentions


async def dynamic(view: View, state: State) -> Choice:
    if not view.turns:
        return Choice([random.choice(view.addressed)], "drawn at random to open")
    called = _called(view)
    ending = "nobody was handed over to"
    if called and stalled(view.turns, view.team, 2):
        called = {name: caller for name, caller in called.items() if name not in view.spoken}
        ending = "the agents were only thanking or pinging each other"
    if called:
        parallel = state.get("strategy", view.team.strategy) == "parallel"
        names = list(called) if parallel else list(called)[:1]
        callers = dict.fromkeys(called[name] for name in names)
        return Choice(names, f"handed over by {' and '.join(callers)}")
    if silent := [name for name in view.addressed if name not in view.spoken]:
        return Choice(silent[:1], "addressed, and nobody called on it")
    return Choice(reason=ending)


def _called(view: View) -> dict[str, str]:
    """Return each agent that was called and has not spoken since, with its caller, latest first."""
    called: dict[str, str] = {}
    for _, group in groupby(view.turns, key=lambda turn: turn.round):
        turns = list(group)
        fresh: dict[str, str] = {}
        for turn in turns:
            called.pop(turn.agent, None)
            caller = view.team.find(turn.agent)
            if caller and turn.state == "written":
                for name in read_mentions(turn.text, view.team).agents:
                    if caller.may_call(name) and name in view.reachable:
                        fresh.setdefault(name, caller.name)
        called = fresh | {name: by for name, by in called.items() if name not in fresh}
    return called
