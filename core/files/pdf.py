"""Reads the text of a PDF."""

import io

from panelist.core.files.errors import Unreadable, damage_reported_as

_MAX_PAGES = 300
_MAX_CHARACTERS = 1_000_000


def read_pdf(data: bytes) -> tuple[str, str]:
    """Return the text, and a sentence on the pages that it lacks, if there are any."""
    from pypdf import PdfReader

    pages: list[str] = []
    scans: list[str] = []
    with damage_reported_as("The file is not a PDF, or it is damaged. Export it again."):
        reader = PdfReader(io.BytesIO(data))
        # Many PDFs are encrypted only to forbid editing, and open with the empty password.
        if reader.is_encrypted and not reader.decrypt(""):
            raise Unreadable("The PDF needs a password. Send a copy without one.")
        page_count = len(reader.pages)
        for number, page in enumerate(reader.pages[:_MAX_PAGES], 1):
            pages.append(page.extract_text()[:_MAX_CHARACTERS])
            if not pages[-1].strip() and "/XObject" in page.get("/Resources", ()):
                scans.append(str(number))
            if sum(map(len, pages)) >= _MAX_CHARACTERS:
                break
    text = "\n\n".join(pages).strip()
    if not text:
        raise Unreadable("The PDF holds no text; it may be a scan. Send its pages as pictures.")
    left_out = []
    if len(pages) < page_count:
        left_out.append(f"Only the first {len(pages)} of {page_count} pages were read.")
    if scans:
        left_out.append(f"Pages that are only pictures were not read: {', '.join(scans)}.")
    return text, " ".join(left_out)
