"""Turns a picture into the data URL that a model takes."""

import base64
import io
from typing import TYPE_CHECKING

from panelist.core.files.errors import Unreadable

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
# Providers scale a larger picture down to this size, so uploading more is wasted.
_MAX_SIZE = (1568, 1568)
_MAX_PIXELS = 64_000_000
_MAX_PNG_BYTES = 1_000_000
_TOO_LARGE = (
    f"The picture has more than {_MAX_PIXELS // 1_000_000} megapixels. Send a smaller copy."
)


def read_image(data: bytes) -> str:
    """Return a `data:` URL of the picture: upright, within 1568 pixels, and without metadata."""
    from PIL import Image

    picture, is_photo = _decode(data)
    picture.thumbnail(_MAX_SIZE)
    # Providers drop transparency, which would leave dark writing on black.
    opaque = Image.new("RGB", picture.size, "white")
    opaque.paste(picture, mask=picture)
    media_type, encoded = _encode(opaque, is_photo)
    return f"data:{media_type};base64,{base64.b64encode(encoded).decode()}"


def _decode(data: bytes) -> tuple["Picture", bool]:
    """Return the upright picture in RGBA, and whether it was saved as a photo."""
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as opened:
            # Only the header has been read so far.
            if opened.width * opened.height > _MAX_PIXELS:
                raise Unreadable(_TOO_LARGE)
            is_photo = opened.format in ("JPEG", "MPO")
            opened.draft("RGB", _MAX_SIZE)
            return ImageOps.exif_transpose(opened).convert("RGBA"), is_photo
    except Unreadable:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise Unreadable(_TOO_LARGE) from None
    except Exception as error:  # Decoders raise many types on damaged input.
        raise Unreadable(
            "The file is not a picture, or it is damaged. Send a PNG, JPEG, GIF or WebP."
        ) from error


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
