"""Gives an agent's own picture an address, which a webhook needs for an avatar.

The picture is uploaded as one of the application's emojis. Discord hosts those for good, whereas
the address of an attachment expires within a day.
"""

import asyncio
import logging
from hashlib import sha256

from cachetools import TTLCache

from panelist.adapters.discord.directory import Directory
from panelist.adapters.discord.errors import FAILURES
from panelist.adapters.discord.rest import Json, Rest

_log = logging.getLogger(__name__)
_CHECK_AGAIN_SECONDS = 600


class Pictures:
    def __init__(self, rest: Rest, directory: Directory) -> None:
        self._rest = rest
        self._directory = directory
        self._urls: TTLCache[str, str | None] = TTLCache(1000, _CHECK_AGAIN_SECONDS)
        self._lock = asyncio.Lock()

    async def url_of(self, picture: str) -> str | None:
        """Return the address of a PNG that is given in Base64, or None if it has none."""
        if not picture:
            return None
        name = "face_" + sha256(picture.encode()).hexdigest()[:24]
        async with self._lock:
            if name in self._urls:
                return self._urls[name]
            try:
                emoji = await self._find_or_upload(name, picture)
                url = f"https://cdn.discordapp.com/emojis/{emoji['id']}.png"
            except FAILURES as error:
                _log.warning("Discord took no picture for an agent, who gets an emoji: %s", error)
                url = None
            self._urls[name] = url
            return url

    async def _find_or_upload(self, name: str, picture: str) -> Json:
        path = f"/applications/{self._directory.application_id}/emojis"
        emojis: list[Json] = (await self._rest.get(path))["items"]
        for emoji in emojis:
            if emoji["name"] == name:
                return emoji
        body = {"name": name, "image": f"data:image/png;base64,{picture}"}
        created: Json = await self._rest.send("POST", path, body)
        return created
