"""Tries the team's models, tools and MCP servers: at start, and for `panelist check`."""

from panelist.core.adapter import Finding
from panelist.core.background import together
from panelist.core.embedded import is_embedded
from panelist.core.errors import ConfigError, PanelistError, did_you_mean
from panelist.core.models.choice import Target, model_users, targets
from panelist.core.models.client import Completion, stream
from panelist.core.models.failures import ModelFailure
from panelist.core.services import Services
from panelist.core.team import Agent, Team
from panelist.core.tools.tool import ToolError, function_tool, tool_name


def check_tools(team: Team) -> None:
    """A misspelt name in `approve` would let a tool run unasked, so it stops the start."""
    names = {
        tool_name(source) if isinstance(source, str) else function_tool(source).name
        for agent in team.agents
        for source in agent.tools
    }
    for agent in team.agents:
        if any(isinstance(source, str) for source in agent.tools):
            continue  # a server's tools are known only once it runs; `check_team` looks at them
        for name in agent.approve:
            if tool_name(name.rpartition(":")[2]) not in {*names, "SendMessage"} and agent.tools:
                raise ConfigError(
                    f"approve of {agent.name}: there is no tool {name}.{did_you_mean(name, names)}"
                )


async def prepare_models(services: Services, team: Team) -> None:
    """Load what the first turn would otherwise wait for."""
    for agent in model_users(team):
        try:
            await services.models.route(targets(agent, team)[0])
        except ModelFailure as failure:
            raise ConfigError(f"model of {agent.name}: {failure}") from None


async def check_team(services: Services) -> list[Finding]:
    team = services.rosters.team
    models = {target: agent for agent in model_users(team) for target in targets(agent, team)}
    findings: list[Finding] = await together(
        *(_check_model(services, target, agent) for target, agent in models.items())
    )
    offered: set[str] = {"SendMessage", *map(tool_name, team.mcp)}
    for name, server in team.mcp.items():
        try:
            tools = [tool.name for tool in await services.mcp.tools(name, server)]
        except ToolError as error:
            fix = f"{error}. Check [mcp.{name}] in the team file."
            return [*findings, Finding("failure", f"MCP server {name}", fix)]
        offered.update(tools)
        findings.append(Finding("ok", f"MCP server {name}", f"offers {', '.join(tools)}"))
    offered |= {function_tool(t).name for a in team.agents for t in a.tools if callable(t)}
    for name in {name for agent in team.agents for name in agent.approve}:
        if tool_name(name.rpartition(":")[2]) not in offered:
            fix = f"there is no tool {name}.{did_you_mean(name, offered)} Correct the team file."
            findings.append(Finding("failure", "approve", fix))
    return findings


async def _check_model(services: Services, target: Target, agent: Agent) -> Finding:
    subject = f"model {target.model}"
    messages = [
        {"role": "system", "content": "Answer in one word."},
        {"role": "user", "content": "Say ok."},
    ]
    try:
        route = await services.models.route(target)
        request = {"messages": messages, "max_tokens": 16}
        await stream(route, agent, request, Completion(), lambda text: None)
    except PanelistError as error:
        detail = error.detail if isinstance(error, ModelFailure) else ""
        return Finding("failure", subject, f"{error}{f' ({detail})' if detail else ''}")
    priced = route.traits.prices or is_embedded(target.model)
    return Finding("ok", subject, "answers" if priced else "answers; its price is unknown")
