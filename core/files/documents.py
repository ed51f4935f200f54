"""Turns an attached file into what a model takes: text, or an inline image.

The readers block, so call them off the event loop. A file can come from anyone, so they check its
content whatever its name and media type claim.
"""

from panelist.core.files.errors import Unreadable
from panelist.core.files.kinds import kind_of
from panelist.core.files.pdf import read_pdf
from panelist.core.files.pictures import read_image
from panelist.core.files.text import normalise, read_text

__all__ = ["Unreadable", "kind_of", "read_document", "read_image"]


def read_document(name: str, media_type: str, data: bytes) -> str:
    """Return the text of a PDF or a text file, with `\\n` line endings."""
    named_pdf = name.lower().endswith(".pdf") or media_type.lower().startswith("application/pdf")
    if not data:
        text = ""
    elif named_pdf or data.startswith(b"%PDF-"):
        text = read_pdf(data)
    else:
        text = read_text(data)
    text = normalise(text)
    if not text.strip():
        raise Unreadable("The file is empty. Check it and send it again.")
    return text
