"""Reads Slack's mrkdwn, with its tokens for people, channels and links, as Markdown."""

import re
from collections.abc import Callable
from typing import Literal

from panelist.core.team import APP_NAME

PeopleAs = Literal["@name", "name", "id"]

_TOKEN = re.compile(r"<([^<>|\s]+)(?:\|([^<>]*))?>")
_FENCED = re.compile(r"```(.+?)```", re.DOTALL)
_QUOTE_END = re.compile(r"^(>.*\n)(?=[^>\n])", re.MULTILINE)


class Mrkdwn:
    """Reads the texts of one message.

    `people_as` says how people and their groups are given. Without the `@`, a mention of somebody
    who shares an agent's name does not address that agent.
    """

    def __init__(
        self,
        app: str,
        name: Callable[[str], str],
        agent: Callable[[str], str],
        *,
        people_as: PeopleAs = "@name",
    ) -> None:
        self._app = app
        self.name = name
        self._agent = agent
        self._people_as = people_as
        self.mentions_people = False
        """Whether anything read so far mentions a person or a group of people."""

    def read(self, text: str) -> str:
        """In Slack a fence needs no line of its own, and a quote ends with its line."""
        pieces = []
        for index, piece in enumerate(_FENCED.split(text)):
            piece = self.line(piece)
            pieces.append(fenced(piece) if index % 2 else _QUOTE_END.sub(r"\1\n", piece).strip())
        return "\n".join(filter(None, pieces))

    def line(self, text: str) -> str:
        """Read text that has only tokens and entities, such as a slash command."""
        pieces = _TOKEN.split(text)
        shown = _unescaped(pieces[0])
        for target, label, after in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
            token = self.token(_unescaped(target), _unescaped(label or ""))
            shown += spaced(shown, token, after) + _unescaped(after)
        return shown

    def token(self, target: str, label: str = "") -> str:
        """Read `<target|label>`."""
        if target.startswith("@"):
            id = target[1:]
            return f"@{APP_NAME}" if id == self._app else self._mention(id, self.name(id) or label)
        if target.startswith("#"):
            return f"#{label or self.name(target[1:]) or target[1:]}"
        if target.startswith("!subteam^"):
            id = target.partition("^")[2]
            agent = self._agent(id)
            return f"@{agent}" if agent else self._mention(id, label.removeprefix("@"))
        if target in ("!here", "!channel", "!everyone", "!group"):
            return self._mention(target[1:], target[1:])
        if target.startswith("!"):
            return label or target[1:]
        if ":" in target:
            return link(target, label)
        return f"<{target}|{label}>" if label else f"<{target}>"

    def _mention(self, id: str, name: str) -> str:
        self.mentions_people = True
        if self._people_as == "id":
            return id
        bare = (name or id).replace("@", "")
        return bare if self._people_as == "name" else f"@{name or id}"


def fenced(code: str) -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", code)))
    return "\n".join((fence, code.strip("\n"), fence))


def link(url: str, label: str) -> str:
    """Slack turns a typed address into a link whose label is what was typed."""
    if not label or label in (url, url.partition(":")[2].removeprefix("//")):
        return url.removeprefix("mailto:")
    return f"[{label}]({url})" if url else label


def spaced(before: str, token: str, after: str) -> str:
    """A native mention needs no space around it, but `@name` and a bare address do."""
    if not token.startswith(("@", "http")):
        return token
    if before[-1:].isalnum():
        token = f" {token}"
    if after[:1].isalnum():
        token = f"{token} "
    return token


def _unescaped(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
