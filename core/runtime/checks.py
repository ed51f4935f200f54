"""Tries the team's models, tools and MCP servers: at start, and for `panelist check`."""

import logging
from dataclasses import replace

from panelist.core.adapter import Finding
from panelist.core.models.advice import warnings_about
from panelist.core.models.choice import Target, model_users, targets
from panelist.core.models.failures import ModelFailure
from panelist.core.models.routes import Models
from panelist.core.models.types import Completion, ModelRequest
from panelist.core.support.concurrency import together
from panelist.core.support.errors import ConfigError, PanelistError
from panelist.core.team import Agent, Manager, Team
from panelist.core.tools.checks import check_tools as check_tools
from panelist.core.tools.checks import declared_tools, tool_findings
from panelist.core.tools.mcp import McpServers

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
    for warning in warnings:
        log.warning("%s", warning)


async def check_team(models: Models, mcp: McpServers, team: Team) -> list[Finding]:
    return [*await _model_findings(models, mcp, team), *await tool_findings(mcp, team)]


async def _model_findings(models: Models, mcp: McpServers, team: Team) -> list[Finding]:
    """Make one call for each different kind of request that the agents would send."""
    trials = {}
    for agent in model_users(team):
        tools = await declared_tools(mcp, agent, team)
        schema = _SCHEMA if isinstance(agent, Manager) else None
        request = ModelRequest(_MESSAGES, tools, schema=schema)
        settings = (agent.reasoning, agent.temperature, agent.top_p, agent.max_tokens)
        for target in targets(agent, team):
            kind = (target, tuple(tool.name for tool in tools), bool(schema), settings)
            trials[kind] = (target, agent, request)
    results = await together(*(_try_model(models, team, *trial) for trial in trials.values()))
    return list(dict.fromkeys(finding for result in results for finding in result))


async def _try_model(
    models: Models, team: Team, target: Target, agent: Agent, request: ModelRequest
) -> list[Finding]:
    subject = f"model {target.model}"
    try:
        route = await models.route(target)
    except PanelistError as error:
        return [Finding("failure", subject, str(error))]
    if not route.traits.tools:
        request = replace(request, tools=())
    if route.traits.small:  # it writes a few tokens a second
        request = replace(request, max_tokens=16)
    outcome = Finding("ok", subject, "answers")
    try:
        await route.stream(agent, request, Completion(), lambda text: None)
    except ModelFailure as failure:
        if not (route.traits.small and failure.kind in ("length", "thought")):
            outcome = Finding("failure", subject, failure.with_detail())
    warnings = warnings_about(route, target, agent, team)
    return [outcome, *(Finding("warning", "model settings", warning) for warning in warnings)]
