"""Reads the files on messages, once, when a discussion first needs them."""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    RetryError,
    retry_if_exception,
    stop_after_attempt,
)

from panelist.core.adapter import Adapter, Refused, RetryLater
from panelist.core.chat.messages import Attachment
from panelist.core.files.documents import Document
from panelist.core.files.errors import Unreadable
from panelist.core.files.kinds import kind_of
from panelist.core.files.reading import picture_url, text_of
from panelist.core.prompts import file_notes
from panelist.core.prompts.file_notes import FileNote, safe_name, write_notes
from panelist.core.prompts.sizes import beginning, fair_shares
from panelist.core.runtime.lease import RoomLease
from panelist.core.runtime.outbox_feed import OutboxFeed
from panelist.core.store import Store
from panelist.core.store.attachments import StoredFile
from panelist.core.store.history import Entry
from panelist.core.store.tasks import Task
from panelist.core.support.concurrency import backoff
from panelist.core.support.errors import PanelistError, StoreError, describe_error
from panelist.core.support.secrets import storable

log = logging.getLogger(__name__)

MAX_BYTES = 10 * 2**20
MAX_FILES = 10
# These two limit what joins the history. Tools reach the rest.
_CHARACTERS_OF_A_FILE = 40_000
_CHARACTERS_OF_A_MESSAGE = 100_000
_OTHER_TASKS_SECONDS = 3
_DOWNLOAD_SECONDS = 60
_DOWNLOAD_TRIES = 3
_MAX_PAUSE_SECONDS = 10
_UNSUPPORTED = (
    "that type is not supported; send text, code, CSV, PDF, Word, Excel, PowerPoint or a picture"
)
_NOT_WAITED_FOR = (
    "This is answered without {files} from an earlier task, because reading takes long. "
    "If that is needed, attach it to your question."
)

Transcribe = Callable[[bytes, str], Awaitable[str]]
"""Turns a voice clip, given with its name, into text."""


