"""Downloads one address, within limits on size, time and redirects, from public hosts only."""

import asyncio
import socket
from collections.abc import Sequence
from dataclasses import dataclass

import aiohttp
from yarl import URL

from panelist.core.support.errors import describe_error
from panelist.core.support.network import proxy_for, trusted_certificates
from panelist.core.tools.tool import ToolError
from panelist.core.tools.web.addresses import is_listed_host, is_local_name, may_connect

LARGEST_PAGE = 10_000_000
"""In bytes, after decompression."""
MOST_REDIRECTS = 5
SECONDS = 20
_REDIRECTS = (301, 302, 303, 307, 308)
_LONGEST_HEADER = 65_536  # a large site's security policy is longer than aiohttp's usual limit
_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; Panelist)",
    "Accept": "text/html,application/xhtml+xml,application/pdf,text/*;q=0.9,*/*;q=0.5",
}


@dataclass(frozen=True, slots=True)
class Page:
    url: URL
    """Its address after any redirects."""
    media_type: str
    charset: str | None
    data: bytes


async def download(url: URL, allow_hosts: Sequence[str]) -> Page:
    """Return the page, or raise `ToolError` with the cause."""
    try:
        async with asyncio.timeout(SECONDS):
            for _ in range(MOST_REDIRECTS + 1):
                answer = await _request(url, allow_hosts)
                if isinstance(answer, Page):
                    return answer
                url = answer
    except TimeoutError:
        raise ToolError(f"{url.host} did not send the page within {SECONDS:g} s") from None
    raise ToolError(f"the address redirects more than {MOST_REDIRECTS} times")


async def _request(url: URL, allow_hosts: Sequence[str]) -> Page | URL:
    """Return the page, or the address to which it redirects."""
    refused = False

    def checked_socket(info: aiohttp.AddrInfoType) -> socket.socket:
        """Judge the very address that is about to be used, as a name may resolve anew each time."""
        nonlocal refused
        family, kind, protocol, _, address = info
        if not may_connect(url, address[0], allow_hosts):
            refused = True
            raise PermissionError("a private address")
        return socket.socket(family, kind, protocol)

    proxy = proxy_for(url)
    if proxy:
        await _check_before_proxy(url, allow_hosts)
    connector = aiohttp.TCPConnector(
        ssl=trusted_certificates(), socket_factory=None if proxy else checked_socket
    )
    try:
        async with (
            aiohttp.ClientSession(
                connector=connector, headers=_HEADERS, max_field_size=_LONGEST_HEADER
            ) as session,
            session.get(url, proxy=proxy, allow_redirects=False) as response,
        ):
            if response.status in _REDIRECTS and "Location" in response.headers:
                return _redirected(url, response.headers["Location"])
            if response.status >= 300:
                raise ToolError(f"{url.host} answered with HTTP {response.status}")
            data = await read_capped(response, LARGEST_PAGE)
            return Page(url, response.content_type, response.charset, data)
    except (aiohttp.ClientError, OSError, ValueError) as error:
        if refused:
            raise _private(url) from None
        raise ToolError(f"{url.host} could not be reached ({describe_error(error)})") from None


async def _check_before_proxy(url: URL, allow_hosts: Sequence[str]) -> None:
    """The proxy makes the connection, so the host can only be judged by what it resolves to here.

    Many networks with a proxy resolve no outside names. There the name alone must decide.
    """
    host = url.raw_host or ""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, url.port)
    except (OSError, UnicodeError):
        allowed = is_listed_host(url, allow_hosts) or not is_local_name(host)
    else:
        allowed = all(may_connect(url, str(address[0]), allow_hosts) for *_, address in found)
    if not allowed:
        raise _private(url)


def _redirected(url: URL, location: str) -> URL:
    target = url.join(URL(location)).with_fragment(None)
    if target.scheme not in ("http", "https") or not target.raw_host:
        raise ToolError(f"{url.host} redirects to something that is not a web address")
    return target


def _private(url: URL) -> ToolError:
    return ToolError(
        f"{url.host} is a private address, which is refused. "
        "The owner can allow it in web.allow_hosts"
    )


async def read_capped(response: aiohttp.ClientResponse, limit: int) -> bytes:
    too_large = ToolError(f"the answer is larger than {limit / 1_000_000:g} MB, which is the limit")
    if (response.content_length or 0) > limit:
        raise too_large
    data = bytearray()
    async for piece in response.content.iter_chunked(65_536):
        data += piece
        if len(data) > limit:
            raise too_large
    return bytes(data)
