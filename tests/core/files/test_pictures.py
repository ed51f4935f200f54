import asyncio
import base64
import io
import random

import pillow_heif
import pytest
from PIL import Image

from panelist.core.files.errors import Unreadable
from panelist.core.files.pictures import read_image
from panelist.core.files.reading import picture_url
from tests.core.files.samples import saved


def shown(data):
    head, _, body = read_image(data).partition(",")
    image = Image.open(io.BytesIO(base64.b64decode(body)))
    assert head == f"data:{image.get_format_mimetype()};base64"
    return image


@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF"])
def test_pictures_are_scaled_down(format):
    image = shown(saved(Image.new("RGB", (3136, 200), "red"), format))
    assert image.size == (1568, 100)
    assert image.getpixel((5, 5)) == pytest.approx((255, 0, 0), abs=4)


def test_a_photo_is_turned_upright_and_loses_its_metadata():
    exif = Image.Exif()
    exif[0x0112] = 6  # orientation: on its side
    exif[0x013B] = "alice"  # artist
    image = shown(saved(Image.new("RGB", (40, 20)), "JPEG", exif=exif))
    assert (image.size, dict(image.getexif())) == ((20, 40), {})


def test_a_phones_heic_photo_is_read():
    photo = io.BytesIO()
    pillow_heif.from_pillow(Image.new("RGB", (64, 128), "blue")).save(photo)
    # The two libraries register under one name, so the reader gets a process of its own.
    url = asyncio.run(picture_url(photo.getvalue(), channel="a"))
    image = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))
    assert (image.format, image.size) == ("JPEG", (64, 128))
    assert image.getpixel((5, 5)) == pytest.approx((0, 0, 255), abs=6)


def test_a_sixteen_bit_scan_keeps_its_greys():
    image = shown(saved(Image.new("I;16", (4, 4), 0x8000), "PNG"))
    assert image.getpixel((0, 0)) == (128, 128, 128)


def test_transparency_becomes_white():
    assert shown(saved(Image.new("RGBA", (4, 4)), "PNG")).getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.slow
def test_a_photo_saved_as_png_is_sent_as_jpeg():
    noise = Image.frombytes("RGB", (800, 800), random.Random(1).randbytes(800 * 800 * 3))
    assert shown(saved(noise, "PNG")).format == "JPEG"


@pytest.mark.slow
@pytest.mark.parametrize("side", [9_000, 20_000])
def test_a_picture_that_unpacks_to_a_huge_one_is_refused(side):
    with pytest.raises(Unreadable, match="megapixels"):
        read_image(saved(Image.new("1", (side, side)), "PNG"))


def test_what_is_no_whole_picture_is_refused():
    whole = saved(Image.effect_noise((200, 200), 50), "PNG")
    for data in (b"", b"<html>Please sign in</html>", whole[: len(whole) // 2]):
        with pytest.raises(Unreadable, match="not a picture"):
            read_image(data)