class Attachments:
    """A document's text joins the history. A picture is not stored, only fetched again."""

    def __init__(
        self, lease: RoomLease, feed: OutboxFeed, adapter: Adapter | None, task: Task
    ) -> None:
        """Without an adapter, no file can be fetched."""
        self._lease = lease
        self._feed = feed
        self._adapter = adapter
        self._task = task
        self._pictures: dict[str, str] = {}
        self._fetching_picture = asyncio.Lock()
        self._told_of_cuts = False
        self._given_up: set[str] = set()

    async def read(self, entry: Entry, transcribe: Transcribe, *, tell: bool) -> Entry:
        """Return the entry with its `file_text`. With `tell`, post what could not be read.

        The files of another task are unread only if it was stopped or is still reading them. They
        may be heavy, so this discussion gives them only a moment.
        """
        is_own = entry.id == self._task.message
        if is_own or not await self._lease.store.tasks.of_message(self._task.room, entry.id):
            return await self._read(entry, transcribe, tell)
        names = [storable(safe_name(file.name)) for file in entry.attachments]
        if entry.id not in self._given_up:
            if not self._given_up:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_OTHER_TASKS_SECONDS):
                        return await self._read(entry, transcribe, tell)
            self._given_up.add(entry.id)
            if tell:
                listed = ", ".join(f"`{name}`" for name in names)
                await self._feed.notice(self._task, _NOT_WAITED_FOR.format(files=listed))
        return entry._replace(
            files="", file_text=write_notes(FileNote(file_notes.UNREAD, name) for name in names)
        )

    async def _read(self, entry: Entry, transcribe: Transcribe, tell: bool) -> Entry:
        notes, problems, images, documents = [], [], [], []
        for number, file in enumerate(entry.attachments):
            name = storable(safe_name(file.name))
            kind = kind_of(file.name, file.media_type)
            try:
                if number >= MAX_FILES:
                    raise Unreadable(f"only the first {MAX_FILES} files of a message are read")
                if kind == "image":
                    await self._picture(file)
                    images.append(file)
                    notes.append(FileNote(file_notes.PICTURE, name))
                elif kind == "audio" or file.transcript:
                    speech = file.transcript or await self._transcript(file, transcribe)
                    notes.append(FileNote(file_notes.VOICE, name, "its transcript", speech))
                else:
                    document = await self._document(file)
                    size = len(document.text)
                    stored = StoredFile(entry.id, number, name, document.format, size)
                    documents.append((stored, document.text))
                    notes.append(FileNote(file_notes.FILE, name, _remarks(document), document.text))
                    if document.left_out:
                        problems.append(f"`{name}`: {document.left_out}")
            except StoreError:
                raise
            except PanelistError as error:
                log.warning("A file could not be read: %s", error)
                notes.append(FileNote(file_notes.UNREAD, name))
                problems.append(f"Could not read `{name}`: {error}")
        store, room = self._lease.store, self._task.room
        for stored, text in documents:
            async with self._lease.write():
                await store.attachments.add(room, stored, text)
        async with self._lease.write():
            await store.history.set_files(room, entry.id, images, write_notes(_beginnings(notes)))
            if tell and problems:
                await self._feed.notice(self._task, "\n\n".join(problems))
        return await store.history.get(room, entry.id) or entry

    async def pictures(self, files: Sequence[Attachment]) -> list[str]:
        """Return the data URLs of those pictures that can still be fetched."""
        found = []
        for file in files:
            try:
                found.append(await self._picture(file))
            except (Unreadable, Refused) as error:
                log.info("A picture could not be fetched again: %s", error)
        return found

    async def tell_of_cuts(self, text: str) -> None:
        """Post what did not fit a prompt, once in a discussion."""
        if not self._told_of_cuts:
            self._told_of_cuts = True
            await self._feed.notice(self._task, text)

    async def _picture(self, file: Attachment) -> str:
        async with self._fetching_picture:  # Turns in parallel ask for the same ones.
            if file.ref not in self._pictures:
                data = await self._fetch(file)
                self._pictures[file.ref] = await picture_url(data, channel=self._task.room.top.key)
        return self._pictures[file.ref]

    async def _transcript(self, file: Attachment, transcribe: Transcribe) -> str:
        speech = await transcribe(await self._fetch(file), file.name)
        if not speech.strip():
            raise Unreadable("no speech was heard in it; record it again, or type the message")
        return speech

    async def _document(self, file: Attachment) -> Document:
        if kind_of(file.name, file.media_type) is None:
            raise Unreadable(_UNSUPPORTED)
        data = await self._fetch(file)
        document = await text_of(file.name, file.media_type, data, channel=self._task.room.top.key)
        return document._replace(text=storable(document.text).rstrip())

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
        if self._adapter is None:
            raise Refused("the platform is not connected")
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


async def is_only_files(store: Store, task: Task) -> bool:
    """Whether the task's message has files that are not yet read, and no words but mentions."""
    entry = await store.history.get(task.room, task.message) if task.message else None
    return bool(entry and entry.files and not re.sub(r"@\S+", "", entry.text).strip())


def _remarks(document: Document) -> str:
    remarks = [document.left_out]
    if document.encoding:
        remarks.append(f"its encoding was guessed as {document.encoding}, so letters may be wrong")
    return "; ".join(filter(None, remarks))


def _beginnings(notes: Sequence[FileNote]) -> list[FileNote]:
    """Cut the files so that each gets a fair share of what a message may hold."""
    sizes = [min(len(note.text), _CHARACTERS_OF_A_FILE) for note in notes]
    cut_notes = []
    for note, share in zip(notes, fair_shares(sizes, _CHARACTERS_OF_A_MESSAGE), strict=True):
        if share < len(note.text):
            remark = f"only the beginning of its {len(note.text):,} characters"
            remarks = "; ".join(filter(None, (note.remarks, remark)))
            note = note._replace(remarks=remarks, text=beginning(note.text, share))
        cut_notes.append(note)
    return cut_notes
