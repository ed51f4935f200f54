"""Finds the @mentions in Markdown text."""

from dataclasses import dataclass

import regex

from panelist.core.support.errors import AgentNotFoundError, InvalidTaskFormatError, nearest
from panelist.core.team.names import APP_NAME, fold
from panelist.core.team.team import Team

# A mention inside code, a quote or a link addresses nobody. Chat is not CommonMark: a fence may
# open and close in mid-line, indenting makes no code, and a quote ends with its line.
_CODE_QUOTE_OR_LINK = regex.compile(
    r"""^[ \t]*```(?!(?s:.*)```)(?s:.*)           # a fence that never closes
      | (?<!`)(`{3,}+)(?s:.+?)\1`*
      | ^[ \t]*~~~(?s:.*?)(?:^[ \t]*~~~|\Z)
      | (?<!`)(`{1,2}+)(?!`).+?(?<!`)\2(?!`)
      | ^[ \t]*>>>(?s:.*)                         # Discord quotes all the rest
      | ^[ \t]*>.*
      | (?:\b[a-z][a-z0-9+.-]{0,30}://|\bwww\.|\bmailto:)\S+""",
    regex.VERBOSE | regex.MULTILINE,
)
# Scripts that put no spaces between words may touch a mention on either side.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}ー"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}\ufe0f]]"
_AT = regex.compile(rf"(?<!{_LETTER}[_+-]*|[@\\])@(?=\w)", regex.V1)
# What follows a name when it is only the start of a longer word, an address or a package.
_CONTINUATION = regex.compile(rf"[_-]*{_LETTER}|@|/\w|\.\w+[./@]|\.(?:com|org|net|io)\b", regex.V1)
_WORD = regex.compile(r"\w+(?:[-.]\w+)*")


@dataclass(frozen=True, slots=True)
class Mentions:
    agents: tuple[str, ...] = ()
    """The names of the agents in the order mentioned, without repeats."""
    app: bool = False
    unknown: tuple[str, ...] = ()
    teams: tuple[str, ...] = ()
    """The named teams that are mentioned."""
    malformed: bool = False
    """Whether two mentions run together, as in `@a@b`."""

    @property
    def anyone(self) -> bool:
        """Whether an agent, a named team or the app is mentioned."""
        return bool(self.agents or self.teams or self.app)


def read_mentions(text: str, team: Team) -> Mentions:
    if "@" not in fold(text):
        return Mentions()
    names = {fold(name): name for name in (APP_NAME, *team.teams)}
    for agent in team.agents:
        names[fold(agent.name)] = names[fold(agent.persona.display_name)] = agent.name
    longest_first = sorted(names, key=len, reverse=True)
    text = own_words(text)
    found: dict[str, None] = {}
    unknown: dict[str, None] = {}
    malformed = False
    for at in _AT.finditer(text):
        start = at.end()
        name = next((n for n in longest_first if _is_name_at(text, start, n)), None)
        if name is not None:
            found[names[name]] = None
        elif word := _WORD.match(text, start):
            if text.startswith("@", word.end()):
                malformed = True
            elif not text.startswith("/", word.end()):
                unknown[word[0].rstrip("_") or word[0]] = None
    return Mentions(
        agents=tuple(name for name in found if name != APP_NAME and name not in team.teams),
        app=APP_NAME in found,
        unknown=tuple(unknown),
        teams=tuple(name for name in found if name in team.teams),
        malformed=malformed,
    )


def own_words(text: str) -> str:
    """Return the text in folded form, without its code, quotes and links."""
    return _CODE_QUOTE_OR_LINK.sub(" ", fold(text).replace("\r", "\n"))


def near_miss(name: str, team: Team) -> str | None:
    """Return the name that this unknown name probably misspells, if there is one."""
    return nearest(name, (*team.names, *team.teams, APP_NAME), cutoff=0.75)


def require_known(mentions: Mentions, team: Team) -> None:
    """Refuse a task whose only mentions are unknown or malformed."""
    if mentions.anyone:
        return
    roster = ", ".join(f"@{name}" for name in team.names)
    if mentions.unknown:
        name = mentions.unknown[0]
        raise AgentNotFoundError(
            f"There is no agent @{name}. Did you mean @{nearest(name, team.names, cutoff=0)}? "
            f"The team is {roster}."
        )
    if mentions.malformed:
        raise InvalidTaskFormatError(
            f"A mention is one @ and one name, with a space before the next. The team is {roster}."
        )


def _is_name_at(text: str, start: int, name: str) -> bool:
    return text.startswith(name, start) and not _CONTINUATION.match(text, start + len(name))
