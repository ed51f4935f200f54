"""The JSON that the page is drawn from. The page inserts only fields named `html` as markup."""

import re
from dataclasses import asdict
from typing import Any

import emoji

from panelist.adapters.web.html import to_html
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.messages import Room
from panelist.core.chat.posts import Persona
from panelist.core.store.transcripts import ShownMessage
from panelist.core.team import APP_NAME, Team

View = dict[str, Any]

_OPENING_MENTIONS = re.compile(r"\A(?:\s*@\S+)+\s+(?=\S)")


def persona(who: Persona) -> View:
    """The page loads nothing from outside, so an avatar that is a URL becomes an initial."""
    face = emoji.emojize(who.avatar, language="alias")
    if not face or ":" in face:
        face = who.display_name[:1].upper()
    return {"name": who.name, "label": who.display_name, "face": face}


def roster(team: Team) -> list[View]:
    return [
        persona(agent.persona) | {"description": agent.description, "entry": agent.entry}
        for agent in team.agents
    ]


def room(where: Room, first_message: str) -> View:
    """A room's title is its first message, without the mentions that open it."""
    return {"id": where.channel, "title": _OPENING_MENTIONS.sub("", first_message)}


def message(shown: ShownMessage, team: Team, *, writing: bool) -> View:
    view: View = {
        "id": shown.id,
        "kind": shown.kind,
        "html": to_html(shown.text, [APP_NAME, *team.names]),
        "time": shown.sent_at // 1000,
        "buttons": [asdict(button) for button in shown.buttons],
        "writing": writing,
    }
    if shown.kind == "agent":
        # An agent that has left the team keeps its name on what it wrote.
        agent = team.find(shown.agent)
        view |= persona(agent.persona if agent else Persona(shown.agent, shown.agent, ""))
    return view


def reply(answer: CommandReply) -> View:
    return asdict(answer) | {"html": to_html(answer.text)}
