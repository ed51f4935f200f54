"""Turns a server's answer into text for the model, and into files and pictures for the room."""

import asyncio
import json
import mimetypes
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from mcp import Client, types

from panelist.core.chat.posts import OutgoingFile
from panelist.core.tools.files import outgoing_file, result_with
from panelist.core.tools.tool import ToolError, ToolResult

_MOST_LINKS_READ = 5
_LINK_SECONDS = 5


async def to_result(answer: types.CallToolResult, tool: str, client: Client) -> ToolResult:
    pieces: list[str] = []
    files: list[OutgoingFile] = []
    links_read = 0
    for item in answer.content:
        content = item.resource if isinstance(item, types.EmbeddedResource) else item
        match content:
            case types.TextContent() | types.TextResourceContents():
                pieces.append(content.text)
            case types.ImageContent() | types.AudioContent():
                files.append(_file(tool, content.mime_type, content.data))
            case types.BlobResourceContents():
                name = PurePosixPath(unquote(str(content.uri))).name or tool
                files.append(_file(name, content.mime_type, content.blob))
            case types.ResourceLink():
                about = f": {content.description}" if content.description else ""
                pieces.append(f"Link to {content.name} ({content.uri}){about}")
                if links_read < _MOST_LINKS_READ:
                    links_read += 1
                    pieces += await _linked_text(content, client)
    if _says_more(answer):
        pieces.append(json.dumps(answer.structured_content, ensure_ascii=False))
    if answer.is_error:
        raise ToolError("\n".join(pieces) or "the tool failed, and gave no reason")
    return result_with("\n".join(pieces), files)


def _file(name: str, media_type: str | None, encoded: str) -> OutgoingFile:
    if not PurePosixPath(name).suffix:
        name += mimetypes.guess_extension(media_type or "") or ""
    return outgoing_file(name, b64decode(encoded), media_type)


async def _linked_text(link: types.ResourceLink, client: Client) -> list[str]:
    """Ask the same server for the text behind its link. Panelist itself opens no address."""
    if client.server_capabilities.resources is None:
        return []
    try:
        async with asyncio.timeout(_LINK_SECONDS):
            read = await client.read_resource(str(link.uri))
    except Exception:
        return ["(The server did not hand over its content.)"]
    return [
        content.text if isinstance(content, types.TextResourceContents) else "(It is not text.)"
        for content in read.contents
    ]


def _says_more(answer: types.CallToolResult) -> bool:
    """Whether the structured result says more than the content. Most servers only repeat it."""
    structured = answer.structured_content
    if structured is None:
        return False
    shown = list(_values([item.model_dump(mode="json") for item in answer.content]))
    for item in answer.content:
        if isinstance(item, types.TextContent):
            with suppress(ValueError, RecursionError):
                shown += _values(json.loads(item.text))
    return not answer.content or not set(_values(structured)) <= set(shown)


def _values(data: Any) -> Iterator[Any]:
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _values(item)
    elif data is not None:
        yield data
