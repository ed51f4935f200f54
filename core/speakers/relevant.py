"""The speaker function of a room that listens: one cheap call picks one agent or nobody."""

from typing import Any

from panelist.core.prompts.replies import Cleaner
from panelist.core.speakers.loose_json import json_objects
from panelist.core.speakers.view import Choice, State, View
from panelist.core.support.clock import SECOND, now
from panelist.core.support.errors import PanelistError, StoreError

_NOBODY = "nobody"
_LONGEST_REASON = 200
_SYSTEM = """\
People are talking in a chat room. AI agents are listening, and nobody has addressed them.
Decide whether one agent should join in on the latest message.

The agents:
{roster}

Pick an agent only if the latest message asks something, or holds a mistake or a problem, that
this agent can clearly help with. Pick "nobody" for small talk, for a message that is meant for
another person, and whenever you are unsure.

Answer with one JSON object and nothing else:
{{"next": "NAME or nobody", "reason": "a few words"}}"""


async def relevant(view: View, state: State) -> Choice:
    """Any failure ends in silence, since nobody is waiting for an answer."""
    if view.turns:
        return Choice(reason="only one agent joins in unasked")
    pause = view.team.limits.listening_seconds
    if now() < state.get("spoke_at", 0) + pause * SECOND:
        return Choice(reason=f"an agent joined in less than {pause:g} seconds before")
    agents = [agent for agent in view.team.agents if agent.name in view.addressed]
    roster = "\n".join(f"- {agent.name}: {agent.description or agent.name}" for agent in agents)
    try:
        answer = await view.ask_manager(
            _SYSTEM.format(roster=roster), "Who should join in, if anyone?", _schema(view)
        )
    except StoreError:
        raise
    except PanelistError as error:
        return Choice(reason=f"the choice of an agent failed ({error})")
    name, reason = _read(answer)
    because = f" ({reason})" if reason else ""
    agent = view.team.find(name)
    if agent and agent.name in view.addressed:
        return Choice([agent.name], f"joined in unasked{because}", {"spoke_at": now()})
    if name.lower() in (_NOBODY, "none", ""):
        return Choice(reason=f"no agent had anything to add{because}")
    return Choice(reason="the choice of an agent named nobody who may speak")


def _read(answer: str) -> tuple[str, str]:
    """Return the name and the reason in the model's answer. A bare name will do."""
    text = Cleaner((), ()).final(answer)
    objects = json_objects(text)
    if not objects:
        return text.strip(' \n."`*'), ""
    found = objects[0]
    reason = " ".join(str(found.get("reason") or "").split())
    return str(found.get("next") or ""), reason[:_LONGEST_REASON].rstrip(".")


def _schema(view: View) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {
            "next": {"type": "string", "enum": [*view.addressed, _NOBODY]},
            "reason": {"type": "string"},
        },
        "required": ["next", "reason"],
        "additionalProperties": False,
    }
