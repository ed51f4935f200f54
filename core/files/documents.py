"""Turns an attached file into what a model takes: text, or an inline image.

Everything here blocks, so call it off the event loop. The bytes are a stranger's: neither the
name nor the media type is trusted to describe them.
"""

import base64
import codecs
import io
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Literal

from panelist.core.support.errors import PanelistError

_LONGEST_SIDE = 1568  # providers scale larger pictures down to this, after the upload
_MOST_PIXELS = 64_000_000
_LARGEST_PNG = 1_000_000
_PDF_PAGES = 300
_PDF_CHARACTERS = 1_000_000
_PDF_SECONDS = 30
_PDF_MEMORY = 2 << 30
_PDF_LOCKED = 3  # the reader's exit status

_IMAGE_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
_IMAGE_SUFFIX = re.compile(r"png|jpe?g|gif|webp|bmp|tiff?")
_DOCUMENT_TYPE = re.compile(
    r"text/.+|.+\+(json|xml|yaml)|application/(x-)?"
    r"(pdf|csv|(nd)?json|jsonl|xml|yaml|toml|sql|(java|type)script|sh|shellscript|python|tex)"
)
_DOCUMENT_SUFFIX = re.compile(
    r"pdf|te?xt|md|markdown|rst|adoc|org|tex|log|[ct]sv|json[cl]?|ndjson|ipynb|xml|svg|html?"
    r"|ya?ml|toml|ini|cfg|conf|properties|diff|patch|sql|graphql|proto|tf|srt|vtt|eml|ics"
    r"|pyi?|[cm]?[jt]s|[jt]sx|vue|svelte|s?css|go|rs|[ch](pp)?|cc|cs|java|kts?|scala|swift|mm?"
    r"|rb|php|pl|lua|r|jl|dart|exs?|erl|hs|clj|zig|nix|(ba|z)?sh|ps1|bat|gradle|cmake"
    r"|dockerfile|makefile|readme|license|changelog|gitignore"
)
# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_LEGACY = ["cp1252", "cp1250", "cp1251", "cp932", "gb18030", "big5", "cp949", "euc_jp"]
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


class Unreadable(PanelistError):
    """A file cannot be given to a model. The text says why and what to send instead."""


def kind_of(name: str, media_type: str) -> Literal["image", "document"] | None:
    """Which reader takes this file, or None when neither does."""
    media_type = media_type.partition(";")[0].strip().lower()
    family, _, subtype = media_type.partition("/")
    if family == "image" and _IMAGE_SUFFIX.fullmatch(subtype):
        return "image"
    if _DOCUMENT_TYPE.fullmatch(media_type):
        return "document"
    # Uploaders guess badly (.csv as a spreadsheet, .ts as video), so the name has the last word.
    suffix = PurePosixPath(name).name.rpartition(".")[2].lower()
    if _IMAGE_SUFFIX.fullmatch(suffix):
        return "image"
    return "document" if _DOCUMENT_SUFFIX.fullmatch(suffix) else None


def read_document(name: str, media_type: str, data: bytes) -> str:
    """The text of a PDF or a text file, with `\\n` line endings."""
    named_pdf = name.lower().endswith(".pdf") or media_type.lower().startswith("application/pdf")
    if not data:
        text = ""
    elif named_pdf or data.startswith(b"%PDF-"):
        text = _read_pdf(data)
    else:
        text = _decode(data)
    text = _CONTROL.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    if not text.strip():
        raise Unreadable("The file is empty. Check it and send it again.")
    return text


