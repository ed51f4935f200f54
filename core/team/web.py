"""How agents reach the web: the [web] table, and the addresses that a text names."""

import re
from typing import Annotated, Literal

from pydantic import Field

from panelist.core.team.fields import AnyCase, Names, Table

# An address ends at a space, a quote, an angle bracket, a Markdown link's middle, or CJK
# punctuation. One that is typed without its scheme must begin a word.
_REST = r"""(?:(?!\]\()[^\s<>"`|“”、。，；！？（）「」【】])"""
_BARE_HOST = r"(?<![A-Za-z0-9_@./:-])(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}(?![A-Za-z0-9@-])"
_ADDRESS = re.compile(rf"(?i:https?)://{_REST}+|{_BARE_HOST}(?:[:/?]{_REST}*)?")


class Web(Table):
    """These settings apply to the agents that are given `web_fetch` or `web_search`."""

    allow_hosts: Names = ()
    """The private hosts that `web_fetch` may reach."""
    any_address: bool = False
    """Whether `web_fetch` also opens addresses that no person wrote and no search returned."""
    search: Annotated[Literal["searxng", "brave", "tavily"] | None, AnyCase] = None
    """The search service. If it is unset, `search_url` or the key that is set decides."""
    search_url: str | None = Field(default=None, pattern=r"^https?://\S+$")
    """The address of a SearXNG server, or of a proxy for a keyed service."""


def addresses_in(text: str) -> list[str]:
    """Return the web addresses in the text, each with any punctuation that follows it."""
    return list(dict.fromkeys(_ADDRESS.findall(text)))
