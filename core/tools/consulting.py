"""The two tools by which one agent consults another. `core/turn/consults.py` runs them."""

from collections.abc import Sequence

from panelist.core.tools.tool import RunTool, Tool, object_schema


def consult_tools(
    teammates: Sequence[str], send: RunTool, collect: RunTool, always_waits: bool | None = None
) -> list[Tool]:
    """With `always_waits` unset, the agent chooses for each message whether to wait."""
    recipient = {"recipient": {"type": "string", "enum": list(teammates)}}
    wait = {"wait": {"type": "boolean", "description": "Wait for the answer; true by default"}}
    choices = wait if always_waits is None else {}
    sending = Tool(
        name="SendMessage",
        description="Ask a teammate in private. The room sees neither the message nor the answer.",
        parameters=object_schema(recipient | {"message": {"type": "string"}}, **choices),
        run=send,
        built_in=True,
        repeatable=True,
        time_limited=False,
    )
    collecting = Tool(
        name="GetResponse",
        description=(
            "Get the answer to your last message to a teammate, or hear that it is in progress."
        ),
        parameters=object_schema(recipient, wait={"type": "boolean", "description": "Wait for it"}),
        run=collect,
        built_in=True,
        repeatable=True,
        time_limited=False,
    )
    return [sending] if always_waits else [sending, collecting]
