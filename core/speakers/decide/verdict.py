"""Words the verdict. Code writes the result and the tally, so that no model can change them."""

from collections.abc import Mapping, Sequence

from panelist.core.chat.decisions import Decision
from panelist.core.speakers.decide.counting import leading_options, objected_options


def result_of(decision: Decision) -> str:
    if decision.choice is not None:
        return f"Decision: {decision.choice}"
    if tied := leading_options(decision):
        return f"No decision: a tie between {' and '.join(tied)}"
    return "No decision: every option was ruled out"


def verdict_text(decision: Decision, explanation: str, notes: Sequence[str]) -> str:
    lines = [f"Agents' votes: {tally(decision.votes)}"]
    if decision.vote_seconds:
        lines.append(f"People's votes, counted apart: {tally(decision.people)}")
    for option in objected_options(decision):
        objectors = [item.agent for item in decision.evidence if option in item.rules_out]
        fate = "Ruled out" if option in decision.ruled_out else "Objection refuted"
        lines.append(f"{fate}: {option} (objection by {' and '.join(objectors)})")
    lines += [
        f"Not checked for objections: the post by {item.agent}, whose model gave no readable answer"
        for item in decision.evidence
        if item.unchecked
    ]
    lines += _dissent(decision)
    lines += [f"Added by someone in the room: {' '.join(note.split())}" for note in notes]
    paragraphs = [f"**{result_of(decision)}**", "\n".join(f"- {line}" for line in lines)]
    if explanation:
        paragraphs.append(f"Deciding evidence: {explanation}")
    return "\n\n".join(paragraphs)


def tally(votes: Mapping[str, int]) -> str:
    ranked = sorted(votes.items(), key=lambda item: -item[1])
    return "; ".join(f"{option}: {count}" for option, count in ranked if count) or "none"


def _dissent(decision: Decision) -> list[str]:
    lines = []
    for ballot in decision.ballots:
        if ballot.choice is None:
            lines.append(f"Abstention: {ballot.agent}, because {ballot.reason}")
        elif ballot.choice != decision.choice:
            vote = f"{ballot.agent} voted for {ballot.choice} ({ballot.confidence}% sure)."
            lines.append(f"Dissent: {vote} {ballot.reason}".rstrip())
    if all(ballot.choice in (None, decision.choice) for ballot in decision.ballots):
        lines.append("Dissent: none")
    return lines
