"""Debate mode: independent answers, a round of replies, one conclusion."""

from panelist.core.chat.codes import Code, code_of
from panelist.core.speakers.view import EVERYONE_SPOKE, Choice, State, View
from panelist.core.store.turns import Turn

_ANSWER = "Give your own answer, with your strongest reason. The others answer at the same time."
_REPLY = (
    "Reply to the others' answers: say where they are right, where they are wrong and why, "
    "and whether you have changed your mind."
)
_CONCLUDE = (
    "Close the debate for the whole team. State the decision and its main reasons, "
    "then the dissent: who still disagrees, and on what."
)


async def debate(view: View, state: State) -> Choice:
    if not view.turns:
        if len(view.addressed) == 1:
            return Choice(view.addressed, "the only agent addressed")
        # One turn is kept back for the conclusion, here and in the round of replies.
        openers = view.addressed[: max(2, view.remaining - 1)]
        return Choice(openers, "an independent first answer", instruction=_ANSWER)
    last = view.turns[-1]
    if _concludes(last) and last.state == "written":
        return Choice(reason="the debate was concluded")
    debaters = [t.agent for t in view.turns if t.round == 0 and t.state == "written"]
    debaters = [name for name in debaters if name in view.reachable]
    if len(debaters) < 2:
        return EVERYONE_SPOKE
    if last.round == 0 and view.remaining > 1:
        return Choice(debaters[: view.remaining - 1], "a reply to the rest", instruction=_REPLY)
    tried = {turn.agent for turn in view.turns if _concludes(turn)}
    if closers := [name for name in debaters if name not in tried]:
        return Choice(closers[:1], Code.DEBATE_CONCLUSION, instruction=_CONCLUDE)
    return Choice(reason="nobody could conclude the debate")


def _concludes(turn: Turn) -> bool:
    return code_of(turn.reason) is Code.DEBATE_CONCLUSION
