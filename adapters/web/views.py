"""The JSON that the page is drawn from. The page inserts only fields named `html` as markup."""

import re
from dataclasses import asdict
from typing import Any

import emoji

from panelist.adapters.web.html import plain_to_html, to_html
from panelist.core.chat.controls import CommandReply
from panelist.core.chat.decisions import Decision
from panelist.core.chat.posts import Persona
from panelist.core.store.transcripts import RoomTitle, ShownFile, ShownMessage
from panelist.core.team import APP_NAME, Team

View = dict[str, Any]

PICTURE_TYPES = {
    "png": "image/png",
    "jpg": "image/jpeg",
    "jpeg": "image/jpeg",
    "gif": "image/gif",
    "webp": "image/webp",
}
"""The files that are shown as pictures, by their ending. SVG is not one, as it can hold scripts."""
_OPENING_MENTIONS = re.compile(r"\A(?:\s*@\S+)+\s+(?=\S)")


def picture_type(file_name: str) -> str | None:
    return PICTURE_TYPES.get(file_name.rpartition(".")[2].lower())


def milliseconds(time: int) -> int:
    return time // 1000


def persona(who: Persona) -> View:
    """The page loads nothing from outside, so an avatar that is a URL becomes an initial."""
    face = emoji.emojize(who.avatar, language="alias")
    if not face or ":" in face:
        face = who.display_name[:1].upper()
    return {"name": who.name, "label": who.display_name, "face": face, "picture": bool(who.picture)}


def team(roster: Team) -> View:
    agents = [
        persona(agent.persona) | {"description": agent.description, "entry": agent.entry}
        for agent in roster.agents
    ]
    teams = [{"name": name, "description": one.description} for name, one in roster.teams.items()]
    return {"name": roster.name, "agents": agents, "teams": teams}


def room(title: RoomTitle) -> View:
    """A room's title is the first line of its first message, without any opening mentions."""
    first_line = _OPENING_MENTIONS.sub("", title.text).strip().partition("\n")[0]
    return {"id": title.room.channel, "title": first_line or "Files"}


def message(shown: ShownMessage, roster: Team, decision: Decision | None) -> View:
    names = [APP_NAME, *roster.names, *roster.teams]
    view: View = {
        "id": shown.id,
        "time": milliseconds(shown.started_at),
        "state": shown.state,
        "cut": shown.cut,
        "canRetry": shown.kind == "reply" and shown.name in roster.names,
        "buttons": [asdict(button) for button in shown.buttons],
        "files": [_file(file) for file in shown.files],
    }
    if shown.kind == "person":
        html = plain_to_html(shown.text, names)
        return view | {"kind": "person", "name": shown.name, "html": html}
    view["html"] = to_html(shown.text, names)
    if shown.kind == "notice" or shown.state == "failed":
        return view | {"kind": "notice", "name": shown.name}
    if decision:
        view["tally"] = _tally(decision)
    return view | {"kind": "agent"} | persona(_persona_of(shown.name, roster))


def reply(answer: CommandReply) -> View:
    return asdict(answer) | {"html": to_html(answer.text)}


def _tally(decision: Decision) -> list[View]:
    """Describe each option. `people` is None unless the vote was open to the room."""
    return [
        {
            "option": option,
            "agents": votes,
            "people": decision.people.get(option, 0) if decision.vote_seconds else None,
            "chosen": option == decision.choice,
            "ruledOut": option in decision.ruled_out,
        }
        for option, votes in decision.votes.items()
    ]


def _persona_of(name: str, roster: Team) -> Persona:
    if agent := roster.find(name):
        return agent.persona
    if name == roster.manager.name:
        return roster.manager.persona
    return Persona(name, name, "")  # An agent that has left the team keeps its name.


def _file(file: ShownFile) -> View:
    return {"id": file.id, "name": file.name, "picture": picture_type(file.name) is not None}
