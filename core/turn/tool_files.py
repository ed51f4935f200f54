"""Stores the files and pictures of a turn's tool calls, for the room and for the model."""

from collections.abc import Sequence

from panelist.core.chat.posts import OutgoingFile
from panelist.core.files.reading import picture_url
from panelist.core.store import Store
from panelist.core.store.tool_calls import ToolCall
from panelist.core.store.turns import Turn
from panelist.core.support.errors import PanelistError
from panelist.core.tools.tool import ToolResult

LARGEST_FILE = 10_000_000
"""In bytes. Discord takes no more from a server without boosts."""
MOST_FILES = 10
"""For one turn."""


class TurnFiles:
    def __init__(self, store: Store, turn: Turn) -> None:
        self._store = store
        self._turn = turn
        self.pictures: dict[str, list[str]] = {}
        """Data URLs for the model, by call id."""

    async def keep(self, call: ToolCall, result: ToolResult) -> list[str]:
        """Store the result's files, in the transaction that ends the call.

        Return a line for each, which tells the model what became of it.
        """
        made = [("f", file) for file in result.files] + [("p", file) for file in result.pictures]
        if not made:
            return []
        lines, stored = [], len(await self._store.files.of(self._turn.id))
        for number, (kind, file) in enumerate(made):
            if refusal := self._refusal(file, stored):
                lines.append(f"({file.name} cannot be posted: {refusal}. Say so.)")
                continue
            await self._store.files.add(self._turn, f"{call.id}-{kind}{number}", file)
            stored += 1
            lines.append(f"({file.name} will be posted with your reply. Do not link to it.)")
        return lines

    def _refusal(self, file: OutgoingFile, stored: int) -> str:
        if self._turn.caller:
            return "you are answering in private"
        if not file.data:
            return "it is empty"
        if len(file.data) > LARGEST_FILE:
            return f"it is larger than {LARGEST_FILE // 1_000_000} MB"
        return f"one reply has at most {MOST_FILES} files" if stored >= MOST_FILES else ""

    async def load_pictures(self, calls: Sequence[ToolCall]) -> None:
        """Read these calls' pictures from the store, so that a restart shows the same ones."""
        files, channel = await self._store.files.of(self._turn.id), self._turn.room.top.key
        for call in calls:
            urls = []
            for file_id in [file.id for file in files if file.id.startswith(f"{call.id}-p")]:
                if picture := await self._store.files.get(file_id):
                    try:
                        urls.append(await picture_url(picture.data, channel=channel))
                    except PanelistError:  # such as an SVG: the room still gets it as a file
                        continue
            if urls:
                self.pictures[call.id] = urls
