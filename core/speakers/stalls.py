"""Notices when agents are only thanking or pinging each other."""

import re
from collections.abc import Sequence

from panelist.core.store.turns import Turn
from panelist.core.team import Team, fold

_COURTESY = re.compile(
    r"thanks?|thx|cheers|welcome|pleasure|appreciated?|agreed?|likewise|indeed|exactly|absolutely"
    r"|ok|okay|yes|sure|great|good|nice|well|said|done|noted|glad|happy|help|points?|sounds|problem"
    r"|anytime|over|back|turn|next|ping|pong|thoughts|think|please|again|too|much|very|so|no|what"
    r"|i|a|it|is|my|to|do|at|as|for|the|and|all|are|you|your|re|that|this|with|s"
)


def stalled(turns: Sequence[Turn], team: Team, length: int) -> bool:
    """Whether each of the last `length` replies is mere courtesy or repeats its author."""
    if len(turns) < length:
        return False
    names = {word for a in team.agents for word in _words(f"{a.name} {a.display_name}")}
    said = [(turn.agent, [w for w in _words(turn.text) if w not in names]) for turn in turns]
    for index in range(len(turns) - length, len(turns)):
        agent, words = said[index]
        repeats_itself = (agent, words) in said[:index]
        if not repeats_itself and not all(_COURTESY.fullmatch(word) for word in words):
            return False
    return True


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", fold(text))
