"""Checks the team's tools: at the start, and for `panelist check`."""

import logging
from typing import Any, NoReturn

from panelist.core.adapter import Finding
from panelist.core.support.errors import ConfigError, did_you_mean
from panelist.core.team import BUILT_IN_TOOLS, Agent, Team
from panelist.core.tools.built_in import built_in_tool
from panelist.core.tools.consulting import consult_tools
from panelist.core.tools.functions import function_tool
from panelist.core.tools.mcp import McpServers
from panelist.core.tools.offer import catalogs_of, offer_for
from panelist.core.tools.tool import (
    Catalog,
    ServerDown,
    Tool,
    ToolContext,
    ToolError,
    listed_names,
    tool_name,
)

log = logging.getLogger(__name__)

APPROVABLE_BUILT_INS = ("SendMessage", *BUILT_IN_TOOLS)
DESTRUCTIVE = "destructive"
"""In `approve`, this stands for every MCP tool that may delete or overwrite something."""


def known_names(team: Team, mcp: McpServers) -> set[str]:
    """Return every name that is known so far to stand for one of the team's tools."""
    sources = {source for agent in team.agents for source in agent.tools}
    functions = {function_tool(source).name for source in sources if not isinstance(source, str)}
    servers = {tool_name(name) for name in team.mcp}
    return {DESTRUCTIVE, *APPROVABLE_BUILT_INS, *functions, *servers, *mcp.last_listed()}


async def check_tools(mcp: McpServers, team: Team) -> None:
    """Raise `ConfigError` for a misspelt name of a tool, and log each tool that cannot work."""
    for cause in _unusable_built_ins(team).values():
        log.warning("Agents will answer without a tool: %s", cause)
    await _check_names(mcp, team)


def _unusable_built_ins(team: Team) -> dict[str, str]:
    """Return what is missing, for each built-in tool that an agent has and that cannot work."""
    given = (source for agent in team.agents for source in agent.tools if isinstance(source, str))
    causes = {}
    for name in sorted(set(given) - team.mcp.keys()):
        try:
            built_in_tool(name, team)
        except ConfigError as error:
            causes[name] = str(error)
    return causes


async def _check_names(mcp: McpServers, team: Team) -> None:
    for key in ("approve", "share_results"):
        named = listed_names(entry for agent in team.agents for entry in getattr(agent, key))
        if not named - known_names(team, mcp):
            continue
        catalogs = await catalogs_of(list(team.mcp), team, mcp)
        known = known_names(team, mcp)
        if not (unknown := sorted(named - known)):
            continue
        down = [catalog for catalog in catalogs.values() if isinstance(catalog, ServerDown)]
        if not down:
            hint = did_you_mean(unknown[0], known)
            raise ConfigError(
                f"{key}: there is no tool {unknown[0]}.{hint} Name a tool or a server"
            )
        if key == "approve":
            log.warning(
                "The name %s in approve cannot be checked, as %s. Until it can, all the tools of "
                "the agents that list it wait for approval",
                unknown[0],
                down[0],
            )


async def tool_findings(mcp: McpServers, team: Team) -> list[Finding]:
    catalogs = await catalogs_of(list(team.mcp), team, mcp, patient=True)
    findings = [_server_finding(name, catalog) for name, catalog in catalogs.items()]
    unusable = _unusable_built_ins(team)
    findings += [Finding("warning", f"tool {name}", cause) for name, cause in unusable.items()]
    try:
        await _check_names(mcp, team)
    except ConfigError as error:
        findings.append(Finding("failure", "tools", str(error)))
    searches = any("web_search" in agent.tools for agent in team.agents)
    if searches and "web_search" not in (*team.mcp, *unusable):
        findings.append(await _search_finding(team))
    return findings


async def _search_finding(team: Team) -> Finding:
    from panelist.core.tools.web.search import SearchService

    service = SearchService.chosen_in(team.web)
    try:
        await service.search("weather")
    except ToolError as error:
        return Finding("failure", "web search", str(error))
    return Finding("ok", "web search", f"{service.name} answers")


def _server_finding(name: str, catalog: Catalog | ServerDown) -> Finding:
    subject = f"MCP server {name}"
    if isinstance(catalog, ServerDown):
        output = f" It wrote: {catalog.error_output}" if catalog.error_output else ""
        return Finding("failure", subject, f"{catalog}. Check [mcp.{name}].{output}")
    offers = f"offers {', '.join(tool.name for tool in catalog.tools) or 'no tools'}"
    if catalog.unmatched:
        unmatched = ", ".join(catalog.unmatched)
        detail = f"{offers}; it has no tool {unmatched}. Correct tools in [mcp.{name}]."
        return Finding("warning", subject, detail)
    return Finding("ok" if catalog.tools else "warning", subject, offers)


async def tools_of(mcp: McpServers, agent: Agent, team: Team) -> dict[str, Tool]:
    """Return the tools that the owner gave the agent, under the names that a turn declares."""
    callees = [name for name in agent.can_call or () if name != agent.name]
    consulting = consult_tools(callees, _not_run, _not_run) if callees else []
    return (await offer_for(agent, team, mcp, consulting)).tools


async def _not_run(context: ToolContext, arguments: dict[str, Any]) -> NoReturn:
    raise AssertionError("a check runs no tool")
