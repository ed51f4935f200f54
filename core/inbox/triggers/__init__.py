"""Starts tasks from events: messages that match a trigger, and signed webhooks."""

from panelist.core.inbox.triggers.firing import Triggers
from panelist.core.inbox.triggers.matching import triggers_for

__all__ = ["Triggers", "triggers_for"]
