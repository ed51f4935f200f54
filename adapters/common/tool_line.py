"""The message that shows a room which tools are in use."""

from dataclasses import dataclass, field

_MOST_SHOWN = 12


@dataclass(slots=True)
class ToolLine:
    """One message, which is posted for the first tool and edited for each later one.

    It is never deleted, so it records what ran and a crash leaves nothing to clean up.
    """

    message_id: str = ""
    """Empty until the adapter has posted the line."""
    entries: list[str] = field(default_factory=list)

    def add(self, tool: str, agent: str = "") -> bool:
        """Note that a tool started. Return whether the line changed.

        A line for one agent's turn names each tool once. A line that several agents share is
        given the `agent` too, and shows the latest uses in order.
        """
        code = f"`{tool.replace('`', '')}`"
        if not agent:
            if code in self.entries:
                return False
            self.entries.append(code)
            return True
        entry = f"{agent}: {code}"
        if self.entries and self.entries[-1] == entry:
            return False
        self.entries = [*self.entries, entry][-_MOST_SHOWN:]
        return True

    @property
    def markdown(self) -> str:
        return ", ".join(self.entries)
