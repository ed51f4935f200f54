"""Turns a picture into the data URL that a model takes."""

import base64
import io
from math import ceil
from typing import TYPE_CHECKING

from panelist.core.files.errors import Unreadable, damage_reported_as

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF", "HEIF")
_PHOTO_FORMATS = ("JPEG", "MPO", "AVIF", "HEIF")
# Providers scale a larger picture down to this size, so uploading more is wasted.
_MAX_SIZE = (1568, 1568)
_MAX_PIXELS = 64_000_000
_MAX_PNG_BYTES = 1_000_000
_STRIP_ROWS = 64
_ORIENTATION = 0x0112
_DAMAGED = "The file is not a picture, or it is damaged. Send a PNG, JPEG, GIF, WebP or HEIC."
_TOO_LARGE = (
    f"The picture has more than {_MAX_PIXELS // 1_000_000} megapixels. Send a smaller copy."
)


def read_image(data: bytes) -> str:
    """Return a `data:` URL of the picture: upright, within 1568 pixels, and without metadata."""
    from PIL import ImageOps

    with damage_reported_as(_DAMAGED), _open(data) as opened:
        is_photo = opened.format in _PHOTO_FORMATS
        opened.draft("RGB", _MAX_SIZE)
        picture = _reduced_on_white(opened)
        picture.thumbnail(_MAX_SIZE)
        picture.getexif()[_ORIENTATION] = opened.getexif().get(_ORIENTATION, 1)
        ImageOps.exif_transpose(picture, in_place=True)
    media_type, encoded = _encode(picture, is_photo)
    return f"data:{media_type};base64,{base64.b64encode(encoded).decode()}"


def _open(data: bytes) -> "Picture":
    """Read only the header, and refuse a picture with too many pixels."""
    from pi_heif import register_heif_opener
    from PIL import Image

    register_heif_opener(thumbnails=False, depth_images=False, aux_images=False, decode_threads=1)
    try:
        opened = Image.open(io.BytesIO(data), formats=_FORMATS)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise Unreadable(_TOO_LARGE) from None
    # A JPEG is scaled down while it is decoded, so its size costs little memory.
    if opened.width * opened.height > _MAX_PIXELS and opened.format not in ("JPEG", "MPO"):
        raise Unreadable(_TOO_LARGE)
    return opened


def _reduced_on_white(picture: "Picture") -> "Picture":
    """Shrink by a whole factor, a strip at a time, so that no second full-size copy is made.

    Providers drop transparency, which would leave dark writing on black.
    """
    from PIL import Image

    picture.load()
    factor = max(1, max(picture.size) // _MAX_SIZE[0])
    size = ceil(picture.width / factor), ceil(picture.height / factor)
    reduced = Image.new("RGB", size, "white")
    strip_height = factor * _STRIP_ROWS
    for top in range(0, picture.height, strip_height):
        strip = picture.crop((0, top, picture.width, min(top + strip_height, picture.height)))
        if strip.mode.startswith("I;16"):  # Plain conversion would clip it to white.
            strip = strip.convert("I").point(lambda value: value / 256)
        strip = strip.convert("RGBA").reduce(factor)
        reduced.paste(strip, (0, top // factor), mask=strip)
    return reduced


def _encode(picture: "Picture", is_photo: bool) -> tuple[str, bytes]:
    """Return a media type and the bytes. PNG is preferred, as it keeps small print sharp."""
    if not is_photo:
        png = io.BytesIO()
        picture.save(png, "PNG")
        if png.tell() <= _MAX_PNG_BYTES:
            return "image/png", png.getvalue()
    jpeg = io.BytesIO()
    picture.save(jpeg, "JPEG", quality=85)
    return "image/jpeg", jpeg.getvalue()
