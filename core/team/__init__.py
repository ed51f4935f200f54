"""The team and its rules. The fields of these classes are the keys of the team file."""

from panelist.core.team.access import Access
from panelist.core.team.agents import BUILT_IN_TOOLS, Agent, Defaults, Manager
from panelist.core.team.fields import AnyCase, Function, Names, Table, load_object
from panelist.core.team.limits import NO_BUDGETS, Limits
from panelist.core.team.mcp import McpServer
from panelist.core.team.named_teams import NamedTeam
from panelist.core.team.names import APP_NAME, RESERVED_NAMES, fold
from panelist.core.team.team import LISTEN_MODES, Assignment, Team
from panelist.core.team.web import Web

__all__ = [
    "APP_NAME",
    "BUILT_IN_TOOLS",
    "LISTEN_MODES",
    "NO_BUDGETS",
    "RESERVED_NAMES",
    "Access",
    "Agent",
    "AnyCase",
    "Assignment",
    "Defaults",
    "Function",
    "Limits",
    "Manager",
    "McpServer",
    "NamedTeam",
    "Names",
    "Table",
    "Team",
    "Web",
    "fold",
    "load_object",
]
