"""The tools that Panelist itself provides."""

from importlib import import_module

from panelist.core.team import Team
from panelist.core.tools.tool import Tool


def built_in_tool(name: str, team: Team) -> Tool:
    """Return one of `BUILT_IN_TOOLS`, or raise `ConfigError` if it lacks something to work.

    Each is made by the function of its name in the module of its name, imported only when used.
    """
    tool: Tool = getattr(import_module(f"{__name__}.{name}"), name)(team)
    return tool
