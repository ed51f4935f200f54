"""Attachments. Their signed addresses expire, so the store holds only ids."""

import aiohttp
from yarl import URL

from panelist.adapters.common.recent import Recent
from panelist.adapters.discord.rest import FAILURES, Json, Rest
from panelist.core.adapter import Refused
from panelist.core.chat.messages import Attachment

_ORIGINS = (URL("https://cdn.discordapp.com"), URL("https://media.discordapp.net"))
PASTE = "message.txt"
"""What Discord's client makes of a paste that is too long for a message."""


def snapshots(message: Json) -> list[Json]:
    """The messages that this one forwards."""
    return [snapshot["message"] for snapshot in message.get("message_snapshots") or ()]


class Files:
    def __init__(self, rest: Rest) -> None:
        self._rest = rest
        self._urls: Recent[str, str] = Recent(2000)

    def listed(self, message: Json) -> tuple[Attachment, ...]:
        """A message's attachments, with those of what it forwards."""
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
            raise _too_large(limit)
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
        """None if we have no address that works."""
        if ref not in self._urls:
            return None
        url = URL(self._urls[ref], encoded=True)
        own = (*_ORIGINS, URL(self._rest.api_url))
        if not any((url.scheme, url.host, url.port) == (o.scheme, o.host, o.port) for o in own):
            raise Refused("the file is not on one of Discord's own hosts")
        async with self._rest.session.get(url, allow_redirects=False) as response:
            if response.status != 200:
                return None
            data = bytearray()
            async for chunk in response.content.iter_chunked(65_536):
                data += chunk
                if len(data) > limit:
                    raise _too_large(limit)
        return bytes(data)


def _too_large(limit: int) -> Refused:
    return Refused(f"the file is larger than {limit:,} bytes")
