"""`search_files` and `search_history`, which reach what does not fit in the prompt."""

from typing import Any

from panelist.core.prompts.transcript import body, labelled, labels, shorten
from panelist.core.store import Store
from panelist.core.store.rooms import RoomState
from panelist.core.team import Team
from panelist.core.tools.tool import (
    RunTool,
    Tool,
    ToolContext,
    ToolResult,
    object_schema,
    required_text,
)

_QUERY = object_schema({"query": {"type": "string", "description": "A few key words"}})
_NOTHING = "Nothing matches. Try other words."
_MOST_PASSAGES = 5
_MOST_MESSAGES = 10
_TOKENS_PER_MESSAGE = 400


def search_files(store: Store) -> Tool:
    async def run(context: ToolContext, arguments: dict[str, Any]) -> ToolResult:
        query = required_text(arguments, "query")
        return ToolResult(await context.files.search(store, query, _MOST_PASSAGES) or _NOTHING)

    return _search_tool("search_files", "Search the team's shared files.", run)


def search_history(store: Store, state: RoomState, cutoff: int, team: Team) -> Tool:
    async def run(context: ToolContext, arguments: dict[str, Any]) -> ToolResult:
        query = required_text(arguments, "query")
        found = await store.search.messages(state, query, cutoff, _MOST_MESSAGES)
        people = labels(found, team)
        lines = []
        for entry in sorted(found, key=lambda entry: entry.position):
            name = people.get((entry.author, entry.name), entry.name)
            lines.append(labelled(f"{name}:", shorten(body(entry), _TOKENS_PER_MESSAGE)))
        return ToolResult("\n".join(lines) or _NOTHING)

    description = "Search this room's older messages, which you are no longer shown."
    return _search_tool("search_history", description, run)


def _search_tool(name: str, description: str, run: RunTool) -> Tool:
    return Tool(name, description, _QUERY, run, built_in=True, repeatable=True, optional=True)
