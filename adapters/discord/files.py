"""Lists and downloads attachments. Their signed addresses expire, so only ids are stored."""

import aiohttp
from cachetools import LRUCache
from yarl import URL

from panelist.adapters.common.downloads import TooLarge, read_capped
from panelist.adapters.discord.errors import FAILURES
from panelist.adapters.discord.rest import Json, Rest
from panelist.core.adapter import Refused
from panelist.core.chat.messages import Attachment

_ORIGINS = (URL("https://cdn.discordapp.com"), URL("https://media.discordapp.net"))
PASTE = "message.txt"
"""The file name that Discord's client gives to a paste that is too long for a message."""


def snapshots(message: Json) -> list[Json]:
    """Return the messages that this one forwards."""
    return [snapshot["message"] for snapshot in message.get("message_snapshots") or ()]


class Files:
    def __init__(self, rest: Rest) -> None:
        self._rest = rest
        self._urls: LRUCache[str, str] = LRUCache(2000)

    def listed(self, message: Json) -> tuple[Attachment, ...]:
        """Return a message's attachments, including those of the messages that it forwards."""
        found = []
        for source in (message, *snapshots(message)):
            for file in source.get("attachments") or ():
                ref = f"{message['channel_id']}/{message['id']}/{file['id']}"
                self._urls[ref] = file["url"]
                name = file["filename"]
                media_type = file.get("content_type") or ("text/plain" if name == PASTE else "")
                found.append(Attachment(name, media_type, int(file.get("size", 0)), ref))
        return tuple(found)

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        if attachment.size > limit:
            raise TooLarge(limit)
        try:
            data = await self._fetch(attachment.ref, limit)
            if data is None:
                channel, message, _ = attachment.ref.split("/")
                self._urls.pop(attachment.ref, None)
                self.listed(await self._rest.get(f"/channels/{channel}/messages/{message}"))
                data = await self._fetch(attachment.ref, limit)
        except FAILURES as error:
            raise Refused(f"Discord did not give the file's address: {error}") from None
        except (aiohttp.ClientError, OSError) as error:
            raise Refused(f"Discord's file host failed ({type(error).__name__})") from None
        if data is None:
            raise Refused("Discord no longer has the file; upload it again")
        return data

    async def _fetch(self, ref: str, limit: int) -> bytes | None:
        """Download a file, or return None if its address is unknown or has expired."""
        if ref not in self._urls:
            return None
        url = URL(self._urls[ref], encoded=True)
        own = (*_ORIGINS, URL(self._rest.api_url))
        if not any((url.scheme, url.host, url.port) == (o.scheme, o.host, o.port) for o in own):
            raise Refused("the file is not on one of Discord's own hosts")
        async with self._rest.session.get(url, allow_redirects=False) as response:
            if response.status != 200:
                return None
            return await read_capped(response.content, limit)