def read_image(data: bytes) -> str:
    """A `data:` URL of the picture: upright, within 1568 pixels, and without its metadata."""
    from PIL import Image, ImageOps

    too_large = Unreadable(
        f"The picture has more than {_MOST_PIXELS // 1_000_000} megapixels. Send a smaller copy."
    )
    try:
        with Image.open(io.BytesIO(data), formats=_IMAGE_FORMATS) as opened:
            # Only the header has been read so far.
            if opened.width * opened.height > _MOST_PIXELS:
                raise too_large
            photo = opened.format in ("JPEG", "MPO")
            opened.draft("RGB", (_LONGEST_SIDE, _LONGEST_SIDE))
            picture = ImageOps.exif_transpose(opened).convert("RGBA")
    except Unreadable:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise too_large from None
    except Exception as error:  # decoders raise many types on damaged input
        raise Unreadable(
            "The file is not a picture, or it is damaged. Send a PNG, JPEG, GIF or WebP."
        ) from error

    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    # Providers drop transparency, which would leave dark writing on black.
    flat = Image.new("RGB", picture.size, "white")
    flat.paste(picture, mask=picture)
    output = io.BytesIO()
    if not photo:
        flat.save(output, "PNG")  # keeps the small print of a screenshot sharp
    if photo := photo or output.tell() > _LARGEST_PNG:
        output = io.BytesIO()
        flat.save(output, "JPEG", quality=85)
    encoded = base64.b64encode(output.getvalue()).decode()
    return f"data:image/{'jpeg' if photo else 'png'};base64,{encoded}"


def _decode(data: bytes) -> str:
    text = data.decode(_encoding_of(data), "replace")
    if len(_CONTROL.findall(text)) + text.count("\ufffd") > max(1, len(text) // 50):
        raise Unreadable("The file is not text. Send it as plain text, CSV or PDF.")
    return text


def _encoding_of(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Unmarked UTF-16 shows as zeros in every other byte.
    even, odd = data[0::2].count(0), data[1::2].count(0)
    if max(even, odd) > len(data) // 8 + 10 * min(even, odd):
        return "utf-16-be" if even > odd else "utf-16-le"
    # A log with a few torn characters is still UTF-8.
    text = data.decode("utf-8", "replace")
    torn = text.count("\ufffd")
    if torn * 4 <= len(text) - len(text.encode("ascii", "ignore")):
        return "utf-8"
    # Detection misreads short Western text, where accented letters come singly or in pairs.
    if not re.search(rb"[\x80-\xff]{3}", data):
        return "cp1252"
    from charset_normalizer import from_bytes

    guess = from_bytes(data, cp_isolation=_LEGACY).best()
    return guess.encoding if guess else "cp1252"


def _read_pdf(data: bytes) -> str:
    # A small PDF can keep pypdf busy for minutes, and only a process can be stopped.
    command = [sys.executable, "-P", "-m", __name__]
    env = os.environ.copy()  # the live one may be moved by another thread while the child starts
    try:
        done = subprocess.run(
            command, input=data, capture_output=True, timeout=_PDF_SECONDS, env=env
        )
    except subprocess.TimeoutExpired:
        raise Unreadable("The PDF takes too long to read. Send the pages that matter.") from None
    if done.returncode == _PDF_LOCKED:
        raise Unreadable("The PDF needs a password. Send a copy without one.")
    if done.returncode:
        raise Unreadable("The file is not a PDF, or it is damaged. Export it again.")
    if not done.stdout.strip():
        raise Unreadable("The PDF holds no text; it may be a scan. Send its pages as pictures.")
    return done.stdout.decode()


def _print_pdf() -> None:
    """The reader process: a PDF on standard input, its text on standard output."""
    from pypdf import PdfReader

    with suppress(ImportError, ValueError, OSError):  # not every system has or allows the limit
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_PDF_MEMORY, _PDF_MEMORY))
    reader = PdfReader(io.BytesIO(sys.stdin.buffer.read()))
    # Many PDFs are encrypted only to forbid editing, and open with the empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        sys.exit(_PDF_LOCKED)
    text = ""
    for number, page in enumerate(reader.pages):
        if number == _PDF_PAGES or len(text) >= _PDF_CHARACTERS:
            if text.strip():
                text += f"[Only the first {number} of {len(reader.pages)} pages were read.]"
            break
        text += page.extract_text()[:_PDF_CHARACTERS] + "\n\n"
    sys.stdout.buffer.write(text.strip().encode("utf-8", "replace"))


if __name__ == "__main__":
    _print_pdf()
