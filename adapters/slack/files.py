"""Downloads people's files from Slack's own hosts, and uploads ours."""

import asyncio
import logging
from contextlib import suppress

import aiohttp
from yarl import URL

from panelist.adapters.common.downloads import read_capped
from panelist.adapters.common.errors import OutcomeUnknown
from panelist.adapters.slack.api import FAILURES, Api, Json, SlackRefused
from panelist.adapters.slack.sending import call_in_thread
from panelist.core.adapter import Refused
from panelist.core.chat.messages import Attachment, Room
from panelist.core.chat.posts import OutgoingFile
from panelist.core.support.concurrency import together

log = logging.getLogger(__name__)

_TOKEN_HOSTS = ("slack.com", "slack-gov.com")
_OTHER_HOSTS = ("slack-edge.com", "slack-files.com")
_MOST_REDIRECTS = 5
_STUB_SECONDS = 10
"""An event waits this long for a file's details. Slack sends it again meanwhile, harmlessly."""
_TIMEOUT = aiohttp.ClientTimeout(total=120, connect=10, sock_read=20)
_TEXT_TYPES = ("text/", "application/xhtml")
_HTML_OPENINGS = (b"<!doctype html", b"<html")


async def attachments(api: Api, entry: Json) -> tuple[Attachment, ...]:
    """List the files on a message and on what it forwards."""
    holders = (entry, *(entry.get("attachments") or ()))
    files = [file for holder in holders for file in holder.get("files") or ()]
    shown = [file for file in files if file.get("mode") != "tombstone"]
    return tuple(map(_attachment, await together(*(_completed(api, file) for file in shown))))


def is_being_transcribed(file: Json) -> bool:
    return (file.get("transcription") or {}).get("status") == "processing"


def is_file_id(id: str) -> bool:
    return id.startswith("F")


async def _completed(api: Api, file: Json) -> Json:
    """In a channel shared with another organisation, an event has only the file's id."""
    if file.get("file_access") == "check_file_info":
        with suppress(TimeoutError, *FAILURES):
            async with asyncio.timeout(_STUB_SECONDS):
                return (await api.call_with_retries("files.info", file=file["id"]))["file"] or file
    return file


def _attachment(file: Json) -> Attachment:
    preview = (file.get("transcription") or {}).get("preview") or {}
    transcript = preview.get("content") or ""
    if transcript and preview.get("has_more"):
        transcript += " [Slack gave only this start of the transcript.]"
    return Attachment(
        name=file.get("name") or file.get("title") or "file",
        media_type=file.get("mimetype") or "",
        size=file.get("size") or 0,
        ref=f"{file.get('id', '')} {_address(file)}",
        transcript=transcript,
    )


def _address(file: Json) -> str:
    """Return the file's URL without the token that an export or a forward can add to it."""
    url = file.get("url_private_download") or file.get("url_private") or ""
    return str(url).partition("?t=xox")[0]


def _within(url: URL, domains: tuple[str, ...]) -> bool:
    host = f".{url.raw_host or ''}"
    secure = url.scheme == "https" and url.port == 443
    return secure and host.endswith(tuple(f".{domain}" for domain in domains))


def credentials(url: URL, api_url: str, token: str) -> dict[str, str]:
    """Return the headers to fetch `url` with. Raise `Refused` if its host is not Slack's."""
    api = URL(api_url)
    at_api = (url.scheme, url.raw_host, url.port) == (api.scheme, api.raw_host, api.port)
    if url.raw_user is None and url.raw_password is None:
        if at_api or _within(url, _TOKEN_HOSTS):
            return {"Authorization": f"Bearer {token}"}
        if _within(url, _OTHER_HOSTS):
            return {}
    raise Refused("it is kept outside Slack; upload the file itself")


async def download(api: Api, attachment: Attachment, limit: int) -> bytes:
    id, _, address = attachment.ref.partition(" ")
    if not address:
        # The file's details could not be looked up when its message came.
        address = _address((await api.call_with_retries("files.info", file=id)).get("file") or {})
    try:
        url = URL(address)
        for _ in range(_MOST_REDIRECTS):
            async with api.session.get(
                url,
                headers=credentials(url, api.url, api.token),
                allow_redirects=False,
                timeout=_TIMEOUT,
            ) as response:
                if response.status not in (301, 302, 303, 307, 308):
                    return await _body(response, attachment, limit)
                url = url.join(URL(response.headers.get("Location", "")))
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        raise Refused(f"fetching it from Slack failed ({type(error).__name__})") from None
    raise Refused("Slack redirected the download too many times")


async def _body(response: aiohttp.ClientResponse, attachment: Attachment, limit: int) -> bytes:
    if response.status in (401, 403):
        raise _not_allowed()
    if response.status != 200:
        raise Refused(f"Slack answered the download with HTTP {response.status}")
    body = await read_capped(response.content, limit)
    opening = body[:200].lstrip().lower()
    is_html = response.content_type == "text/html" or opening.startswith(_HTML_OPENINGS)
    # Slack refuses with HTTP 200 and its sign-in page. An uploaded page has its declared size.
    was_uploaded = len(body) == attachment.size and attachment.media_type.startswith(_TEXT_TYPES)
    if is_html and not was_uploaded:
        raise _not_allowed()
    return body


def _not_allowed() -> Refused:
    reason = "Slack refused the download; the app probably lacks the files:read scope"
    log.warning("%s. Add it and reinstall the app.", reason)
    return Refused(reason)


async def upload(api: Api, room: Room, file: OutgoingFile, persona: Json, title: str = "") -> str:
    """Share a file in the room and return its id. Only the last step makes it visible."""
    if not file.data:
        raise Refused(f"{file.name} is empty, and Slack takes no empty file")
    slot = await api.call("files.getUploadURLExternal", filename=file.name, length=len(file.data))
    if not slot.get("upload_url") or not slot.get("file_id"):
        raise SlackRefused("files.getUploadURLExternal", "no_upload_url")
    try:
        async with api.session.post(slot["upload_url"], data=file.data, timeout=_TIMEOUT) as sent:
            if sent.status >= 500:
                raise OutcomeUnknown(f"Slack answered the upload with HTTP {sent.status}")
            if sent.status != 200:
                raise Refused(f"Slack answered the upload with HTTP {sent.status}")
    except (aiohttp.ClientError, TimeoutError) as error:
        raise OutcomeUnknown(f"the upload failed ({type(error).__name__})") from None
    files = [{"id": slot["file_id"], "title": title or file.name}]
    arguments = {"files": files, "channel_id": room.channel, **persona}
    await call_in_thread(api, "files.completeUploadExternal", room, arguments)
    return str(slot["file_id"])
