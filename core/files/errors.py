"""The error that every reader raises."""

from panelist.core.support.errors import PanelistError


class Unreadable(PanelistError):
    """A file cannot be given to a model. The text says why and what to send instead."""
