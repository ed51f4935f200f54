"""The modes that give each addressed agent one turn a pass: round-robin, random, priority."""

import random
from collections.abc import Mapping, Sequence

from panelist.core.speakers.view import EVERYONE_SPOKE, Choice, State, View


async def round_robin(view: View, state: State) -> Choice:
    if not (waiting := view.waiting()):
        return EVERYONE_SPOKE
    if not view.whole_team:
        return Choice(waiting[:1], "next in the order mentioned")
    roster = list(view.addressed)
    if not view.turns:
        index = int(state.get("current_index", 0)) % len(roster)
        moved_on = {**state, "current_index": (index + 1) % len(roster)}
        return Choice([roster[index]], "its turn to open", moved_on)
    opener = roster.index(view.spoken[0]) if view.spoken[0] in roster else 0
    order = roster[opener:] + roster[:opener]
    return Choice([min(waiting, key=order.index)], "next on the roster")


async def at_random(view: View, state: State) -> Choice:
    if not (waiting := view.waiting()):
        return EVERYONE_SPOKE
    return Choice([random.choice(waiting)], "drawn at random")


async def by_priority(view: View, state: State) -> Choice:
    if not (waiting := view.waiting()):
        return EVERYONE_SPOKE
    weights = {agent.name: agent.priority for agent in view.team.agents}
    weights |= state.get("priorities", {})
    if state.get("weighted", view.team.weighted):
        name = weighted_draw(waiting, weights)
        return Choice([name], f"drawn with weight {weights[name]:g}")
    name = max(waiting, key=weights.__getitem__)
    return Choice([name], f"highest priority left ({weights[name]:g})")


def weighted_draw(names: Sequence[str], weights: Mapping[str, float]) -> str:
    """Draw one name. The default weight is 1. If all weights are 0, each name is as likely."""
    chances = [weights.get(name, 1) for name in names]
    return random.choices(names, chances if any(chances) else None)[0]
