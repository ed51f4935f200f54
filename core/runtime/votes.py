"""What the notices about a decision's vote and review have in common."""

from panelist.core.chat.controls import Button
from panelist.core.chat.decisions import Decision

_LONGEST_LABEL = 70


def vote_notice_id(decision_id: str) -> str:
    return f"{decision_id}v"


def review_notice_id(decision_id: str) -> str:
    return f"{decision_id}r"


def option_buttons(decision: Decision, command: str) -> tuple[Button, ...]:
    """Each button runs the command, followed by its option's number."""
    return tuple(
        Button(_shortened(f"{number}. {option}"), f"{command} {number}")
        for number, option in enumerate(decision.options, 1)
    )


def _shortened(label: str) -> str:
    """Cut between characters, since some languages have no spaces."""
    label = " ".join(label.split())
    return label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…"
