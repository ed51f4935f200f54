"""Decides which tools one turn's agent is offered."""

from collections.abc import Sequence

from panelist.core.files.shared import SharedFiles
from panelist.core.models.types import ToolSpec
from panelist.core.store import Store
from panelist.core.store.turns import Turn
from panelist.core.support.errors import ConfigError
from panelist.core.team import Agent
from panelist.core.tools.built_in.search import search_files, search_history
from panelist.core.tools.functions import function_tool
from panelist.core.tools.mcp import McpServers
from panelist.core.tools.tool import Tool, ToolContext, ToolError, tool_name
from panelist.core.turn.round import Round


class Toolbox:
    def __init__(self, store: Store, files: SharedFiles, round_: Round, turn: Turn) -> None:
        self._store = store
        self._files = files
        self._round = round_
        self._turn = turn
        self.tools: dict[str, Tool] = {}
        """Each tool, under the name by which the model calls it."""
        self.missing: list[str] = []
        """The reasons why some of the agent's tools are unavailable."""
        self.optional_withdrawn = False

    async def fill(self, agent: Agent, mcp: McpServers, consult_tools: Sequence[Tool]) -> None:
        tools = list(consult_tools)
        if self._files.large:
            tools.append(search_files(self._store))
        for source in agent.tools:
            try:
                if isinstance(source, str):
                    tools += await mcp.tools(source, self._round.team.mcp[source])
                else:
                    tools.append(function_tool(source))
            except (ToolError, ConfigError) as error:
                self.missing.append(str(error))
        for tool in tools:
            name = tool_name(f"{tool.server}_{tool.name}") if tool.name in self.tools else tool.name
            self.tools[name] = tool

    def offer_history(self) -> None:
        round_ = self._round
        tool = search_history(self._store, round_.history.state, self._turn.cutoff, round_.team)
        self.tools.setdefault(tool.name, tool)

    def specs(self, *, with_optional: bool) -> list[ToolSpec]:
        return [
            ToolSpec(name, tool.description, tool.parameters)
            for name, tool in self.tools.items()
            if with_optional or not tool.optional
        ]

    def withdraw_optional(self) -> bool:
        """After a refused request, return whether it is worth trying again without any tools.

        That is so if the owner gave the agent none, because its model may not take tools at all.
        """
        if self.optional_withdrawn or not self.tools or self.specs(with_optional=False):
            return False
        self.optional_withdrawn = True
        return True

    def context_for(self, call_id: str) -> ToolContext:
        task = self._round.task
        return ToolContext(call_id=call_id, room=task.room, asker=task.author, files=self._files)
