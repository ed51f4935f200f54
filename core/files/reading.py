"""Reads files without holding up the event loop. The rest of Panelist reads through here."""

from panelist.core.files.documents import Document, is_plain_text, read_document
from panelist.core.files.pictures import read_image
from panelist.core.files.pool import run_in_child

# Decoding this much text takes a few milliseconds, so it need not wait for a child process.
_SMALL_TEXT_BYTES = 200_000


async def text_of(name: str, media_type: str, data: bytes, *, channel: str) -> Document:
    """Return the text of a document, or raise `Unreadable`."""
    if len(data) <= _SMALL_TEXT_BYTES and is_plain_text(name, media_type, data):
        return read_document(name, media_type, data)
    return await run_in_child(read_document, name, media_type, data, channel=channel)


async def picture_url(data: bytes, *, channel: str) -> str:
    """Return a `data:` URL of the picture as a model takes it, or raise `Unreadable`."""
    return await run_in_child(read_image, data, channel=channel)
