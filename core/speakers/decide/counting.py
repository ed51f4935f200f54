"""The count. It is a pure function of the evidence and the ballots, in any order."""

from panelist.core.chat.decisions import Decision


def counted(decision: Decision) -> Decision:
    """Return the decision with its result.

    An objection stands unless most ballots refute it, and an option with a standing objection is
    out. Among the rest, the most votes win. An abstention is not a ballot.
    """
    ballots = [ballot for ballot in decision.ballots if ballot.choice is not None]
    ruled_out = tuple(
        option
        for option in objected_options(decision)
        if 2 * sum(option in ballot.refutes for ballot in ballots) <= len(ballots)
    )
    leaders = leading_options(decision.model_copy(update={"ruled_out": ruled_out}))
    choice = leaders[0] if len(leaders) == 1 else None
    return decision.model_copy(
        update={"state": "decided", "ruled_out": ruled_out, "choice": choice}
    )


def objected_options(decision: Decision) -> list[str]:
    objected = {option for evidence in decision.evidence for option in evidence.rules_out}
    return [option for option in decision.options if option in objected]


def leading_options(decision: Decision) -> list[str]:
    """Return the options that have the most votes among those that are not ruled out."""
    votes = {o: count for o, count in decision.votes.items() if o not in decision.ruled_out}
    return [option for option, count in votes.items() if count == max(votes.values())]
