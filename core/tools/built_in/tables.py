"""`query_table`, which runs SQL over the CSV files and workbooks that an agent can see."""

import csv
import io
from typing import Any

from panelist.core.files.queries import MAX_ROWS, QueryResult
from panelist.core.files.room_files import RoomFiles
from panelist.core.support.errors import PanelistError, StoreError
from panelist.core.tools.tool import (
    Tool,
    ToolContext,
    ToolError,
    ToolResult,
    object_schema,
    required_text,
)

_SHOWN_ROWS = 100
_LISTED_TABLES = 50
_PARAMETERS = object_schema({"sql": {"type": "string", "description": "One SQLite SELECT"}})


def query_table(files: RoomFiles) -> Tool:
    async def run(context: ToolContext, arguments: dict[str, Any]) -> ToolResult:
        try:
            result = await files.query(required_text(arguments, "sql"))
        except StoreError:
            raise
        except PanelistError as error:
            raise ToolError(str(error)) from None
        return ToolResult(_as_text(result), shared=result.attachments_only)

    names = ", ".join(f'"{name}"' for name in list(files.tables)[:_LISTED_TABLES])
    description = (
        "Run SQL over whole CSV and Excel files. Use it for any sum, count or filter. "
        f"Columns are named as in the file, and dates are YYYY-MM-DD. Tables: {names}."
    )
    return Tool(
        "query_table", description, _PARAMETERS, run, built_in=True, repeatable=True, optional=True
    )


def _as_text(result: QueryResult) -> str:
    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows([result.columns, *result.rows[:_SHOWN_ROWS]])
    notes = list(result.notes)
    if not result.rows:
        notes.append("No row matches.")
    elif len(result.rows) > _SHOWN_ROWS:
        count = f"over {MAX_ROWS}" if result.more else len(result.rows)
        notes.append(f"These are the first {_SHOWN_ROWS} of {count} rows. Filter or aggregate.")
    return "\n".join([output.getvalue().rstrip("\n"), *(f"Note: {note}" for note in notes)])
