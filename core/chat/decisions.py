"""The record of a discussion in `decide` mode."""

from collections import Counter
from typing import Literal

from pydantic import BaseModel, ConfigDict

DecisionState = Literal["open", "voting", "decided"]
"""A decision is `voting` while the people in its room may vote."""


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Evidence(_Frozen):
    """What one agent posted before it had heard the others."""

    agent: str
    text: str
    rules_out: tuple[str, ...] = ()
    favours: str | None = None
    unchecked: bool = False
    """Whether the agent failed to say what the post rules out, so an objection may be missing."""


class Ballot(_Frozen):
    agent: str
    choice: str | None = None
    """None is an abstention."""
    confidence: int = 0
    """From 0 to 100. It is reported, but it does not weigh the vote."""
    refutes: tuple[str, ...] = ()
    """The options against which, in this agent's view, the objections do not hold."""
    reason: str = ""


class Decision(_Frozen):
    """It is stored as JSON, so a released field is never renamed."""

    question: str
    options: tuple[str, ...]
    state: DecisionState = "open"
    vote_seconds: float = 0
    review_seconds: float = 0
    evidence: tuple[Evidence, ...] = ()
    ballots: tuple[Ballot, ...] = ()
    ruled_out: tuple[str, ...] = ()
    choice: str | None = None
    """None after a tie, or when every option was ruled out."""
    people: dict[str, int] = {}
    """The people's votes for each option. They are never added to the agents'."""
    outcome: str | None = None
    """The option that proved right at the review. It is empty if none did."""

    @property
    def votes(self) -> dict[str, int]:
        """The agents' votes for each option."""
        counts = Counter(ballot.choice for ballot in self.ballots)
        return {option: counts[option] for option in self.options}
