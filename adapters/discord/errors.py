"""The ways in which a request to Discord can fail."""

from typing import Any

from panelist.adapters.common.errors import OutcomeUnknown
from panelist.core.adapter import RetryLater
from panelist.core.support.errors import PanelistError


class Rejected(PanelistError):
    """Discord answered with a 4xx other than 429, so it did nothing."""

    def __init__(self, status: int, body: Any) -> None:
        body = body if isinstance(body, dict) else {}
        self.status = status
        self.code: int = body.get("code", 0)
        self.detail = f"{body.get('message', '')} {body.get('errors', '')}".lower()
        super().__init__(f"{body.get('message', 'refused')} (HTTP {status}, code {self.code})")


class BadToken(RetryLater):
    """The token was reset. Replies wait until Panelist is restarted with a new one."""

    def __init__(self) -> None:
        super().__init__(60.0)
        self.args = ("Discord refused the token",)


FAILURES = (Rejected, OutcomeUnknown, RetryLater)
"""Everything that a request can raise."""
