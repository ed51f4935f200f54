import subprocess
import sys

import pytest

from panelist.core.support.text import decode_text

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *[("name,city\nZoë,東京 🙂\n", encoding) for encoding in UNICODE],
        ("imię;miasto\nMałgorzata;Łódź\nPaweł;Gdańsk\n", "cp1250"),
        ("имя;город\nИван;Москва\n", "cp1251"),
        ("café,größe\n5 €,12\n", "cp1252"),
        ('prompt = "You run a café."\n', "cp1252"),
        ('prompt = "£5"\n', "cp1252"),
        ("città;n\nForlì;2\n", "cp1252"),
        ("Poznań;Wrocław\n", "cp1250"),
        ("grad;n\nČakovec;1\nĐakovo;2\n", "cp1250"),
        ("oraş;n\nBraşov;1\nConstanţa;2\n", "cp1250"),
        ("miasto\nŚwidnica\nGdańsk\nDąbrowa\n", "iso8859-2"),
        ("مدينة;n\nالقاهرة;1\n", "cp1256"),
        ("pilsēta\nRīga\nLiepāja\n", "cp1257"),
        ("เมือง;n\nกรุงเทพ;1\n", "cp874"),
        ("名前,場所\n田中,C:\\東京\n", "cp932"),
        ("όνομα;πόλη\nΆννα;Άρτα\n", "cp1253"),
        ("ad;şehir\nAyşe;İstanbul\nÇağrı;Muğla\n", "cp1254"),
        ("שם,עיר\nדוד,ירושלים\n", "cp1255"),
        ("名前,都市\n田中,東京\n", "cp932"),
        ("姓名,城市\n张伟,北京\n", "gb18030"),
        ("이름,도시\n김철수,서울\n", "cp949"),
        ("", "ascii"),
    ],
)
def test_short_files_are_read_as_they_were_saved(text, encoding):
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_be_on_the_last_line(encoding):
    text = "x,y\n" * 60_000 + "Zoë\n"
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize("text", ["KEY=a+AGE-b+Zm9vYmFy-\n", "x ~{<:Ky2;S{~} y"])
def test_ascii_is_not_taken_for_an_escaped_encoding(text):
    assert decode_text(text.encode()) == text


def test_a_coloured_log_is_read():
    text = "\x1b[31mfailed\x1b[0m café\n"
    assert decode_text(text.encode()) == text


@pytest.mark.slow
def test_chardets_private_entry_reads_unicode_without_loading_its_models():
    program = """
from chardet.models import _load_models_data
from chardet.pipeline.orchestrator import _run_pipeline_core
from panelist.core.support.text import decode_text
for text in ("plain", "café"):
    assert decode_text(text.encode()) == text
print(_load_models_data.cache_info().currsize)
"""
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b"0"
