"""Tries the team's models, tools and MCP servers: at start, and for `panelist check`."""

import logging

from panelist.core.adapter import Finding
from panelist.core.models.choice import Target, model_users, targets
from panelist.core.models.embedded import is_embedded
from panelist.core.models.failures import ModelFailure
from panelist.core.models.routes import Models
from panelist.core.models.types import Completion, ModelRequest
from panelist.core.support.concurrency import together
from panelist.core.support.errors import ConfigError, PanelistError, did_you_mean
from panelist.core.team import Agent, Team
from panelist.core.tools.functions import function_tool
from panelist.core.tools.mcp import McpServers
from panelist.core.tools.tool import ToolError, approval_names, tool_name

log = logging.getLogger(__name__)


async def check_tools(mcp: McpServers, team: Team) -> None:
    """A misspelt name in `approve` would let a tool run unasked, so it is an error."""
    sources = {source for agent in team.agents for source in agent.tools}
    offered = {"SendMessage", *(function_tool(s).name for s in sources if not isinstance(s, str))}
    offered.update(map(tool_name, team.mcp))
    marked = {name for agent in team.agents for name in approval_names(agent)}
    for name, server in team.mcp.items():
        if marked - offered:
            try:
                offered.update(tool.name for tool in await mcp.tools(name, server))
            except ToolError as error:
                log.warning("The names in approve cannot be checked: %s", error)
                return
    if unknown := sorted(marked - offered):
        hint = did_you_mean(unknown[0], offered)
        raise ConfigError(f"approve: there is no tool {unknown[0]}.{hint} Name a tool or a server")


async def prepare_models(models: Models, team: Team) -> None:
    """Load what the first turn would otherwise wait for."""
    for agent in model_users(team):
        try:
            await models.route(targets(agent, team)[0])
        except ModelFailure as failure:
            raise ConfigError(f"model of {agent.name}: {failure}") from None


async def check_team(models: Models, mcp: McpServers, team: Team) -> list[Finding]:
    users = {target: agent for agent in model_users(team) for target in targets(agent, team)}
    findings: list[Finding] = await together(
        *(_check_model(models, target, agent) for target, agent in users.items())
    )
    for name, server in team.mcp.items():
        subject = f"MCP server {name}"
        try:
            tools = [tool.name for tool in await mcp.tools(name, server)]
        except ToolError as error:
            findings.append(Finding("failure", subject, f"{error}. Check [mcp.{name}]."))
        else:
            findings.append(Finding("ok", subject, f"offers {', '.join(tools)}"))
    try:
        await check_tools(mcp, team)
    except ConfigError as error:
        findings.append(Finding("failure", "tools", str(error)))
    return findings


async def _check_model(models: Models, target: Target, agent: Agent) -> Finding:
    subject = f"model {target.model}"
    messages = [
        {"role": "system", "content": "Answer in one word."},
        {"role": "user", "content": "Say ok."},
    ]
    try:
        route = await models.route(target)
        request = ModelRequest(messages, max_tokens=16)
        await route.stream(agent, request, Completion(), lambda text: None)
    except PanelistError as error:
        detail = error.detail if isinstance(error, ModelFailure) else ""
        return Finding("failure", subject, f"{error} ({detail})" if detail else str(error))
    priced = route.traits.prices or is_embedded(target.model)
    return Finding("ok", subject, "answers" if priced else "answers; its price is unknown")
