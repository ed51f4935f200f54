"""An older path to names that `panelist.core.team` exports."""

from panelist.core.team import NO_BUDGETS, Access, AnyCase, Limits, Names, Table

__all__ = ["NO_BUDGETS", "Access", "AnyCase", "Limits", "Names", "Table"]
