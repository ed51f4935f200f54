"""How a call to a platform's API can fail, besides the errors of `core.adapter`."""

from panelist.core.support.errors import PanelistError


class OutcomeUnknown(PanelistError):
    """A server error, a timeout or a broken connection: the call may have taken effect."""
