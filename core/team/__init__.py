"""The team and its rules. The fields of these classes are the keys of the team file."""

from panelist.core.team.access import Access
from panelist.core.team.agents import Agent, Defaults, Manager
from panelist.core.team.fields import AnyCase, Function, Names, Table, load_object
from panelist.core.team.limits import NO_BUDGETS, Limits
from panelist.core.team.mcp import McpServer
from panelist.core.team.names import APP_NAME, RESERVED_NAMES, fold
from panelist.core.team.team import Assignment, Team

__all__ = [
    "APP_NAME",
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
    "Names",
    "Table",
    "Team",
    "fold",
    "load_object",
]
