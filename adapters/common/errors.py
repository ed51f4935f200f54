"""How a call to a platform's API can fail, besides the errors of `core.adapter`."""

import aiohttp

from panelist.core.adapter import RetryLater
from panelist.core.support.errors import PanelistError

NOT_CONNECTED = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
)
"""The errors of aiohttp after which the request was certainly not sent."""


class OutcomeUnknown(PanelistError):
    """A server error, a timeout or a broken connection: the call may have taken effect."""


class Unreachable(RetryLater):
    """No connection was made, so nothing was sent."""

    def __init__(self, platform: str, cause: Exception) -> None:
        super().__init__(2)
        if isinstance(cause, aiohttp.ClientConnectorCertificateError):
            fix = "its certificate is not trusted; name your company's authority in SSL_CERT_FILE"
        elif isinstance(cause, aiohttp.ClientProxyConnectionError | aiohttp.ClientHttpProxyError):
            fix = "the proxy did not let us through; check HTTPS_PROXY"
        else:
            fix = f"check the network and PANELIST_{platform.upper()}_API_URL"
        self.args = (f"cannot connect to {platform}: {fix}",)
