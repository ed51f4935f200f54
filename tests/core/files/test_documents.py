import base64
import codecs
import io
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from panelist.core.files import documents
from panelist.core.files.documents import Unreadable, kind_of, read_document, read_image


def pdf(*pages, password=None, repeat=1):
    def entries(**values):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    writer = PdfWriter()
    font = entries(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page = writer.add_blank_page(200, 200)
        page[NameObject("/Resources")] = entries(Font=entries(F1=font))
        content = DecodedStreamObject()
        content.set_data(f"BT /F1 12 Tf 10 100 Td ({text}) Tj ET\n".encode() * repeat)
        page.replace_contents(content.flate_encode())
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-256")
    output = io.BytesIO()
    writer.write(output)
    return output.getvalue()


def saved(image, format, **options):
    output = io.BytesIO()
    image.save(output, format, **options)
    return output.getvalue()


def shown(data):
    head, _, body = read_image(data).partition(",")
    image = Image.open(io.BytesIO(base64.b64decode(body)))
    assert head == f"data:{image.get_format_mimetype()};base64"
    return image


@pytest.mark.parametrize(
    ("name", "media_type", "kind"),
    [
        ("photo", "image/jpeg", "image"),
        ("Shot.PNG", "", "image"),
        ("notes", "text/plain; charset=utf-8", "document"),
        ("report.pdf", "application/octet-stream", "document"),
        ("sales.csv", "application/vnd.ms-excel", "document"),
        ("index.ts", "video/mp2t", "document"),
        ("logo.svg", "image/svg+xml", "document"),
        ("Dockerfile", "", "document"),
        ("photo.heic", "image/heic", None),
        ("archive.zip", "application/zip", None),
        ("sales.xlsx", "application/octet-stream", None),
        ("", "", None),
    ],
)
def test_kind(name, media_type, kind):
    assert kind_of(name, media_type) == kind


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *[
            ("name,city\nZoë,東京 🙂\n", encoding)
            for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
        ],
        ("café,größe\n5 €,12\n", "cp1252"),
        ("Выручка за третий квартал выросла на двенадцать процентов.\n", "cp1251"),
        ("第三四半期の売上は、前の年と比べて十二パーセント増えました。\n", "cp932"),
        ("第三季度的收入比去年同期增长了百分之十二，我们对这个结果很满意。\n", "gb18030"),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_text_in_any_encoding_and_line_ending(text, encoding, ending):
    assert read_document("a.csv", "", text.replace("\n", ending).encode(encoding)) == text


def test_one_torn_character_does_not_garble_the_rest():
    assert read_document("a.log", "", "привет, мир".encode()[:-1]).startswith("привет, ми")


@given(st.binary(max_size=200))
def test_any_bytes_give_storable_text_or_a_refusal(data):
    try:
        text = read_document("a.txt", "", data)
    except Unreadable:
        return
    assert text.encode() and "\0" not in text and "\r" not in text


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.txt", b"", "empty"),
        ("a.txt", codecs.BOM_UTF8 + b" \n", "empty"),
        ("a.txt", random.Random(1).randbytes(4000), "not text"),
        ("a.txt", saved(Image.new("RGB", (9, 9)), "PNG"), "not text"),
        ("a.pdf", b"<html>Please sign in</html>", "not a PDF"),
        ("a.pdf", pdf("secret", password="open sesame"), "password"),
        ("a.pdf", pdf(""), "no text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_documents_name_the_cause(name, data, cause):
    with pytest.raises(Unreadable, match=cause):
        read_document(name, "", data)


def test_a_pdf_is_known_by_its_content_and_may_forbid_editing():
    assert read_document("a.txt", "", pdf("Revenue", "Costs", password="")) == "Revenue\n\nCosts"


def test_the_pdf_reader_gets_a_copy_of_the_environment(unusable_live_environment):
    assert read_document("a.pdf", "", pdf("Revenue")) == "Revenue"


def test_a_long_pdf_says_where_reading_stopped():
    text = read_document("a.pdf", "", pdf(*(f"page {n + 1}" for n in range(302))))
    assert text.endswith("page 300\n\n[Only the first 300 of 302 pages were read.]")


def test_a_small_pdf_with_endless_work_is_given_up(monkeypatch):
    monkeypatch.setattr(documents, "_PDF_SECONDS", 1)
    with pytest.raises(Unreadable, match="too long"):
        read_document("a.pdf", "", pdf("x", repeat=1_000_000))


@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF"])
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


def test_transparency_becomes_white():
    assert shown(saved(Image.new("RGBA", (4, 4)), "PNG")).getpixel((0, 0)) == (255, 255, 255)


def test_a_photo_saved_as_png_is_sent_as_jpeg():
    noise = Image.frombytes("RGB", (800, 800), random.Random(1).randbytes(800 * 800 * 3))
    assert shown(saved(noise, "PNG")).format == "JPEG"


@pytest.mark.parametrize("side", [9_000, 20_000])
def test_a_picture_that_unpacks_to_a_huge_one_is_refused(side):
    with pytest.raises(Unreadable, match="megapixels"):
        read_image(saved(Image.new("1", (side, side)), "PNG"))


def test_what_is_no_whole_picture_is_refused():
    whole = saved(Image.effect_noise((200, 200), 50), "PNG")
    for data in (b"", b"<html>Please sign in</html>", whole[: len(whole) // 2]):
        with pytest.raises(Unreadable, match="not a picture"):
            read_image(data)
