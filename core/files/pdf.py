"""Reads the text of a PDF in a child process.

A small PDF can keep pypdf busy for minutes, and a process, unlike a thread, can be stopped.
"""

import io
import os
import subprocess
import sys
from contextlib import suppress

from panelist.core.files.errors import Unreadable

_MAX_PAGES = 300
_MAX_CHARACTERS = 1_000_000
_MAX_SECONDS = 30
_MAX_MEMORY = 2 * 2**30
_EXIT_NEEDS_PASSWORD = 3


def read_pdf(data: bytes) -> str:
    """Return the text of the PDF. If it is too long, its last line says where reading stopped."""
    try:
        reader = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=data,
            capture_output=True,
            timeout=_MAX_SECONDS,
            # Another thread may change the live environment while the child starts.
            env=os.environ.copy(),
        )
    except subprocess.TimeoutExpired:
        raise Unreadable("The PDF takes too long to read. Send the pages that matter.") from None
    if reader.returncode == _EXIT_NEEDS_PASSWORD:
        raise Unreadable("The PDF needs a password. Send a copy without one.")
    if reader.returncode:
        raise Unreadable("The file is not a PDF, or it is damaged. Export it again.")
    if not reader.stdout.strip():
        raise Unreadable("The PDF holds no text; it may be a scan. Send its pages as pictures.")
    return reader.stdout.decode()


def _run_reader() -> None:
    """Run in the child: read a PDF from standard input and write its text to standard output."""
    from pypdf import PdfReader

    with suppress(ImportError, ValueError, OSError):  # not every system has or allows the limit
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY, _MAX_MEMORY))
    reader = PdfReader(io.BytesIO(sys.stdin.buffer.read()))
    # Many PDFs are encrypted only to forbid editing, and open with the empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        sys.exit(_EXIT_NEEDS_PASSWORD)
    text = ""
    for number, page in enumerate(reader.pages):
        if number == _MAX_PAGES or len(text) >= _MAX_CHARACTERS:
            if text.strip():
                text += f"[Only the first {number} of {len(reader.pages)} pages were read.]"
            break
        text += page.extract_text()[:_MAX_CHARACTERS] + "\n\n"
    sys.stdout.buffer.write(text.strip().encode("utf-8", "replace"))


if __name__ == "__main__":
    _run_reader()
