"""Reads an HTTP body without letting it grow past a limit."""

import aiohttp

from panelist.core.adapter import Refused


class TooLarge(Refused):
    def __init__(self, limit: int) -> None:
        super().__init__(f"it is larger than {limit:,} bytes")


async def read_capped(content: aiohttp.StreamReader, limit: int) -> bytes:
    """Read the `content` of a response or a request. Raise `TooLarge` once it passes `limit`."""
    body = bytearray()
    async for chunk in content.iter_any():
        body += chunk
        if len(body) > limit:
            raise TooLarge(limit)
    return bytes(body)
