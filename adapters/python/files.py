"""Reads the pictures and documents that come with a task, before anything is stored."""

import asyncio
import base64
import mimetypes
from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path, PurePosixPath
from typing import cast
from urllib.parse import unquote, unquote_to_bytes, urlsplit
from uuid import uuid4

from panelist.core.chat.messages import Attachment
from panelist.core.support.errors import ConfigError
from panelist.core.turn.attachments import MAX_BYTES

Source = str | PathLike[str]
"""A path, an http(s) URL or a data URL."""

_DOWNLOAD_SECONDS = 60


@dataclass(frozen=True, slots=True)
class File:
    attachment: Attachment
    data: bytes


def listed(sources: Source | Iterable[Source] | None) -> list[Source]:
    """Accept one source, several or None, and return a list."""
    if isinstance(sources, Iterable) and not isinstance(sources, str | bytes | dict):
        return list(sources)
    return [] if sources is None else [cast(Source, sources)]


async def read_files(sources: Iterable[Source], *, pictures: bool = False) -> list[File]:
    files = []
    for source in sources:
        if not isinstance(source, str | PathLike) or source == "":
            raise ConfigError(
                f"{source!r:.40} cannot be attached; give a path, a URL or a data URL"
            )
        name, media_type, data = await _read(fspath(source))
        if len(data) > MAX_BYTES:
            raise ConfigError(f"{name} is too large; the limit is {MAX_BYTES // 2**20} MB")
        # The core reads a picture's real format from its bytes, so any image type will do here.
        media_type = "image/png" if pictures else media_type
        files.append(File(Attachment(name, media_type, len(data), uuid4().hex), data))
    return files


async def _read(source: str) -> tuple[str, str, bytes]:
    """Return the file's name, its media type (if known) and its bytes."""
    if source.startswith("data:"):
        return _decode_data_url(source)
    if source.lower().startswith(("http://", "https://")):
        return await _download(source)
    path = Path(source).expanduser()
    try:
        return path.name, "", await asyncio.to_thread(_read_start, path)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ConfigError(
            f"cannot read {source[:200]} ({cause}); give a file's path, a URL or a data URL"
        ) from None


def _read_start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def _decode_data_url(url: str) -> tuple[str, str, bytes]:
    header, _, payload = url.removeprefix("data:").partition(",")
    media_type = header.partition(";")[0] or "text/plain"
    data = unquote_to_bytes(payload)
    try:
        if header.endswith(";base64"):
            data = base64.b64decode(b"".join(data.split()), validate=True)
    except ValueError:
        raise ConfigError("the data URL is not valid base64; encode the file again") from None
    return f"file{mimetypes.guess_extension(media_type) or ''}", media_type, data


async def _download(url: str) -> tuple[str, str, bytes]:
    import aiohttp

    # A URL may hold a signature or a password, so errors show only the file's name.
    try:
        name = PurePosixPath(unquote(urlsplit(url).path)).name or "file"
    except ValueError:
        raise ConfigError("the host in a file's URL is malformed; check the URL") from None
    timeout = aiohttp.ClientTimeout(total=_DOWNLOAD_SECONDS)
    try:
        async with (
            aiohttp.ClientSession(timeout=timeout, trust_env=True) as client,
            client.get(url, raise_for_status=True) as response,
        ):
            data = bytearray()
            async for piece in response.content.iter_any():
                data += piece
                if len(data) > MAX_BYTES:
                    break
            return name, response.content_type, bytes(data)
    except (aiohttp.ClientError, TimeoutError) as error:
        cause = getattr(error, "status", None) or type(error).__name__
        raise ConfigError(f"cannot download {name} ({cause}); check its URL") from None
