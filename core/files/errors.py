"""The errors that readers raise."""

from collections.abc import Iterator
from contextlib import contextmanager

from panelist.core.support.errors import PanelistError


class Unreadable(PanelistError):
    """A file cannot be given to a model. The text says why and what to send instead."""


class TooHeavy(Unreadable):
    """A job in a child process passed its limit on time or memory."""


@contextmanager
def damage_reported_as(message: str) -> Iterator[None]:
    """Raise `Unreadable` for any of the many errors that libraries raise on damaged input."""
    try:
        yield
    except (Unreadable, MemoryError):
        raise
    except Exception as error:
        raise Unreadable(message) from error
