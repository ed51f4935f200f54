"""The speaker functions of `retry` and `continue`: the one agent addressed speaks once."""

from panelist.core.speakers.view import Choice, State, View

_GO_ON = (
    "Your last message was cut short. Go on from exactly where it ended, and repeat none of it."
)


async def retry(view: View, state: State) -> Choice:
    if view.turns:
        return Choice(reason="the reply was written again")
    return Choice(view.addressed[:1], "asked to write its reply again")


async def resume(view: View, state: State) -> Choice:
    if view.turns:
        return Choice(reason="the reply was continued")
    return Choice(view.addressed[:1], "asked to continue", instruction=_GO_ON)
