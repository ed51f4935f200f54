"""Collects the tools that the owner gave an agent, and gives each a name that never changes."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from panelist.core.support.errors import ConfigError
from panelist.core.team import Agent, Team
from panelist.core.tools.built_in import built_in_tool
from panelist.core.tools.functions import function_tool
from panelist.core.tools.mcp import McpServers
from panelist.core.tools.tool import Catalog, ServerDown, Tool, qualified_name, tool_name


@dataclass(slots=True)
class Offer:
    tools: dict[str, Tool] = field(default_factory=dict)
    """Each tool, under the name that the model is shown."""
    short_names: dict[str, Tool] = field(default_factory=dict)
    """Tools that the model may also call without their server's name in front."""
    missing: list[str] = field(default_factory=list)
    """The reasons why some of the agent's tools are unavailable."""
    instructions: dict[str, str] = field(default_factory=dict)
    """Each server's advice on using its tools."""
    catalogs: dict[str, Catalog | ServerDown] = field(default_factory=dict)
    """What each of the agent's servers answered."""


async def offer_for(agent: Agent, team: Team, mcp: McpServers, first: Sequence[Tool] = ()) -> Offer:
    """Return the tools in `first`, then the agent's built-in tools, functions and servers."""
    servers = [name for name in agent.tools if isinstance(name, str) and name in team.mcp]
    catalogs = await catalogs_of(list(dict.fromkeys(servers)), team, mcp) if servers else {}
    return _offer_from(catalogs, agent, team, first)


async def renewed_offer(
    earlier: Offer, agent: Agent, team: Team, mcp: McpServers, first: Sequence[Tool]
) -> Offer:
    """Return the offer with the servers' current lists of tools.

    A server that has come up or gone down since then changes nothing, so the prompt stays true.
    """
    were_up = [name for name, catalog in earlier.catalogs.items() if isinstance(catalog, Catalog)]
    answers = await catalogs_of(were_up, team, mcp)
    current = {name: answer for name, answer in answers.items() if isinstance(answer, Catalog)}
    return _offer_from(earlier.catalogs | current, agent, team, first)


def _offer_from(
    catalogs: dict[str, Catalog | ServerDown], agent: Agent, team: Team, first: Sequence[Tool]
) -> Offer:
    offer = Offer(tools={tool.name: tool for tool in first}, catalogs=catalogs)
    for source in dict.fromkeys(agent.tools):
        if source in catalogs:
            continue
        try:
            tool = built_in_tool(source, team) if isinstance(source, str) else function_tool(source)
        except ConfigError as error:
            offer.missing.append(str(error))
        else:
            _add(offer.tools, tool.name, tool)
    add_servers(offer, catalogs)
    return offer


async def catalogs_of(
    servers: Sequence[str], team: Team, mcp: McpServers, *, patient: bool = False
) -> dict[str, Catalog | ServerDown]:
    """Ask all the servers at once."""

    async def ask(name: str) -> Catalog | ServerDown:
        try:
            return await mcp.catalog(name, team.mcp[name], patient=patient)
        except ServerDown as down:
            return down

    return dict(zip(servers, await asyncio.gather(*map(ask, servers)), strict=True))


def add_servers(offer: Offer, catalogs: Mapping[str, Catalog | ServerDown]) -> None:
    """The first server's tools keep their names, and each later server's get its name in front.

    So a name never depends on which servers are up, and a call cannot reach the wrong one.
    """
    later_prefixes = tuple(f"{tool_name(server)}_" for server in list(catalogs)[1:])
    for index, (server, catalog) in enumerate(catalogs.items()):
        if isinstance(catalog, ServerDown):
            offer.missing.append(str(catalog))
            continue
        if catalog.instructions and catalog.tools:
            offer.instructions[server] = catalog.instructions
        earlier = list(catalogs.values())[:index]
        earlier_are_up = not any(isinstance(other, ServerDown) for other in earlier)
        for tool in catalog.tools:
            could_clash = tool.name in offer.tools or tool.name.startswith(later_prefixes)
            if index == 0 and not could_clash:
                offer.tools[tool.name] = tool
                continue
            _add(offer.tools, qualified_name(tool), tool)
            if earlier_are_up and not could_clash:
                offer.short_names.setdefault(tool.name, tool)


def _add(tools: dict[str, Tool], name: str, tool: Tool) -> None:
    while name in tools:
        name = tool_name(f"_{name}")
    tools[name] = tool
