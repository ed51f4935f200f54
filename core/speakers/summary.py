"""The speaker function of `/panel summary`: the manager speaks once."""

from panelist.core.speakers.view import Choice, State, View

_INSTRUCTION = (
    "Sum up this conversation under three headings: Decisions, Disagreements, Open questions. "
    'Write "none" under one that has nothing.'
)


async def summary(view: View, state: State) -> Choice:
    if view.turns:
        return Choice(reason="the summary was written")
    return Choice([view.team.manager.name], "a summary was asked for", instruction=_INSTRUCTION)
