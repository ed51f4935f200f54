"""This has moved to `core.support.network`."""

from panelist.core.support.network import new_session

__all__ = ["new_session"]
