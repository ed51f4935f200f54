"""`remember`, by which an agent adds to the channel's notes."""

from typing import Any

from panelist.core.team import Team
from panelist.core.tools.tool import Tool, ToolContext, ToolResult, object_schema, required_text


def remember(team: Team) -> Tool:
    return Tool(
        name="remember",
        description="Keep one short fact as a note for this channel, when asked to.",
        parameters=object_schema({"text": {"type": "string"}}),
        run=_run,
        built_in=True,
        repeatable=True,  # the same text makes no second note
        optional=True,
        has_effects=True,
    )


async def _run(context: ToolContext, arguments: dict[str, Any]) -> ToolResult:
    number = await context.turn.keep_note(required_text(arguments, "text"))
    return ToolResult(f"Kept as note {number}. The room has been told.")
