"""How agents reach the web: the [web] table."""

from typing import Annotated, Literal

from pydantic import Field

from panelist.core.team.fields import AnyCase, Names, Table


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
