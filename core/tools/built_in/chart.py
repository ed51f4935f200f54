"""`chart`, which draws the result of a query on the room's tables."""

from importlib.util import find_spec
from typing import Any

from panelist.core.files.pool import run_in_child
from panelist.core.support.errors import ConfigError, PanelistError, StoreError
from panelist.core.team import Team
from panelist.core.tools.drawing import KINDS, checked_series, draw
from panelist.core.tools.files import outgoing_file
from panelist.core.tools.tool import (
    Tool,
    ToolContext,
    ToolError,
    ToolResult,
    object_schema,
    required_text,
)

_ROWS_REPEATED = 30


def chart(team: Team) -> Tool:
    if find_spec("matplotlib") is None:
        raise ConfigError("the tool chart needs matplotlib; run pip install 'panelist[charts]'")
    sql = "A SELECT on the tables: the labels or x first, then a number column for each series"
    return Tool(
        name="chart",
        description="Post a chart of a query's result with your reply.",
        parameters=object_schema(
            {
                "kind": {"type": "string", "enum": list(KINDS)},
                "sql": {"type": "string", "description": sql},
                "title": {"type": "string"},
            }
        ),
        run=_run,
        built_in=True,
        repeatable=True,
    )


async def _run(context: ToolContext, arguments: dict[str, Any]) -> ToolResult:
    kind = required_text(arguments, "kind").strip().lower()
    if kind not in KINDS:
        raise ToolError(f"wrong arguments: kind is one of {', '.join(KINDS)}")
    title = " ".join(str(arguments.get("title") or "").split())
    try:
        found = await context.turn.query(required_text(arguments, "sql"))
        if found.more:
            raise ToolError(f"the query gives more than {len(found.rows):,} rows; group them")
        series = checked_series(kind, found.columns, found.rows)
        picture = await run_in_child(draw, kind, title, series, channel=context.room.top.key)
    except (StoreError, ToolError):
        raise
    except PanelistError as error:
        raise ToolError(str(error)) from None
    lines = [" | ".join(map(str, row)) for row in [found.columns, *found.rows[:_ROWS_REPEATED]]]
    if len(found.rows) > _ROWS_REPEATED:
        lines.append(f"(and {len(found.rows) - _ROWS_REPEATED} more rows)")
    text = "\n".join(["The chart shows:", *lines, *found.notes])
    file = outgoing_file(f"{title.replace('/', '-') or 'chart'}.png", picture)
    return ToolResult(text, files=(file,), shared=found.attachments_only)
