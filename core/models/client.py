"""The earlier names of what is now in `routes` and `types`."""

from typing import Any

from panelist.core.models.routes import Models, Route
from panelist.core.models.types import Completion, ModelRequest, OnText, RequestedCall, ToolSpec
from panelist.core.team import Agent

__all__ = ["Completion", "Models", "RequestedCall", "Route", "stream"]


async def stream(
    route: Route, agent: Agent, request: dict[str, Any], into: Completion, on_text: OnText
) -> None:
    typed = ModelRequest(
        messages=request["messages"],
        tools=[ToolSpec(**tool["function"]) for tool in request.get("tools", ())],
        tool_choice=request.get("tool_choice"),
        schema=request.get("response_format", {}).get("json_schema", {}).get("schema"),
        max_tokens=request.get("max_tokens"),
    )
    await route.stream(agent, typed, into, on_text)
