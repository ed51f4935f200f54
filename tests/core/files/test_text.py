import codecs
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from panelist.core.files.documents import read_document
from panelist.core.files.errors import Unreadable
from tests.core.files.samples import saved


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
    assert read_document("a.csv", "", text.replace("\n", ending).encode(encoding)).text == text


def test_one_torn_character_does_not_garble_the_rest():
    assert read_document("a.log", "", "привет, мир".encode()[:-1]).text.startswith("привет, ми")


@given(st.binary(max_size=200))
def test_any_bytes_give_storable_text_or_a_refusal(data):
    try:
        text = read_document("a.txt", "", data).text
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
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_documents_name_the_cause(name, data, cause):
    with pytest.raises(Unreadable, match=cause):
        read_document(name, "", data)
