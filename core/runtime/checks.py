"""Tries the team's models, tools and MCP servers: at start, and for `panelist check`."""

import logging
from collections.abc import Mapping

from panelist.core.adapter import Finding
from panelist.core.models.advice import warnings_about, warnings_about_fallbacks
from panelist.core.models.choice import Target, model_users, targets
from panelist.core.models.failures import ModelFailure
from panelist.core.models.routes import Models, Route
from panelist.core.models.types import Completion, ModelRequest, ToolSpec
from panelist.core.support.concurrency import together
from panelist.core.support.errors import ConfigError, PanelistError
from panelist.core.team import Agent, Manager, Team
from panelist.core.tools.checks import tool_findings, tools_of
from panelist.core.tools.mcp import McpServers
from panelist.core.tools.tool import Tool

log = logging.getLogger(__name__)

_MESSAGES = (
    {"role": "system", "content": "Answer in one word. Call no tool."},
    {"role": "user", "content": "Say ok."},
)
_SCHEMA = {
    "type": "object",
    "properties": {"next": {"type": "string", "enum": ["ok"]}},
    "required": ["next"],
    "additionalProperties": False,
}


async def prepare_models(models: Models, team: Team) -> None:
    """Load what the first turn would otherwise wait for, and log what the owner should change."""
    warnings: dict[str, None] = {}
    for agent in model_users(team):
        first = targets(agent, team)[0]
        try:
            route = await models.route(first)
        except ModelFailure as failure:
            raise ConfigError(f"model of {agent.name}: {failure}") from None
        warnings.update(dict.fromkeys(warnings_about(route, first, agent, team)))
        warnings.update(dict.fromkeys(warnings_about_fallbacks(agent, team)))
    for warning in warnings:
        log.warning("%s", warning)


async def check_team(models: Models, mcp: McpServers, team: Team) -> list[Finding]:
    # This waits for the servers that are slow to start, so that the models get their tools too.
    about_tools = await tool_findings(mcp, team)
    return [*await _model_findings(models, mcp, team), *about_tools]


async def _model_findings(models: Models, mcp: McpServers, team: Team) -> list[Finding]:
    """Make one call for each different kind of request that the agents would send."""
    trials = {}
    for agent in model_users(team):
        tools = await tools_of(mcp, agent, team)
        settings = (agent.reasoning, agent.temperature, agent.top_p, agent.max_tokens)
        for target in targets(agent, team):
            kind = (target, tuple(tools), isinstance(agent, Manager), settings)
            trials[kind] = (target, agent, tools)
    results = await together(*(_try_model(models, team, *trial) for trial in trials.values()))
    return list(dict.fromkeys(finding for result in results for finding in result))


async def _try_model(
    models: Models, team: Team, target: Target, agent: Agent, tools: Mapping[str, Tool]
) -> list[Finding]:
    subject = f"model {target.model}"
    try:
        route = await models.route(target)
    except PanelistError as error:
        return [Finding("failure", subject, str(error))]
    # A turn leaves the optional tools out for a model that takes none, or that refuses them.
    required = {name: tool for name, tool in tools.items() if not tool.optional}
    sent = tools if route.traits.tools else required
    failure = await _failure_of(route, agent, sent)
    may_do_without = failure and failure.kind == "request" and sent and not required
    if failure is None:
        outcome = Finding("ok", subject, "answers")
    elif may_do_without and await _failure_of(route, agent, {}) is None:
        detail = f"answers, but only without {', '.join(sent)}: {failure.with_detail()}"
        outcome = Finding("warning", subject, detail)
    else:
        outcome = Finding("failure", subject, failure.with_detail())
    warnings = warnings_about(route, target, agent, team)
    return [outcome, *(Finding("warning", "model settings", warning) for warning in warnings)]


async def _failure_of(route: Route, agent: Agent, tools: Mapping[str, Tool]) -> ModelFailure | None:
    request = ModelRequest(
        messages=_MESSAGES,
        tools=[ToolSpec(name, tool.description, tool.parameters) for name, tool in tools.items()],
        schema=_SCHEMA if isinstance(agent, Manager) else None,
        max_tokens=16 if route.traits.small else None,  # it writes a few tokens a second
    )
    try:
        await route.stream(agent, request, Completion(), lambda text: None)
    except ModelFailure as failure:
        # A turn has a higher limit, or asks again with room to think.
        gets_more = route.traits.small or (failure.kind == "thought" and not agent.max_tokens)
        return None if gets_more and failure.kind in ("length", "thought") else failure
    return None
