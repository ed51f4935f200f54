"""HTTP sessions that honour the usual proxy and certificate variables.

aiohttp's own `trust_env` is not used. It sends a WebSocket round the proxy unless WSS_PROXY is
set, and it adds credentials from ~/.netrc.
"""

import os
import ssl
from functools import lru_cache
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from panelist.core.support.errors import ConfigError

_CERTIFICATE_FILES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def new_session(**options: Any) -> aiohttp.ClientSession:
    """Make a session that keeps no cookies. `options` are those of `aiohttp.ClientSession`."""

    async def through_proxy(
        request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        request.update_proxy(proxy_for(request.url), None, None)
        return await send(request)

    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=trusted_certificates()),
        cookie_jar=aiohttp.DummyCookieJar(),
        middlewares=[through_proxy] if getproxies() else [],
        **options,
    )


def proxy_for(url: URL) -> URL | None:
    """Return the proxy for an address. One that is set only for the other scheme is used too."""
    proxies = getproxies()
    secure = url.scheme in ("https", "wss")
    schemes = ("https", "all", "http") if secure else ("http", "all", "https")
    proxy = next((proxies[scheme].strip() for scheme in schemes if scheme in proxies), "")
    if not proxy or proxy_bypass(f"{url.host}:{url.port}"):
        return None
    return URL(proxy if "://" in proxy else f"http://{proxy}")


def trusted_certificates() -> ssl.SSLContext | bool:
    """Return a context that also trusts the named files, or True for aiohttp's default one."""
    files = tuple((name, os.environ[name]) for name in _CERTIFICATE_FILES if os.environ.get(name))
    folder = os.environ.get("SSL_CERT_DIR", "")
    return _context_for(files, folder) if files or folder else True


@lru_cache(maxsize=1)
def _context_for(files: tuple[tuple[str, str], ...], folder: str) -> ssl.SSLContext:
    """This blocks for a tenth of a second. `files` are pairs of a variable and its path."""
    context = ssl.create_default_context()
    if folder:
        context.load_verify_locations(capath=folder)
    for name, path in files:
        try:
            context.load_verify_locations(path)
        except OSError as error:
            raise ConfigError(
                f"{name}: cannot read certificates from {path} ({error}); "
                "name a PEM file, or unset the variable"
            ) from None
    return context
