"""Reads the files on messages, once, when a discussion first needs them."""

import asyncio
import logging

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    RetryError,
    retry_if_exception,
    stop_after_attempt,
)

from panelist.core.adapter import Adapter, Refused, RetryLater
from panelist.core.chat.messages import Attachment
from panelist.core.files.documents import Unreadable, kind_of, read_document, read_image
from panelist.core.runtime.lease import RoomLease
from panelist.core.runtime.outbox_feed import OutboxFeed
from panelist.core.store.history import Entry
from panelist.core.store.tasks import Task
from panelist.core.support.concurrency import backoff
from panelist.core.support.errors import describe_error
from panelist.core.support.secrets import storable

log = logging.getLogger(__name__)

MAX_BYTES = 10 * 2**20
MAX_FILES = 10
MAX_CHARACTERS = 40_000
_DOWNLOAD_SECONDS = 60
_DOWNLOAD_TRIES = 3
_MAX_PAUSE_SECONDS = 10


class Attachments:
    """A document's text joins the history. A picture is never stored, only fetched again."""

    def __init__(self, lease: RoomLease, feed: OutboxFeed, adapter: Adapter, task: Task) -> None:
        self._lease = lease
        self._feed = feed
        self._adapter = adapter
        self._task = task
        self._pictures: dict[str, str] = {}

    async def read(self, entry: Entry, *, tell: bool) -> Entry:
        """Return the entry with its `file_text`. With `tell`, post what could not be read."""
        notes, problems, images = [], [], []
        for number, file in enumerate(entry.attachments):
            name = " ".join(file.name.replace("`", "'").split())[:100]
            try:
                if number >= MAX_FILES:
                    raise Unreadable(f"only the first {MAX_FILES} files of a message are read")
                if kind_of(file.name, file.media_type) == "image":
                    await self._picture(file)
                    images.append(file)
                    notes.append(f"(shared a picture: {name})")
                    continue
                text = await self._document(file)
                if len(text) > MAX_CHARACTERS:
                    cut = f"only its first {MAX_CHARACTERS:,} characters"
                    problems.append(f"`{name}` is long, so the agents read {cut}.")
                    name += f"; {cut}"
                notes.append(f"(shared a file: {name})\n{text[:MAX_CHARACTERS]}")
            except (Unreadable, Refused) as error:
                log.warning("A file could not be read: %s", error)
                notes.append(f"(shared a file that could not be read: {name})")
                problems.append(f"Could not read `{name}`: {error}")
        text = storable("\n".join(notes))
        async with self._lease.write():
            await self._lease.store.history.set_files(self._task.room, entry.id, images, text)
            if tell and problems:
                await self._feed.notice(self._task, "\n\n".join(problems))
        return await self._lease.store.history.get(self._task.room, entry.id) or entry

    async def pictures(self, entry: Entry) -> list[str]:
        """Return the data URLs of those pictures of the message that can still be fetched."""
        found = []
        for file in entry.attachments:
            try:
                found.append(await self._picture(file))
            except (Unreadable, Refused) as error:
                log.warning("A picture could not be fetched again: %s", error)
        return found

    async def _picture(self, file: Attachment) -> str:
        if file.ref not in self._pictures:
            self._pictures[file.ref] = await asyncio.to_thread(read_image, await self._fetch(file))
        return self._pictures[file.ref]

    async def _document(self, file: Attachment) -> str:
        if kind_of(file.name, file.media_type) is None:
            raise Unreadable("that type is not supported; send text, code, CSV, PDF or a picture")
        data = await self._fetch(file)
        return await asyncio.to_thread(read_document, file.name, file.media_type, data)

    async def _fetch(self, file: Attachment) -> bytes:
        if file.size > MAX_BYTES:
            raise Unreadable(f"it is too large; the limit is {MAX_BYTES // 2**20} MB")
        retrying = AsyncRetrying(
            retry=retry_if_exception(_is_temporary),
            wait=_log_and_pause,
            stop=stop_after_attempt(_DOWNLOAD_TRIES),
        )
        try:
            return await retrying(self._download, file)
        except RetryError:
            raise Refused("the download kept failing; send it again") from None

    async def _download(self, file: Attachment) -> bytes:
        async with asyncio.timeout(_DOWNLOAD_SECONDS):
            return await self._adapter.download(file, MAX_BYTES)


def _is_temporary(error: BaseException) -> bool:
    return isinstance(error, Exception) and not isinstance(error, Refused)


def _log_and_pause(state: RetryCallState) -> float:
    """Log the failed download, and return the seconds to wait before the next."""
    error = state.outcome.exception() if state.outcome else None
    if error:
        log.warning("A download failed: %s", describe_error(error))
    if isinstance(error, RetryLater):
        return min(error.seconds, _MAX_PAUSE_SECONDS)
    return backoff(state.attempt_number - 1)
