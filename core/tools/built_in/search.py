"""`search_files` and `search_history`, which reach what does not fit in the prompt."""

import re
from dataclasses import replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from panelist.core.chat.messages import Room
from panelist.core.prompts.cuts import body
from panelist.core.prompts.transcript import labelled, labels
from panelist.core.store import Store
from panelist.core.store.rooms import RoomState
from panelist.core.store.search import Found
from panelist.core.store.tasks import Task
from panelist.core.support.clock import SECOND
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
_EXCERPT_CHARACTERS = 1200
_LATER_MESSAGES = 100
_REPLIES_TO_AN_ANSWER = 2


def search_files(store: Store) -> Tool:
    async def run(context: ToolContext, arguments: dict[str, Any]) -> ToolResult:
        query = required_text(arguments, "query")
        return ToolResult(await context.files.search(store, query, _MOST_PASSAGES) or _NOTHING)

    return _search_tool("search_files", "Search the team's shared files.", run)


def search_history(store: Store, state: RoomState, cutoff: int, task: Task, team: Team) -> Tool:
    async def run(context: ToolContext, arguments: dict[str, Any]) -> ToolResult:
        query = required_text(arguments, "query")
        found = await store.search.history(
            state, query, cutoff, _MOST_MESSAGES + 1, share_threads=team.share_threads
        )
        # The question itself always matches, and answers nothing.
        found = [match for match in found if match.entry.id != task.message][:_MOST_MESSAGES]
        for answer in [match for match in found if match.entry.by_agent]:
            for reply in await _replies_under(answer, store, state, cutoff, team):
                if reply.entry.id not in (task.message, *(match.entry.id for match in found)):
                    found.append(reply)
        people = labels([match.entry for match in found], team)
        threads: dict[Room, int] = {}
        lines = []
        for entry, room in sorted(found, key=lambda match: match.entry.position):
            name = people.get((entry.author, entry.name), entry.name)
            when = datetime.fromtimestamp(entry.sent_at / SECOND, ZoneInfo(team.timezone))
            if room in (task.room, task.reply_room):
                place = "here"
            elif room.thread:
                place = f"thread {threads.setdefault(room, len(threads) + 1)}"
            else:
                place = "the channel"
            label = f"[{when:%Y-%m-%d %H:%M}, {place}] {name}:"
            lines.append(labelled(label, _excerpt(body(entry), query)))
        return ToolResult("\n".join(lines) or _NOTHING)

    description = "Search the messages that you are not shown: older ones, and other threads."
    return _search_tool("search_history", description, run)


async def _replies_under(
    answer: Found, store: Store, searcher: RoomState, cutoff: int, team: Team
) -> list[Found]:
    """Return what people wrote next in an answer's thread, since that may correct it."""
    threads = [answer.room]
    if not answer.room.thread:  # A thread may have been begun on one of the answer's posts.
        turn = await store.turns.get(answer.entry.id)
        parts = await store.parts.of(turn) if turn else []
        threads = [replace(answer.room, thread=p.platform_id) for p in parts if p.platform_id]
    replies = []
    for thread in threads:
        state = await store.rooms.get(thread)
        if thread == searcher.room or (team.share_threads and state.audience == searcher.audience):
            later = await store.history.latest(
                state, _LATER_MESSAGES, cutoff=cutoff, after=answer.entry.position
            )
            replies += [Found(entry, thread) for entry in later if not entry.by_agent]
    return replies[:_REPLIES_TO_AN_ANSWER]


def _excerpt(text: str, query: str) -> str:
    """Return a long message's passage that holds most of the query's words."""
    if len(text) <= _EXCERPT_CHARACTERS:
        return text
    words, half = set(re.findall(r"\w{3,}", query.casefold())), _EXCERPT_CHARACTERS // 2

    def matches(start: int) -> int:
        passage = text[start : start + _EXCERPT_CHARACTERS].casefold()
        return sum(word in passage for word in words)

    start = max(range(0, len(text) - half, half), key=matches)
    end = start + _EXCERPT_CHARACTERS
    before, after = "… " if start else "", " …" if end < len(text) else ""
    return f"{before}{text[start:end]}{after} (part of {len(text):,} characters)"


def _search_tool(name: str, description: str, run: RunTool) -> Tool:
    return Tool(name, description, _QUERY, run, built_in=True, repeatable=True, optional=True)
